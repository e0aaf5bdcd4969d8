// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/export.h"
#include "bgpd-plugin/anchors.h"
#include "bgpd-plugin/communities.h"
#include "bgpd-plugin/drain.h"
#include "bgpd-plugin/edge.h"
#include "bgpd-plugin/export_colors.h"
#include "bgpd-plugin/neighbors.h"
#include "bgpd-plugin/routes.h"
#include "bgpd-plugin/sessions.h"
#include "bgpd-plugin/shapes.h"
#include "bgpd-plugin/signals.h"

#define ROUTE_MAP_SETS_NEXTHOP                                            \
	(BATTR_RMAP_IPV4_NHOP_CHANGED | BATTR_RMAP_NEXTHOP_PEER_ADDRESS | \
	 BATTR_RMAP_IPV6_GLOBAL_NHOP_CHANGED)

struct outgoing {
	struct update_subgroup *subgroup;
	const struct weft_config *config;
	struct weft_terms terms;
	struct bgp_dest *dest;
	struct bgp_path_info *path;
	struct attr *attr;
	struct weft_shape *shape; /* NULL until the prefix has been surveyed */
};

int weft_route_export_path(struct update_subgroup *subgroup, struct bgp_dest *dest,
			   struct bgp_path_info **path)
{
	const struct weft_terms terms = weft_terms_in(SUBGRP_PEER(subgroup));
	const struct weft_config *config = weft_config_of(SUBGRP_INST(subgroup));

	if (SUBGRP_SAFI(subgroup) != SAFI_UNICAST)
		return 0;
	if (CHECK_FLAG((*path)->flags, BGP_PATH_HIDDEN))
		return 1;
	if (!terms.follows && is_host_route(bgp_dest_get_prefix(dest)) &&
	    weft_path_is_only_anchor(*path))
		return 1;
	if (!terms.greeting.mode || !weft_config_has_colors(config))
		return 0;
	return !weft_export_choose_path(config, dest, path, terms.greeting.color);
}

static void put_link_bandwidth(const struct outgoing *route, struct weft_rating rating)
{
	uint8_t community[WEFT_WIDE_COMMUNITY_SIZE];
	size_t size = 0;

	if (rating.bandwidth.present)
		size = weft_link_bandwidth_encode(community, rating, !route->terms.non_transitive,
						  route->terms.encoding);
	weft_attr_replace(route->attr, weft_link_bandwidth_is, community, size);
}

/* For is_path_bandwidth(), which as a filter can take no argument. */
static struct weft_code_point path_bandwidth_code;

static bool is_path_bandwidth(const uint8_t *community, size_t size)
{
	return weft_path_bandwidth_is(community, size, path_bandwidth_code);
}

static void put_path_bandwidth(const struct outgoing *route, struct weft_rating rating)
{
	uint8_t community[WEFT_COMMUNITY_SIZE];

	path_bandwidth_code = route->terms.code;
	weft_path_bandwidth_encode(community, rating, route->terms.code);
	weft_attr_replace(route->attr, is_path_bandwidth, community,
			  rating.bandwidth.present ? sizeof(community) : 0);
}

static struct weft_rating portion_of(const struct outgoing *route, struct weft_bandwidth total,
				     uint32_t as)
{
	const struct weft_terms *terms = &route->terms;

	return (struct weft_rating){
		weft_capacity_portion(total, terms->share_bytes_per_s, terms->shares_bytes_per_s,
				      terms->scale),
		as,
	};
}

static bool was_sent(const struct bgp_dest *dest, const struct update_subgroup *subgroup)
{
	struct bgp_adj_out *sent;

	RB_FOREACH (sent, bgp_adj_out_rb, (struct bgp_adj_out_rb *)&dest->adj_out)
		if (sent->subgroup == subgroup)
			return sent->adv ? sent->adv->baa != NULL : sent->attr != NULL;
	return false;
}

static bool has_outbound_policy(const struct update_subgroup *subgroup)
{
	const struct bgp_filter *filter =
		&SUBGRP_PEER(subgroup)->filter[SUBGRP_AFI(subgroup)][SAFI_UNICAST];

	return ROUTE_MAP_OUT_NAME(filter) || PREFIX_LIST_OUT_NAME(filter) ||
	       FILTER_LIST_OUT_NAME(filter) || DISTRIBUTE_OUT_NAME(filter);
}

/* Only if the neighbour gets the anchor as well, and would come to the same values by it. */
static bool can_follow(const struct outgoing *route, const struct weft_offer *offer)
{
	struct weft_communities list = weft_attr_communities(route->attr);
	afi_t afi = SUBGRP_AFI(route->subgroup);
	uint64_t origin = route->shape->paths.origin;
	struct bgp_dest *anchor;

	if (!route->terms.follows || !offer->link_bandwidth.present ||
	    weft_route_origin_find(&list) != origin)
		return false;
	anchor = weft_anchor_of(SUBGRP_INST(route->subgroup), afi, origin);
	if (anchor == route->dest)
		return false;
	if (!anchor || !weft_shape_matches_anchor(route->shape, afi)) {
		weft_shape_could_not_follow(route->shape, afi);
		return false;
	}
	return (!has_outbound_policy(route->subgroup) && !route->terms.greeting.color) ||
	       was_sent(anchor, route->subgroup);
}

/* Returns whether the route follows its anchor, and so carries no values. */
static bool regenerate(const struct outgoing *route, bool keep_link_bandwidth)
{
	const struct weft_color *color =
		weft_palette_find(&route->config->colors.palette, route->terms.greeting.color);
	const struct peer *peer = SUBGRP_PEER(route->subgroup);
	uint32_t as = peer->change_local_as ?: peer->local_as;
	struct weft_offer offer = { 0 };
	bool follows = false;

	if (route->shape) {
		offer = weft_shape_offer(route->shape,
					 color ? color->class_id : WEFT_DEFAULT_CLASS);
		follows = !keep_link_bandwidth && can_follow(route, &offer);
	}
	if (follows) {
		offer = (struct weft_offer){ 0 };
		weft_shape_told_to_follow(route->shape, SUBGRP_AFI(route->subgroup));
	} else if (route->shape) {
		weft_shape_told_values(route->shape);
	}

	if (!keep_link_bandwidth)
		put_link_bandwidth(route, portion_of(route, offer.link_bandwidth, as));
	put_path_bandwidth(route, portion_of(route, offer.path_bandwidth, as));
	return follows;
}

static struct weft_rating received_link_bandwidth(const struct outgoing *route)
{
	if (route->shape)
		weft_shape_told_values(route->shape);
	return weft_attr_link_bandwidth(
		weft_path_with_values(route->path, SUBGRP_AFI(route->subgroup))->attr);
}

/* The value is not ours to change, but there must be only one, and it must be on the route. */
static void leave_alone(const struct outgoing *route)
{
	size_t count = weft_attr_count_link_bandwidths(route->attr);

	if (count > 1)
		put_link_bandwidth(route, weft_attr_link_bandwidth(route->attr));
	else if (!count &&
		 weft_path_with_values(route->path, SUBGRP_AFI(route->subgroup)) != route->path)
		put_link_bandwidth(route, received_link_bandwidth(route));
}

static bool put_bandwidths(const struct outgoing *route, bool via_us)
{
	const struct weft_rating none = { 0 };
	struct weft_rating kept;

	if (route->terms.action == WEFT_BANDWIDTH_REMOVE) {
		put_link_bandwidth(route, none);
		put_path_bandwidth(route, none);
	} else if (!via_us) {
		leave_alone(route);
	} else if (CHECK_FLAG(route->attr->rmap_change_flags, BATTR_RMAP_LINK_BW_SET)) {
		leave_alone(route);
		regenerate(route, true);
	} else if (route->terms.action == WEFT_BANDWIDTH_KEEP) {
		kept = received_link_bandwidth(route);
		put_link_bandwidth(route, portion_of(route, kept.bandwidth, kept.as));
		regenerate(route, true);
	} else {
		return regenerate(route, false);
	}
	return false;
}

static void tag_own_prefix(const struct outgoing *route)
{
	struct weft_communities list = weft_attr_communities(route->attr);
	uint8_t community[WEFT_COMMUNITY_SIZE];

	if (!route->shape || route->shape->paths.kind != WEFT_PATHS_OWN ||
	    !route->shape->paths.origin || !route->terms.follows || weft_route_origin_find(&list))
		return;
	weft_community_from_number(community, route->shape->paths.origin);
	weft_attr_replace(route->attr, weft_greeting_is, community, sizeof(community));
}

/* bgpd announces every route again for a graceful shutdown, before the terms could follow. */
static bool is_draining(const struct outgoing *route)
{
	return (route->terms.greeting.flags & WEFT_GREETING_DRAINING) ||
	       bgp_in_graceful_shutdown(SUBGRP_INST(route->subgroup));
}

static void put_greeting(const struct outgoing *route, bool follows)
{
	uint64_t anchored = weft_origin_anchored_by(bgp_dest_get_prefix(route->dest));
	struct weft_greeting greeting = route->terms.greeting;
	uint8_t community[WEFT_COMMUNITY_SIZE];

	if (is_draining(route))
		greeting.flags |= WEFT_GREETING_DRAINING;
	if (follows)
		greeting.flags |= WEFT_GREETING_FOLLOWS;
	if (anchored && route->shape && route->shape->paths.origin == anchored)
		greeting.flags |= WEFT_GREETING_ANCHOR;
	if (anchored && weft_path_is_only_anchor(route->path))
		greeting.flags |= WEFT_GREETING_ONLY_ANCHOR;
	weft_greeting_encode(community, greeting);
	weft_attr_replace(route->attr, weft_greeting_is, community,
			  route->terms.speaks_weft ? sizeof(community) : 0);
}

int weft_route_export(struct update_subgroup *subgroup, struct bgp_dest *dest,
		      struct bgp_path_info *path, struct attr *attr, bool nexthop_reset)
{
	const struct weft_prefix_state *state = weft_prefix_state_of(dest);
	const struct outgoing route = {
		.subgroup = subgroup,
		.config = weft_config_of(SUBGRP_INST(subgroup)),
		.terms = weft_terms_in(SUBGRP_PEER(subgroup)),
		.dest = dest,
		.path = path,
		.attr = attr,
		.shape = state ? state->route.wanted : NULL,
	};
	bool via_us = nexthop_reset || path->peer == SUBGRP_INST(subgroup)->peer_self ||
		      CHECK_FLAG(attr->rmap_change_flags, ROUTE_MAP_SETS_NEXTHOP);

	/* Over iBGP bgpd would pass another router's greeting on as if it were ours. */
	if (!route.terms.greeting.mode) {
		weft_attr_replace(attr, weft_greeting_is, NULL, 0);
		return 0;
	}
	/*
	 * This subgroup alone gets a change that awaits selection. With the same version it could
	 * merge with the others, and if the change were undone meanwhile, never hear of that.
	 */
	if (CHECK_FLAG(path->flags, BGP_PATH_ATTR_CHANGED))
		bgp_bump_version(dest);
	if (weft_config_has_colors(route.config) &&
	    !weft_export_colors(route.config, dest, path, attr, route.terms.greeting.color, via_us))
		return 1;
	if (is_draining(&route))
		weft_drain_sent(SUBGRP_PEER(subgroup), attr);
	if (route.terms.edge) {
		weft_edge_strip(attr, route.terms.code);
		return 0;
	}
	tag_own_prefix(&route);
	put_greeting(&route, put_bandwidths(&route, via_us));
	return 0;
}
