// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/export.h"
#include "bgpd-plugin/communities.h"
#include "bgpd-plugin/config.h"
#include "bgpd-plugin/routes.h"
#include "bgpd-plugin/sessions.h"

#define ROUTE_MAP_SETS_NEXTHOP                                            \
	(BATTR_RMAP_IPV4_NHOP_CHANGED | BATTR_RMAP_NEXTHOP_PEER_ADDRESS | \
	 BATTR_RMAP_IPV6_GLOBAL_NHOP_CHANGED)

static void send_only(struct attr *attr, const struct weft_terms *terms, struct weft_rating rating)
{
	uint8_t community[WEFT_WIDE_COMMUNITY_SIZE];
	size_t size = 0;

	if (rating.bandwidth.present)
		size = weft_link_bandwidth_encode(community, rating, !terms->non_transitive,
						  terms->encoding);
	weft_attr_replace(attr, weft_link_bandwidth_is, community, size);
}

static struct weft_rating regenerated(const struct peer *peer, const struct bgp_dest *dest)
{
	const struct weft_prefix_state *state = weft_prefix_state_of(dest);
	struct weft_rating rating = { .as = peer->change_local_as ?: peer->local_as };

	if (state && state->surveyed)
		rating.bandwidth = state->offered;
	return rating;
}

int weft_route_export(struct update_subgroup *subgroup, struct bgp_dest *dest,
		      struct bgp_path_info *path, struct attr *attr, bool nexthop_reset)
{
	const struct weft_terms terms = weft_terms_of_group(subgroup->update_group);
	const struct peer *peer = SUBGRP_PEER(subgroup);
	struct weft_rating rating = { 0 };
	bool via_us;

	if (!terms.active)
		return 0;
	via_us = nexthop_reset || path->peer == peer->bgp->peer_self ||
		 CHECK_FLAG(attr->rmap_change_flags, ROUTE_MAP_SETS_NEXTHOP);

	if (terms.action == WEFT_BANDWIDTH_REMOVE) {
		send_only(attr, &terms, rating);
	} else if (!via_us || CHECK_FLAG(attr->rmap_change_flags, BATTR_RMAP_LINK_BW_SET)) {
		/* The value is not ours to change, but there must be only one. */
		if (weft_attr_count_link_bandwidths(attr) > 1)
			send_only(attr, &terms, weft_attr_link_bandwidth(attr));
	} else {
		rating = terms.action == WEFT_BANDWIDTH_KEEP ? weft_attr_link_bandwidth(path->attr)
							     : regenerated(peer, dest);
		rating.bandwidth = weft_capacity_portion(rating.bandwidth, terms.share_bytes_per_s,
							 terms.shares_bytes_per_s, terms.scale);
		send_only(attr, &terms, rating);
	}
	return 0;
}
