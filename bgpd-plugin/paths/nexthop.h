// SPDX-License-Identifier: GPL-2.0-or-later
/* Where a BGP path leads: its port and gateway, and how fast the links on the way are. */
#ifndef WEFT_BGPD_PATHS_NEXTHOP_H
#define WEFT_BGPD_PATHS_NEXTHOP_H

#include "bgpd-plugin/base/frr.h"
#include "core/paths.h"

struct weft_hop {
	/* Its ifindex is 0 unless the gateway is a neighbour on one port. */
	struct weft_member member;
	/* How many next hops zebra resolves it to. 0 if its port is down. */
	uint32_t resolved_count;
	/* Without an ifindex: the ports that it resolves over, each counted once. */
	uint64_t ports;
	uint64_t speed_bytes_per_s;
};

bool weft_path_has_gateway(struct bgp_path_info *path, const struct weft_address *gateway);

static inline bool weft_gateway_is_link_local(const struct weft_address *gateway)
{
	return gateway->family == WEFT_IPV6 &&
	       IN6_IS_ADDR_LINKLOCAL((const struct in6_addr *)gateway->words);
}

struct weft_hop weft_hop_of(struct bgp_path_info *path);

/* The port with the longest subnet that holds all of a prefix. NULL for a loopback too. */
struct interface *weft_port_of_subnet(const struct bgp *bgp, const struct prefix *inside);

/* The port that one of our own prefixes is on, or NULL. */
struct interface *weft_downlink_of(struct bgp *bgp, const struct bgp_path_info *path,
				   const struct prefix *prefix);

#endif
