// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/signals.h"
#include "bgpd-plugin/anchors.h"
#include "bgpd-plugin/communities.h"
#include "bgpd-plugin/neighbors.h"

/* Parallel links to one router count together. A reflector passes on who that router is. */
static uint64_t node_of(const struct peer *peer, const struct attr *attr)
{
	if (CHECK_FLAG(attr->flag, ATTR_FLAG_BIT(BGP_ATTR_ORIGINATOR_ID)))
		return attr->originator_id.s_addr;
	/* A router ID need only be unique within its AS. */
	return (uint64_t)peer->as << 32 | peer->remote_id.s_addr;
}

/*
 * Not one that a plain router merely passed on: AS_TRANS could be anyone's. Nor one made by the
 * other rule, which would make its path look idle, or full, whatever its load.
 */
static struct weft_bandwidth path_bandwidth_of(const struct weft_config *config,
					       const struct peer *peer, const struct attr *attr,
					       struct weft_greeting greeting)
{
	struct weft_communities list = weft_attr_communities(attr);
	struct weft_rating rating = weft_path_bandwidth_find(&list, config->dynamic.code);
	bool we_sum = config->dynamic.quality.combine == WEFT_COMBINE_SUM;
	bool counts = greeting.mode == WEFT_MODE_DYNAMIC
			      ? we_sum == !!(greeting.flags & WEFT_GREETING_SUM)
			      : rating.as == peer->as && rating.as != BGP_AS_TRANS;

	return counts ? rating.bandwidth : (struct weft_bandwidth){ 0 };
}

static struct weft_signal signal_of(const struct weft_survey_entry *entry,
				    const struct weft_config *config, afi_t afi)
{
	const struct bgp_path_info *received = bgp_get_imported_bpi_ultimate(entry->path);
	const struct peer *peer = received->peer;
	const struct attr *attr = entry->path->attr;
	struct weft_greeting greeting = weft_greeting_in(peer, attr);
	struct weft_signal signal = {
		.node = node_of(peer, received->attr),
		.speed_bytes_per_s =
			entry->hop.member.nexthop.ifindex ? 0 : entry->hop.speed_bytes_per_s,
		.link_bytes_per_s = weft_signal_value(weft_attr_link_bandwidth(attr).bandwidth),
		.path_bytes_per_s = WEFT_NO_VALUE,
		.from_origin = aspath_count_hops(attr->aspath) <= 1,
	};

	if (config->mode == WEFT_MODE_DYNAMIC)
		signal.path_bytes_per_s =
			weft_signal_value(path_bandwidth_of(config, peer, attr, greeting));
	/* A value that our own route-map has added wins. */
	if ((greeting.flags & WEFT_GREETING_FOLLOWS) && signal.link_bytes_per_s == WEFT_NO_VALUE)
		signal.anchor_family = afi;
	return signal;
}

/*
 * Under `bottleneck` the origins' values are only compared with each other. With one origin they
 * mean nothing, and would only give each of its hosts a path set of its own.
 */
static void forget_lone_origins_value(struct weft_survey *survey)
{
	const struct weft_signal *first = NULL;

	for (size_t i = 0; i < survey->paths.member_count; i++) {
		const struct weft_signal *signal = &survey->signals[i];

		if (!survey->entries[i].path)
			continue;
		first = first ?: signal;
		if (signal->node != first->node || !signal->from_origin ||
		    signal->link_bytes_per_s != WEFT_NO_VALUE)
			return;
	}
	for (size_t i = 0; i < survey->paths.member_count; i++)
		survey->signals[i].path_bytes_per_s = WEFT_NO_VALUE;
}

void weft_signals_read(struct weft_survey *survey, const struct weft_config *config, afi_t afi)
{
	static const struct weft_signal silence = { .link_bytes_per_s = WEFT_NO_VALUE,
						    .path_bytes_per_s = WEFT_NO_VALUE };

	for (size_t i = 0; i < survey->paths.member_count; i++)
		survey->signals[i] = survey->entries[i].path
					     ? signal_of(&survey->entries[i], config, afi)
					     : silence;
	if (config->mode == WEFT_MODE_DYNAMIC &&
	    config->dynamic.quality.combine == WEFT_COMBINE_BOTTLENECK)
		forget_lone_origins_value(survey);
}

const struct bgp_path_info *weft_path_with_values(const struct bgp_path_info *path, afi_t afi)
{
	struct weft_communities list = weft_attr_communities(path->attr);
	const struct bgp_path_info *other;
	struct bgp_dest *anchor;

	if (!(weft_greeting_find(&list).flags & WEFT_GREETING_FOLLOWS))
		return path;
	anchor = weft_anchor_of(path->peer->bgp, afi, weft_route_origin_find(&list));
	if (anchor)
		for_each_path (other, anchor)
			if (other->peer == path->peer)
				return other;
	return path;
}
