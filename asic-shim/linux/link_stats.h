// SPDX-License-Identifier: GPL-2.0-or-later
/* The counters of a port that the kernel drives, for any back end whose ports are such. */
#ifndef WEFT_SHIM_LINUX_LINK_STATS_H
#define WEFT_SHIM_LINUX_LINK_STATS_H

#include "asic-shim/backend/api.h"

/* As struct backend's port_counters and port_frames. */
struct backend_port_counters link_stats_counters(uint32_t ifindex);
int link_stats_frames(uint32_t ifindex, struct backend_port_frames *frames);

#endif
