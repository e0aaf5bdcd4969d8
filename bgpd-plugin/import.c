// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/import.h"
#include "bgpd-plugin/anchors.h"
#include "bgpd-plugin/capability.h"
#include "bgpd-plugin/communities.h"
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/drain.h"
#include "bgpd-plugin/edge.h"
#include "bgpd-plugin/intake.h"
#include "bgpd-plugin/neighbors.h"
#include "bgpd-plugin/refresh.h"
#include "bgpd-plugin/sessions.h"

static void hear_greeting(struct peer *peer, const struct prefix *prefix, const struct attr *attr)
{
	struct weft_greeting greeting = weft_greeting_in(peer, attr);

	weft_neighbor_hear(peer, greeting);
	if (greeting.flags & WEFT_GREETING_ANCHOR)
		weft_anchor_updated(peer->bgp, prefix);
}

/* bgpd has no hook for graceful shutdown, but it asks for the routes again when that changes. */
static void notice_graceful_shutdown(const struct peer *peer, bool drained)
{
	const struct weft_neighbor *neighbor = weft_neighbor_of(peer);

	if (drained != neighbor->imported_drained ||
	    (bgp_in_graceful_shutdown(peer->bgp) && !neighbor->drained_ms))
		weft_refresh_sessions();
}

int weft_route_import(struct peer *peer, afi_t afi, safi_t safi, const struct prefix *prefix,
		      struct attr *attr)
{
	const struct weft_config *config = weft_config_of(peer->bgp);
	bool drained;

	if (safi != SAFI_UNICAST)
		return 0;
	if (weft_peer_speaks_weft(peer))
		hear_greeting(peer, prefix, attr);
	if (!weft_config_is_active(config))
		return 0;

	weft_intake_notice(peer, afi);
	if (weft_session_is_edge(peer))
		weft_edge_strip(attr, config->dynamic.code);
	drained = weft_session_is_drained(peer);
	if (drained)
		weft_drain_received(peer, attr);
	notice_graceful_shutdown(peer, drained);
	return 0;
}

void weft_import_follow_session(struct peer *peer)
{
	struct weft_neighbor *neighbor = weft_neighbor_of(peer);
	bool drained = weft_session_is_drained(peer), edge = weft_session_is_edge(peer);

	if (!CHECK_FLAG(peer->flags, PEER_FLAG_CONFIG_NODE))
		return;
	neighbor->has_stale_routes &= peer_established(peer->connection);
	if (drained == neighbor->imported_drained && edge == neighbor->imported_at_edge)
		return;
	neighbor->imported_drained = drained;
	neighbor->imported_at_edge = edge;
	neighbor->has_stale_routes = false;
	for (afi_t afi = AFI_IP; afi <= AFI_IP6; afi++)
		if (peer->afc_nego[afi][SAFI_UNICAST])
			neighbor->has_stale_routes |=
				peer_clear_soft(peer, afi, SAFI_UNICAST, BGP_CLEAR_SOFT_IN) != 0;
}

static bool should_hide(const struct bgp_path_info *path)
{
	struct weft_communities list = weft_attr_communities(path->attr);

	return weft_config_is_active(weft_config_of(path->peer->bgp)) &&
	       !weft_color_allows(&list, weft_peer_color(path->peer));
}

int weft_route_selecting(struct bgp *bgp, afi_t afi, safi_t safi, struct bgp_dest *dest)
{
	struct bgp_path_info *path;

	if (safi != SAFI_UNICAST)
		return 0;
	/* The paths that have changed come first. */
	for_each_path (path, dest) {
		if (!CHECK_FLAG(path->flags, BGP_PATH_UNSORTED))
			break;
		COND_FLAG(path->flags, BGP_PATH_HIDDEN, should_hide(path));
	}
	return 0;
}

/* In a fabric a colour names no SR-TE policy, and tracking one would invalidate the path. */
int weft_claims_color(struct bgp_path_info *path)
{
	return weft_config_is_active(weft_config_of(path->peer->bgp));
}

int weft_session_has_aigp(struct peer *peer)
{
	struct weft_terms terms = weft_terms_in(peer);

	/* Only an update group's copy of a peer has terms, and only a real one has a name. */
	if (terms.greeting.mode)
		return terms.greeting.color && !terms.edge;
	return weft_greeting_for(peer).color && !weft_session_is_edge(peer);
}

static bool is_tracked_by_the_wrong_color(struct bgp_path_info *path)
{
	return path->nexthop && path->sub_type == BGP_ROUTE_NORMAL &&
	       path->nexthop->srte_color != bgp_path_info_get_srte_color(path);
}

static void track_again(struct bgp_dest *dest, struct bgp_path_info *path)
{
	const struct bgp_table *table = bgp_dest_table(dest);
	const struct peer *peer = path->peer;
	bool connected = peer->sort == BGP_PEER_EBGP && peer->ttl == BGP_DEFAULT_TTL &&
			 !CHECK_FLAG(peer->flags, PEER_FLAG_DISABLE_CONNECTED_CHECK) &&
			 !CHECK_FLAG(table->bgp->flags, BGP_FLAG_DISABLE_NH_CONNECTED_CHK);

	if (bgp_find_or_add_nexthop(table->bgp, table->bgp, BGP_ATTR_NH_AFI(table->afi, path->attr),
				    table->safi, path, NULL, connected, bgp_dest_get_prefix(dest)))
		bgp_path_info_set_flag(dest, path, BGP_PATH_VALID);
	else
		bgp_path_info_unset_flag(dest, path, BGP_PATH_VALID);
}

void weft_import_refresh(struct bgp_dest *dest)
{
	const struct bgp_table *table = bgp_dest_table(dest);
	struct bgp_path_info *path, *next;

	/* bgp_process() moves a path to the front. */
	for (path = bgp_dest_get_bgp_path_info(dest); path; path = next) {
		bool retrack = is_tracked_by_the_wrong_color(path);

		next = path->next;
		if (CHECK_FLAG(path->flags, BGP_PATH_REMOVED))
			continue;
		if (retrack)
			track_again(dest, path);
		if (retrack || should_hide(path) != !!CHECK_FLAG(path->flags, BGP_PATH_HIDDEN))
			bgp_process(table->bgp, dest, path, table->afi, table->safi);
	}
}
