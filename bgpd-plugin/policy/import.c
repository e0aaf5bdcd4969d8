// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/policy/import.h"
#include "bgpd-plugin/base/communities.h"
#include "bgpd-plugin/base/schedule.h"
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/policy/default_route.h"
#include "bgpd-plugin/policy/edge.h"
#include "bgpd-plugin/policy/sessions.h"
#include "bgpd-plugin/state/drain.h"
#include "bgpd-plugin/state/heard.h"
#include "bgpd-plugin/state/neighbors.h"

/* bgpd has no hook for graceful shutdown, but it asks for the routes again when that changes. */
static void check_graceful_shutdown(const struct peer *peer, bool drained)
{
	const struct weft_neighbor *neighbor = weft_neighbor_of(peer);

	if (drained != neighbor->imported_drained ||
	    (bgp_in_graceful_shutdown(peer->bgp) && !neighbor->drained_ms))
		weft_refresh_sessions();
}

int weft_route_import(struct peer *peer, afi_t afi, safi_t safi, const struct prefix *prefix,
		      const struct attr *received, struct attr *attr)
{
	const struct weft_config *config = weft_config_of(peer->bgp);
	bool drained;

	if (safi != SAFI_UNICAST)
		return 0;
	if (weft_peer_speaks_weft(peer)) {
		weft_neighbor_set_info(peer, weft_peer_info_in(peer, attr));
		weft_heard_route(peer, attr);
	}
	weft_edge_filter_received(peer, prefix, received, attr);
	if (!weft_config_is_active(config))
		return 0;

	if (CHECK_FLAG(attr->rmap_change_flags, BATTR_RMAP_LINK_BW_SET))
		weft_attr_keep_new_bandwidth(attr, received);
	drained = weft_session_is_drained(peer);
	if (drained)
		weft_drain_received(peer, attr);
	weft_attr_keep_encoding(attr, peer);
	check_graceful_shutdown(peer, drained);
	return 0;
}

static bool is_value(const uint8_t *community, size_t size, const void *code)
{
	return weft_link_bandwidth_is(community, size) || weft_peer_info_is(community, size) ||
	       weft_path_bandwidth_is(community, size, *(const struct weft_code_point *)code);
}

static struct attr *intern_without_values(const struct attr *whole,
					  const struct weft_config *config)
{
	struct attr attr = weft_attr_copy(whole);

	weft_attr_remove(&attr, is_value, &config->dynamic.code);
	weft_attr_forget_bandwidth(&attr);
	return bgp_attr_intern(&attr);
}

/* A new bandwidth is no flap, and dampening would suppress a healthy route for a few of them. */
int weft_only_values_change(struct bgp_path_info *path, const struct attr *attr)
{
	const struct weft_config *config = weft_config_of(path->peer->bgp);
	struct attr *before, *after;
	bool same;

	if (config->mode == WEFT_MODE_OFF || path->attr == attr)
		return 0;
	before = intern_without_values(path->attr, config);
	after = intern_without_values(attr, config);
	same = before == after;
	bgp_attr_unintern(&before);
	bgp_attr_unintern(&after);
	return same;
}

/* Returns whether the neighbour can send them. */
static bool ask_for_routes(struct peer *peer)
{
	bool asked = true;

	for (afi_t afi = AFI_IP; afi <= AFI_IP6; afi++) {
		safi_t safi = weft_unicast_safi(peer, afi);

		if (peer->afc_nego[afi][safi])
			asked &= !peer_clear_soft(peer, afi, safi, BGP_CLEAR_SOFT_IN);
	}
	return asked;
}

void weft_import_follow_session(struct peer *peer)
{
	struct weft_neighbor *neighbor = weft_neighbor_of(peer);
	bool drained = weft_session_is_drained(peer),
	     established = peer_established(peer->connection);

	if (!CHECK_FLAG(peer->flags, PEER_FLAG_CONFIG_NODE))
		return;
	neighbor->has_stale_routes &= established;
	if (weft_edge_follow_session(peer) || drained != neighbor->imported_drained)
		neighbor->has_stale_routes = !ask_for_routes(peer);
	neighbor->imported_drained = drained;
}

static bool has_wrong_color(const struct bgp_path_info *path)
{
	struct weft_communities list = weft_attr_communities(path->attr);

	return !weft_color_allows(&list, weft_peer_color(path->peer));
}

static bool should_hide(const struct bgp_path_info *path)
{
	return (weft_config_is_active(weft_config_of(path->peer->bgp)) && has_wrong_color(path)) ||
	       weft_tenant_invaded_by(path);
}

const char *weft_hidden_because(const struct bgp_path_info *path)
{
	const struct weft_config *config = weft_config_of(path->peer->bgp);
	const struct weft_tenant *tenant = weft_tenant_invaded_by(path);
	static char text[128];

	if (tenant)
		snprintf(text, sizeof(text), "the neighbor is not in tenant %s", tenant->name);
	else
		snprintf(text, sizeof(text), "the session's color is %s",
			 weft_color_format(config, weft_peer_color(path->peer)).text);
	return text;
}

int weft_route_selecting(struct bgp *bgp, afi_t afi, safi_t safi, struct bgp_dest *dest)
{
	struct bgp_path_info *path;

	if (safi != SAFI_UNICAST)
		return 0;
	if (!bgp_dest_get_prefix(dest)->prefixlen)
		weft_default_routes_refresh();
	/* The paths that have changed come first. */
	for_each_path (path, dest) {
		if (!CHECK_FLAG(path->flags, BGP_PATH_UNSORTED))
			break;
		COND_FLAG(path->flags, BGP_PATH_HIDDEN, should_hide(path));
	}
	return 0;
}

static bool has_link_local_nexthop(const struct attr *attr)
{
	return attr->mp_nexthop_len == BGP_ATTR_NHLEN_IPV6_GLOBAL_AND_LL ||
	       IN6_IS_ADDR_LINKLOCAL(&attr->mp_nexthop_global);
}

/*
 * A colour of the fabric names no SR-TE policy. Nor can any over a link-local next hop, where
 * tracking one would invalidate the path, on a router that knows no colours too.
 */
int weft_claims_color(struct bgp_path_info *path)
{
	const struct weft_config *config = weft_config_of(path->peer->bgp);
	struct bgp_dest *dest = bgp_get_imported_bpi_ultimate(path)->net;

	if (!weft_config_is_active(config) || !dest || bgp_dest_table(dest)->safi != SAFI_UNICAST)
		return 0;
	return has_link_local_nexthop(path->attr) ||
	       weft_palette_find(&config->colors.palette,
				 ecommunity_select_color(bgp_attr_get_ecommunity(path->attr)));
}

int weft_session_has_aigp(struct peer *peer)
{
	struct weft_export_params params = weft_export_params_in(peer);

	/* Only an update group's copy of a peer has parameters, and only a real peer has a name. */
	if (params.info.mode)
		return params.info.color && !params.edge;
	return weft_peer_info_for(peer).color && !weft_session_is_edge(peer);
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
