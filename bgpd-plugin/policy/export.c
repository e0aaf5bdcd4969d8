// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/policy/export.h"
#include "bgpd-plugin/base/communities.h"
#include "bgpd-plugin/paths/selection.h"
#include "bgpd-plugin/policy/default_route.h"
#include "bgpd-plugin/policy/edge.h"
#include "bgpd-plugin/policy/export_colors.h"
#include "bgpd-plugin/policy/sessions.h"
#include "bgpd-plugin/rib/pathlists.h"
#include "bgpd-plugin/rib/routes.h"
#include "bgpd-plugin/state/drain.h"
#include "bgpd-plugin/state/neighbors.h"

#define ROUTE_MAP_SETS_NEXTHOP                                            \
	(BATTR_RMAP_IPV4_NHOP_CHANGED | BATTR_RMAP_NEXTHOP_PEER_ADDRESS | \
	 BATTR_RMAP_IPV6_GLOBAL_NHOP_CHANGED)

struct outgoing {
	struct update_subgroup *subgroup;
	const struct weft_config *config;
	struct weft_export_params params;
	const struct prefix *prefix;
	/* Both NULL for a route that is in no table. */
	struct bgp_dest *dest;
	struct bgp_path_info *path;
	struct attr *attr;
	bool via_us;
	struct weft_pathlist *pathlist; /* NULL until routes.c has seen the prefix */
};

/* Such a session gets each path whose colour allows, so none need stand in for the best. */
static bool is_sent_every_path(const struct update_subgroup *subgroup)
{
	struct peer *peer = SUBGRP_PEER(subgroup);
	afi_t afi = SUBGRP_AFI(subgroup);
	safi_t safi = SUBGRP_SAFI(subgroup);

	return peer->addpath_type[afi][safi] == BGP_ADDPATH_ALL &&
	       bgp_addpath_encode_tx(peer, afi, safi);
}

int weft_route_export_path(struct update_subgroup *subgroup, struct bgp_dest *dest,
			   struct bgp_path_info **path)
{
	const struct weft_export_params params = weft_export_params_in(SUBGRP_PEER(subgroup));
	const struct weft_config *config = weft_config_of(SUBGRP_INST(subgroup));
	struct bgp_path_info *chosen;

	if (!weft_is_unicast(SUBGRP_SAFI(subgroup)))
		return 0;
	/* bgpd goes no further with it where default-originate stands in. */
	if (!bgp_dest_get_prefix(dest)->prefixlen)
		weft_default_routes_refresh();
	if (CHECK_FLAG((*path)->flags, BGP_PATH_HIDDEN))
		return 1;
	if (!params.info.mode || !weft_config_has_colors(config) || is_sent_every_path(subgroup))
		return 0;
	/* With add-path the others go as they are, if their colour allows. */
	if (!weft_path_is_learned(*path) || !CHECK_FLAG((*path)->flags, BGP_PATH_SELECTED))
		return 0;
	chosen = weft_path_for_color(config, dest, *path, params.info.color);
	if (chosen)
		*path = chosen;
	return !chosen;
}

static void put_link_bandwidth(const struct outgoing *route, struct weft_rating rating)
{
	uint8_t community[WEFT_WIDE_COMMUNITY_SIZE];
	size_t size = 0;

	if (rating.bandwidth.present)
		size = weft_link_bandwidth_encode(community, rating, !route->params.non_transitive,
						  route->params.encoding);
	weft_attr_replace(route->attr, weft_link_bandwidth_is, community, size);
}

static bool is_path_bandwidth(const uint8_t *community, size_t size, const void *code)
{
	return weft_path_bandwidth_is(community, size, *(const struct weft_code_point *)code);
}

static void put_path_bandwidth(const struct outgoing *route, struct weft_rating rating)
{
	uint8_t community[WEFT_COMMUNITY_SIZE];

	weft_path_bandwidth_encode(community, rating, route->params.code);
	weft_attr_rewrite(route->attr, is_path_bandwidth, &route->params.code, community,
			  rating.bandwidth.present ? sizeof(community) : 0);
}

static struct weft_rating portion_of(const struct outgoing *route, struct weft_bandwidth total,
				     uint32_t as)
{
	const struct weft_export_params *params = &route->params;

	return (struct weft_rating){
		weft_capacity_portion(total, params->share_bytes_per_s, params->shares_bytes_per_s,
				      params->scale),
		as,
	};
}

uint32_t weft_export_class(const struct bgp *bgp, const struct weft_export_params *params)
{
	const struct weft_color *color =
		weft_palette_find(&weft_config_of(bgp)->colors.palette, params->info.color);

	return color ? color->class_id : WEFT_DEFAULT_CLASS;
}

/* Whether our advert for the route's origin holds for it. */
static bool follows_advert(const struct outgoing *route)
{
	struct weft_communities list = weft_attr_communities(route->attr);
	const struct bgp *bgp = SUBGRP_INST(route->subgroup);
	const struct weft_paths *paths;

	if (!route->dest || !route->params.follows || !route->pathlist ||
	    !weft_pathlist_follows(route->pathlist))
		return false;
	paths = &route->pathlist->paths;
	return paths->vrf_id == bgp->vrf_id && weft_route_origin_find(&list) == paths->origin &&
	       weft_paths_serve(paths,
				weft_paths_row(paths, weft_export_class(bgp, &route->params)));
}

struct weft_advertised weft_export_advertised(const struct update_subgroup *subgroup,
					      struct weft_pathlist *pathlist)
{
	const struct weft_export_params params = weft_export_params_in(SUBGRP_PEER(subgroup));
	struct weft_advertised advertised = { 0 };

	if (pathlist)
		advertised = weft_pathlist_advertised(
			pathlist, weft_export_class(SUBGRP_INST(subgroup), &params));
	if (!params.hears_path_bandwidth)
		advertised.path_bandwidth = (struct weft_bandwidth){ 0 };
	return advertised;
}

static void regenerate(const struct outgoing *route, bool keep_link_bandwidth)
{
	const struct peer *peer = SUBGRP_PEER(route->subgroup);
	uint32_t as = peer->change_local_as ?: peer->local_as;
	struct weft_advertised advertised =
		weft_export_advertised(route->subgroup, route->pathlist);

	if (route->pathlist)
		weft_pathlist_told_values(route->pathlist);
	if (!keep_link_bandwidth)
		put_link_bandwidth(route, portion_of(route, advertised.link_bandwidth, as));
	put_path_bandwidth(route, portion_of(route, advertised.path_bandwidth, as));
}

/* The values are not ours to change. */
static void leave_alone(const struct outgoing *route)
{
	if (!route->params.hears_path_bandwidth)
		put_path_bandwidth(route, (struct weft_rating){ 0 });
}

/* bgpd keeps no note of what an advertise-map or default-originate's route-map has set. */
static bool has_route_maps_bandwidth(const struct outgoing *route)
{
	const struct bgp_path_info *path;

	if (CHECK_FLAG(route->attr->rmap_change_flags, BATTR_RMAP_LINK_BW_SET))
		return true;
	if (!weft_attr_count_link_bandwidths(route->attr))
		return false;
	if (route->dest)
		for_each_path (path, route->dest)
			if (weft_attr_count_link_bandwidths(path->attr))
				return false;
	return true;
}

static void withhold_if_misread(const struct outgoing *route)
{
	if (weft_withholds_bandwidth(&route->params,
				     weft_attr_link_bandwidth(route->attr).bandwidth.bytes_per_s))
		put_link_bandwidth(route, (struct weft_rating){ 0 });
}

/* Returns whether the route follows our advert. */
static bool put_bandwidths(const struct outgoing *route)
{
	/* A change of bandwidth alone is not announced to labelled sessions. */
	bool ours = route->via_us && SUBGRP_SAFI(route->subgroup) == SAFI_UNICAST;
	const struct weft_rating none = { 0 };
	struct weft_rating kept;
	bool follows = false;

	if (route->params.action == WEFT_BANDWIDTH_REMOVE) {
		put_link_bandwidth(route, none);
		put_path_bandwidth(route, none);
		return false;
	}
	if (has_route_maps_bandwidth(route)) {
		if (route->path)
			weft_attr_keep_new_bandwidth(route->attr, route->path->attr);
		if (ours)
			regenerate(route, true);
		else
			leave_alone(route);
		return false;
	}

	if (!ours) {
		leave_alone(route);
	} else if (route->params.action == WEFT_BANDWIDTH_KEEP) {
		kept = route->path ? weft_attr_link_bandwidth(route->path->attr) : none;
		put_link_bandwidth(route, portion_of(route, kept.bandwidth, kept.as));
		regenerate(route, true);
	} else {
		regenerate(route, false);
		follows = follows_advert(route);
	}
	withhold_if_misread(route);
	return follows;
}

/* Picks a route target from any of the paths, which bgpd may merge, but not a route-map's. */
static bool is_tag_of(const uint8_t *community, size_t size, const void *dest)
{
	const struct bgp_path_info *path;

	if (weft_route_target_is(community, size))
		for_each_path (path, (struct bgp_dest *)dest)
			if (weft_attr_includes(path->attr, community, size))
				return true;
	return false;
}

static void tag_own_prefix(const struct outgoing *route)
{
	struct weft_communities list = weft_attr_communities(route->attr);
	uint8_t community[WEFT_COMMUNITY_SIZE];

	if (!route->dest || !route->pathlist || route->pathlist->paths.kind != WEFT_PATHS_OWN ||
	    !route->params.follows || weft_route_origin_find(&list))
		return;
	weft_community_from_number(
		community,
		weft_origin_of_router(ntohl(SUBGRP_INST(route->subgroup)->router_id.s_addr)));
	weft_attr_replace(route->attr, weft_peer_info_is, community, sizeof(community));
}

/* For a graceful shutdown, bgpd announces every route before the parameters are refreshed. */
static bool is_draining(const struct outgoing *route)
{
	return (route->params.info.flags & WEFT_PEER_INFO_DRAINING) ||
	       bgp_in_graceful_shutdown(SUBGRP_INST(route->subgroup));
}

static void put_peer_info(const struct outgoing *route, bool follows)
{
	struct weft_peer_info info = route->params.info;
	uint8_t community[WEFT_COMMUNITY_SIZE];

	if (is_draining(route))
		info.flags |= WEFT_PEER_INFO_DRAINING;
	if (follows)
		info.flags |= WEFT_PEER_INFO_FOLLOWS;
	weft_peer_info_encode(community, info);
	weft_attr_replace(route->attr, weft_peer_info_is, community,
			  route->params.speaks_weft ? sizeof(community) : 0);
}

/* Returns whether the route is to be sent. */
static bool apply_params(const struct outgoing *route)
{
	bool has_colors = weft_config_has_colors(route->config);

	if (has_colors && !weft_export_colors(route->config, route->prefix, route->path,
					      route->attr, route->params.info.color, route->via_us))
		return false;
	if (route->params.info.flags & WEFT_PEER_INFO_DRAINING)
		weft_drain_sent(SUBGRP_PEER(route->subgroup), route->attr,
				route->params.longer_path);
	if (route->params.edge) {
		weft_edge_strip(route->attr, route->params.code);
		return true;
	}
	if (has_colors && route->params.misreads_colors)
		weft_export_put_color(route->config, route->attr, 0);
	if (route->dest && route->params.withholds_tags)
		weft_attr_remove(route->attr, is_tag_of, route->dest);
	tag_own_prefix(route);
	put_peer_info(route, put_bandwidths(route));
	return true;
}

/*
 * With no mode, and in other families, bgpd would pass on what a Weft router told only us. A
 * reflector's clients do count the Path Bandwidth that it passes on.
 */
static void pass_on_nothing(const struct outgoing *route)
{
	const struct weft_code_point code =
		route->config->mode ? route->config->dynamic.code : WEFT_PATH_BANDWIDTH_DEFAULT;
	bool would_leave = weft_is_unicast(SUBGRP_SAFI(route->subgroup))
				   ? SUBGRP_PEER(route->subgroup)->sort == BGP_PEER_EBGP &&
					     weft_peer_speaks_weft(route->path->peer)
				   : weft_any_mode_is_set();

	weft_attr_replace(route->attr, weft_peer_info_is, NULL, 0);
	if (route->params.withholds_tags)
		weft_attr_remove(route->attr, is_tag_of, route->dest);
	if (would_leave)
		weft_attr_remove(route->attr, is_path_bandwidth, &code);
}

/*
 * If one external neighbour shares a subnet with the next hop, bgpd resets it for none of the
 * subgroup. It makes us the next hop of the others only as it writes their packets.
 */
static bool will_reset_nexthop(const struct outgoing *route)
{
	const struct peer *copy = SUBGRP_PEER(route->subgroup);
	afi_t afi = SUBGRP_AFI(route->subgroup);
	const struct attr *attr = route->attr;
	struct peer_af *family;

	if (copy->sort != BGP_PEER_EBGP ||
	    CHECK_FLAG(copy->af_flags[afi][SUBGRP_SAFI(route->subgroup)],
		       PEER_FLAG_NEXTHOP_UNCHANGED | PEER_FLAG_RSERVER_CLIENT) ||
	    CHECK_FLAG(attr->rmap_change_flags | route->path->attr->rmap_change_flags,
		       BATTR_RMAP_NEXTHOP_UNCHANGED))
		return false;
	SUBGRP_FOREACH_PEER(route->subgroup, family)
	if (afi == AFI_IP ? !bgp_multiaccess_check_v4(attr->nexthop, family->peer)
			  : !bgp_multiaccess_check_v6(attr->mp_nexthop_global, family->peer))
		return true;
	return false;
}

static struct outgoing outgoing_to(struct update_subgroup *subgroup, const struct prefix *prefix,
				   struct attr *attr)
{
	return (struct outgoing){
		.subgroup = subgroup,
		.config = weft_config_of(SUBGRP_INST(subgroup)),
		.params = weft_export_params_in(SUBGRP_PEER(subgroup)),
		.prefix = prefix,
		.attr = attr,
		.via_us = true,
	};
}

int weft_route_export(struct update_subgroup *subgroup, struct bgp_dest *dest,
		      struct bgp_path_info *path, struct attr *attr, bool nexthop_reset)
{
	struct weft_prefix_state *state = weft_prefix_state_of(dest);
	struct outgoing route = outgoing_to(subgroup, bgp_dest_get_prefix(dest), attr);

	route.dest = dest;
	route.path = path;
	route.pathlist = state ? state->route.wanted : NULL;
	if (state)
		state->summed |= SUBGRP_SAFI(subgroup) != SAFI_UNICAST ||
				 CHECK_FLAG(attr->rmap_change_flags, BATTR_RMAP_LINK_BW_SET);
	if (!route.params.info.mode) {
		pass_on_nothing(&route);
		return 0;
	}
	route.via_us = nexthop_reset || path->peer == SUBGRP_INST(subgroup)->peer_self ||
		       CHECK_FLAG(attr->rmap_change_flags, ROUTE_MAP_SETS_NEXTHOP) ||
		       will_reset_nexthop(&route);
	/*
	 * This subgroup alone gets a change that awaits selection. With the same version it could
	 * merge with the others, and if the change were undone meanwhile, never hear of that.
	 */
	if (CHECK_FLAG(path->flags, BGP_PATH_ATTR_CHANGED))
		bgp_bump_version(dest);
	return !apply_params(&route);
}

bool weft_export_made_up(struct update_subgroup *subgroup, const struct prefix *prefix,
			 struct weft_pathlist *pathlist, struct attr *attr)
{
	struct outgoing route = outgoing_to(subgroup, prefix, attr);

	route.pathlist = pathlist;
	return !route.params.info.mode || apply_params(&route);
}
