// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/survey.h"
#include "bgpd-plugin/communities.h"
#include "bgpd-plugin/links.h"

const struct weft_config *weft_config_for_path(const struct bgp *bgp,
					       const struct bgp_path_info *best)
{
	const struct weft_config *config = weft_config_of(bgp);

	if (config->mode == WEFT_MODE_OFF && best->extra && best->extra->vrfleak)
		return weft_config_of(best->extra->vrfleak->bgp_orig);
	return config;
}

static bool is_learned(struct bgp_path_info *path)
{
	const struct peer *peer = bgp_get_imported_bpi_ultimate(path)->peer;

	return peer != peer->bgp->peer_self;
}

/* Parallel links to one router count together. A reflector passes on who that router is. */
static uint64_t node_of(const struct weft_survey_entry *entry)
{
	const struct attr *attr = entry->path->attr;

	if (CHECK_FLAG(attr->flag, ATTR_FLAG_BIT(BGP_ATTR_ORIGINATOR_ID)))
		return attr->originator_id.s_addr;
	/* A router ID need only be unique within its AS. */
	return (uint64_t)entry->peer->as << 32 | entry->peer->remote_id.s_addr;
}

static int entry_compare(const void *a, const void *b)
{
	return weft_member_compare(&((const struct weft_survey_entry *)a)->hop.member,
				   &((const struct weft_survey_entry *)b)->hop.member);
}

static void gather(struct weft_survey *survey, struct bgp_path_info *best)
{
	struct bgp_path_info *path;

	for_each_path (path, best) {
		struct weft_survey_entry *entry = &survey->entries[survey->count];

		entry->path = path;
		entry->peer = bgp_get_imported_bpi_ultimate(path)->peer;
		entry->hop = weft_hop_of(path);
		survey->count += entry->hop.resolved_count > 0;
		if (survey->count == MIN(multipath_num, (unsigned int)WEFT_SURVEY_MAX))
			break;
	}
	qsort(survey->entries, survey->count, sizeof(survey->entries[0]), entry_compare);

	for (size_t i = 0; i < survey->count; i++)
		survey->capacity[i] = (struct weft_capacity_path){
			.node = node_of(&survey->entries[i]),
			.speed_bytes_per_s = survey->entries[i].hop.speed_bytes_per_s,
			.received =
				weft_attr_link_bandwidth(survey->entries[i].path->attr).bandwidth,
		};
}

static uint64_t origin_of(const struct weft_survey *survey, const struct bgp_path_info *best)
{
	struct weft_communities list = weft_communities_of(bgp_attr_get_ecommunity(best->attr));
	uint64_t origin = weft_route_origin_find(&list);
	uint32_t as[WEFT_SURVEY_MAX];

	if (origin)
		return origin;
	for (size_t i = 0; i < survey->count; i++)
		as[i] = aspath_get_last_as(survey->entries[i].path->attr->aspath);
	return weft_origin_from_as(as, survey->count);
}

static const char *obstacle_in_path(const struct weft_survey_entry *entry, afi_t afi)
{
	const struct weft_nexthop *nexthop = &entry->hop.member.nexthop;
	const struct bgp_path_info *path = entry->path;
	const struct attr *attr = path->attr;

	if (path->sub_type != BGP_ROUTE_NORMAL)
		return "it is imported from another table";
	if (BGP_PATH_INFO_NUM_LABELS(path) || attr->srv6_l3vpn || attr->srv6_vpn ||
	    attr->srte_color)
		return "it has a label, a SID or an SR-TE policy";
	if (attr->rmap_table_id || attr->nh_type == NEXTHOP_TYPE_BLACKHOLE)
		return "a route-map sends it elsewhere";
	if (!nexthop->ifindex || (afi == AFI_IP6 && nexthop->gateway.family != WEFT_IPV6))
		return "a next hop is not a direct neighbor";
	return NULL;
}

static const char *obstacle(const struct weft_survey *survey, const struct bgp_table *table)
{
	const char *found = NULL;

	if (!survey->count)
		return "all its ports are down";
	if (table->bgp->table_map[table->afi][table->safi].name)
		return "a table-map is in use";

	for (size_t i = 0; i < survey->count && !found; i++) {
		found = obstacle_in_path(&survey->entries[i], table->afi);
		if (!found && i && !entry_compare(&survey->entries[i - 1], &survey->entries[i]))
			found = "two paths have one next hop";
	}
	return found;
}

static struct weft_bandwidth own_bandwidth(const struct weft_config *config, struct bgp_dest *dest,
					   const struct bgp_path_info *path)
{
	struct weft_bandwidth set_by_route_map = weft_attr_link_bandwidth(path->attr).bandwidth;
	uint64_t speed;

	if (set_by_route_map.present || !config->downlink_bandwidth)
		return set_by_route_map;
	speed = weft_link_speed_bytes_per_s(
		weft_downlink_of(bgp_dest_table(dest)->bgp, path, bgp_dest_get_prefix(dest)));
	return speed ? weft_bandwidth_of(speed) : (struct weft_bandwidth){ 0 };
}

void weft_survey_take(struct weft_survey *survey, const struct weft_config *config,
		      struct bgp_dest *dest, struct bgp_path_info *best)
{
	survey->count = 0;
	survey->origin = 0;
	if (!is_learned(best)) {
		survey->offered = own_bandwidth(config, dest, best);
		survey->unshared_because = "it is our own";
		return;
	}

	gather(survey, best);
	survey->origin = origin_of(survey, best);
	survey->unshared_because = obstacle(survey, bgp_dest_table(dest));
	/* BGP is about to withdraw a prefix with no live port. Until then it must draw nothing. */
	survey->offered = survey->count ? weft_capacity_weigh(survey->capacity, survey->count,
							      config->missing_bandwidth)
					: weft_bandwidth_of(0);
}
