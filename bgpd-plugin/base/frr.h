// SPDX-License-Identifier: GPL-2.0-or-later
/* bgpd's headers in an order that compiles, and short ways to ask it common things. */
#ifndef WEFT_BGPD_BASE_FRR_H
#define WEFT_BGPD_BASE_FRR_H

#include <zebra.h>

#include "lib/command.h"
#include "lib/frrstr.h"
#include "lib/json.h"
#include "lib/module_api.h"
#include "lib/typesafe.h"
#include "lib/zclient.h"

#include "bgpd/bgpd.h"
#include "bgpd/bgp_attr.h"
#include "bgpd/bgp_aspath.h"
#include "bgpd/bgp_ecommunity.h"
#include "bgpd/bgp_label.h"
#include "bgpd/bgp_table.h"
#include "bgpd/bgp_route.h"
#include "bgpd/bgp_damp.h"
#include "bgpd/bgp_fsm.h"
#include "bgpd/bgp_mpath.h"
#include "bgpd/bgp_nexthop.h"
#include "bgpd/bgp_nht.h"
#include "bgpd/bgp_open.h"
#include "bgpd/bgp_packet.h"
#include "bgpd/bgp_updgrp.h"
#include "bgpd/bgp_vty.h"
#include "bgpd/bgp_zebra.h"

#define WEFT_IN_BGPD
#include "frr/clock.h"
#include "frr/compat.h"
#include "frr/guard.h"
#include "frr/port.h"
#include "frr/zapi.h"

/* Linux's RT_TABLE_MAIN, whose header clashes with FRR's. */
#define WEFT_MAIN_TABLE 254

WEFT_PATCHED(nb_module_register);
WEFT_PATCHED(vty_defer_response);
WEFT_PATCHED(vty_finish_response);
WEFT_PATCHED(vty_cork);
WEFT_PATCHED(vty_uncork);
WEFT_PATCHED(bgp_hold_updates);
WEFT_PATCHED(bgp_release_zebra_updates);
WEFT_PATCHED(bgp_release_peer_updates);
WEFT_PATCHED(bgp_path_info_to_ipv6_nexthop);
WEFT_PATCHED(bgp_path_info_get_srte_color);

#define for_each_path(path, dest) \
	for ((path) = bgp_dest_get_bgp_path_info(dest); (path); (path) = (path)->next)

/* Whether path selection would consider it. */
static inline bool weft_path_is_usable(const struct bgp_path_info *path)
{
	const struct peer *peer = path->peer;

	return !BGP_PATH_HOLDDOWN(path) &&
	       (peer == peer->bgp->peer_self || peer_established(peer->connection) ||
		CHECK_FLAG(peer->sflags, PEER_STATUS_NSF_WAIT));
}

/* Whether it comes from a neighbour, in this VRF or another. */
static inline bool weft_path_is_learned(struct bgp_path_info *path)
{
	const struct peer *peer = bgp_get_imported_bpi_ultimate(path)->peer;

	return peer != peer->bgp->peer_self;
}

static inline bool weft_path_has_aigp(const struct bgp_path_info *path)
{
	return CHECK_FLAG(path->attr->flag, ATTR_FLAG_BIT(BGP_ATTR_AIGP));
}

static inline struct bgp_path_info *weft_best_path(struct bgp_dest *dest)
{
	struct bgp_path_info *path = bgp_dest_get_bgp_path_info(dest);

	while (path && !CHECK_FLAG(path->flags, BGP_PATH_SELECTED))
		path = path->next;
	return path;
}

/* A prefix's place in the unicast table, or NULL. It is not locked, so do not keep it. */
static inline struct bgp_dest *weft_dest_find(const struct bgp *bgp, const struct prefix *prefix)
{
	struct bgp_dest *dest =
		bgp_node_lookup(bgp->rib[family2afi(prefix->family)][SAFI_UNICAST], prefix);

	return dest ? bgp_dest_unlock_node(dest) : NULL;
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

/* Labelled unicast shares the unicast table, and a session carries one or the other. */
static inline bool weft_is_unicast(safi_t safi)
{
	return safi == SAFI_UNICAST || safi == SAFI_LABELED_UNICAST;
}

static inline safi_t weft_unicast_safi(const struct peer *peer, afi_t afi)
{
	return peer->afc_nego[afi][SAFI_LABELED_UNICAST] ? SAFI_LABELED_UNICAST : SAFI_UNICAST;
}

/* The port of a session, or NULL. */
static inline struct interface *weft_peer_port(const struct peer *peer)
{
	return peer_established(peer->connection) ? peer->nexthop.ifp : peer->ifp;
}

static inline struct weft_prefix weft_prefix_from_frr(const struct prefix *prefix)
{
	struct weft_prefix result = { 0 };

	weft_prefix_from_bytes(&result, &prefix->u.prefix, prefix_blen(prefix), prefix->prefixlen);
	return result;
}

static inline struct prefix weft_prefix_to_frr(const struct weft_prefix *prefix)
{
	struct prefix result = {
		.family = prefix->address.family == WEFT_IPV4 ? AF_INET : AF_INET6,
		.prefixlen = prefix->length,
	};

	memcpy(&result.u.prefix6, prefix->address.words, weft_address_size(&prefix->address));
	return result;
}

static inline bool weft_is_link_local(const struct prefix *address)
{
	return address->family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&address->u.prefix6);
}

#endif
