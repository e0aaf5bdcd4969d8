// SPDX-License-Identifier: GPL-2.0-or-later
/* The bridges' forwarding databases: which member each MAC address was last seen on. */
#ifndef WEFT_SHIM_LINUX_FDB_H
#define WEFT_SHIM_LINUX_FDB_H

#include <net/ethernet.h>
#include <stdbool.h>

#include "core/address.h"

struct fdb_key {
	uint32_t bridge;
	uint8_t mac[ETH_ALEN];
	uint16_t vlan; /* 0 on a bridge that knows no VLANs */
};

/* Is called for a member that has gained or lost an address. It must be set before the first. */
void fdb_listen(void (*changed)(uint32_t member));

/* A member of 0 removes the entry. */
void fdb_update(const struct fdb_key *key, uint32_t member);
void fdb_mark_stale(void);
void fdb_sweep(void);

/* The entries that an interface routes for, if it is a bridge or a VLAN of one. */
typedef void fdb_visitor(uint32_t ifindex, const uint8_t mac[ETH_ALEN], uint32_t member);
void fdb_each_under(uint32_t ifindex, fdb_visitor *visit);

/* The member that such an interface's ARP or ND neighbour is behind, or 0. */
uint32_t fdb_member_of(const struct weft_nexthop *neighbor);

#endif
