// SPDX-License-Identifier: GPL-2.0-or-later
/* The load on ports that the kernel drives, for any back end whose ports are such. */
#ifndef WEFT_SHIM_LINUX_QDISC_H
#define WEFT_SHIM_LINUX_QDISC_H

#include "asic-shim/backend/backend.h"

/* As struct backend's port_loads. */
void qdisc_read_loads(struct backend_port_load *loads, size_t count);
/*
 * The same for a switch chip's ports, where a qdisc that is not offloaded sees only the CPU's
 * packets. False if no port has one that is.
 */
bool qdisc_read_chip_loads(struct backend_port_load *loads, size_t count);

#endif
