// SPDX-License-Identifier: GPL-2.0-or-later
/* Sends the routes that name a nexthop group down the dataplane again. */
#ifndef WEFT_ZEBRA_REINSTALL_H
#define WEFT_ZEBRA_REINSTALL_H

#include <stdint.h>

/* One walk of the tables serves all the groups that are due. This has it come in the next turn. */
void weft_reinstall_next(uint32_t group_id);
/* This waits a little for more, and for room in the dataplane's queue. */
void weft_reinstall_soon(uint32_t group_id);
/* The same, but they first go through the route-map and selection. */
void weft_reselect_soon(uint32_t group_id);
void weft_reinstall_stop(void);

#endif
