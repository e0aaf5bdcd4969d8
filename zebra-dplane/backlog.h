// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Recent kernels walk every IPv6 route whenever a group that has one changes, and zebra's routes
 * would queue behind a thousand such walks. While the shim forwards, zebra's groups serve only its
 * exceptions. So beside a large IPv6 table, their changes wait here for their turn.
 */
#ifndef WEFT_ZEBRA_BACKLOG_H
#define WEFT_ZEBRA_BACKLOG_H

#include "lib/nexthop_group.h"

/* Takes over the next hops, and returns true, if they must wait. Urgent ones go first. */
bool weft_backlog_take(uint32_t id, struct nexthop_group *nexthops, bool urgent);
/* The group's next hops that are waiting, or NULL. Only then may it be flushed. */
const struct nexthop *weft_backlog_find(uint32_t id);
void weft_backlog_flush(uint32_t id);
void weft_backlog_drop(uint32_t id);

void weft_backlog_init(void (*write)(uint32_t id, struct nexthop_group *nexthops));

#endif
