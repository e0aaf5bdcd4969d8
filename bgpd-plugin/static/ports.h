// SPDX-License-Identifier: GPL-2.0-or-later
/* A leaf's downlinks: the tenants' subnets on them, and the uplink that each is pinned to. */
#ifndef WEFT_STATIC_PORTS_H
#define WEFT_STATIC_PORTS_H

#include "bgpd-plugin/base/frr.h"

/* Where a tenant's source and a downlink's connected subnet overlap. */
struct weft_subnet {
	ifindex_t ifindex;
	struct weft_prefix prefix;
};

struct weft_subnets {
	const struct weft_subnet *at;
	size_t count;
};

/* Follows changes of configuration, ports and addresses. */
void weft_downlinks_refresh(void);
void weft_downlinks_fini(void);

struct weft_subnets weft_tenant_subnets(void);
/* Whether one of those on this port holds all of a prefix. */
bool weft_port_subnets_cover(ifindex_t ifindex, const struct weft_prefix *prefix);

/* A position in the list of uplinks, or -1 for a port that has no pin. */
int weft_downlink_pin(ifindex_t ifindex);

#endif
