// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/import.h"
#include "bgpd-plugin/anchors.h"
#include "bgpd-plugin/capability.h"
#include "bgpd-plugin/communities.h"
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/neighbors.h"
#include "bgpd-plugin/sessions.h"

int weft_route_import(struct peer *peer, afi_t afi, safi_t safi, const struct prefix *prefix,
		      struct attr *attr)
{
	struct weft_greeting greeting;

	if (safi != SAFI_UNICAST || !weft_peer_speaks_weft(peer))
		return 0;
	greeting = weft_greeting_in(peer, attr);
	weft_neighbor_hear(peer, greeting);
	if (greeting.flags & WEFT_GREETING_ANCHOR)
		weft_anchor_updated(peer->bgp, prefix);
	return 0;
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
		return terms.greeting.color != 0;
	return weft_greeting_for(peer).color != 0;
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
