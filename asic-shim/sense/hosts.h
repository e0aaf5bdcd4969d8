// SPDX-License-Identifier: GPL-2.0-or-later
/* The live neighbours inside the watched subnets, which bgpd makes host routes of. */
#ifndef WEFT_SHIM_SENSE_HOSTS_H
#define WEFT_SHIM_SENSE_HOSTS_H

#include "protocol/protocol.h"

const char *hosts_check(const Weft__HostWatch *message);
void hosts_configure(const Weft__HostWatch *message);

/* state is the kernel's NUD_*, and resolved whether packets can be sent to it. */
void hosts_follow_neighbor(const struct weft_nexthop *address, uint16_t state, bool resolved);
void hosts_follow_link(uint32_t ifindex);
/* A bridge has learned or lost an address, so a host may be back on another member. */
void hosts_follow_fdb(void);

#endif
