// SPDX-License-Identifier: GPL-2.0-or-later
/* The counters that a port's driver gives to ethtool(8). */
#ifndef WEFT_SHIM_LINUX_ETHTOOL_H
#define WEFT_SHIM_LINUX_ETHTOOL_H

#include <stdbool.h>
#include <stdint.h>

/* As struct backend's port_paused_us and port_uncorrected_blocks. */
bool ethtool_paused_us(uint32_t ifindex, uint64_t *paused_us);
bool ethtool_uncorrected_blocks(uint32_t ifindex, uint64_t *blocks);

#endif
