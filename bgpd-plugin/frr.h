// SPDX-License-Identifier: GPL-2.0-or-later
/* bgpd's headers in an order that compiles, and the one place for what differs between releases. */
#ifndef WEFT_FRR_H
#define WEFT_FRR_H

#include <zebra.h>

#include "lib/command.h"
#include "lib/json.h"
#include "lib/typesafe.h"
#include "lib/zclient.h"

#include "bgpd/bgpd.h"
#include "bgpd/bgp_attr.h"
#include "bgpd/bgp_aspath.h"
#include "bgpd/bgp_ecommunity.h"
#include "bgpd/bgp_label.h"
#include "bgpd/bgp_table.h"
#include "bgpd/bgp_route.h"
#include "bgpd/bgp_mpath.h"
#include "bgpd/bgp_nexthop.h"
#include "bgpd/bgp_open.h"
#include "bgpd/bgp_updgrp.h"
#include "bgpd/bgp_vty.h"
#include "bgpd/bgp_zebra.h"

#include "frr-module/guard.h"
#include "frr-module/zapi.h"

extern struct zclient *zclient;

WEFT_PATCHED(nb_module_register);
WEFT_PATCHED(bgp_path_info_to_ipv6_nexthop);

/* The best path, and then the others of its multipath set. */
#define for_each_path(path, best) \
	for ((path) = (best); (path); (path) = bgp_path_info_mpath_next(path))

static inline struct bgp_path_info *weft_best_path(struct bgp_dest *dest)
{
	struct bgp_path_info *path = bgp_dest_get_bgp_path_info(dest);

	while (path && !CHECK_FLAG(path->flags, BGP_PATH_SELECTED))
		path = path->next;
	return path;
}

/* As it is configured: an interface, an address or a peer group. */
static inline const char *weft_peer_name(const struct peer *peer)
{
	return peer->conf_if ?: peer->host;
}

static inline const char *weft_vrf_name(const struct bgp *bgp)
{
	return bgp->name ?: VRF_DEFAULT_NAME;
}

static inline uint64_t weft_now_ms(void)
{
	struct timeval now;

	monotime(&now);
	return (uint64_t)now.tv_sec * 1000 + now.tv_usec / 1000;
}

#endif
