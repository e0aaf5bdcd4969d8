// SPDX-License-Identifier: GPL-2.0-or-later
/* "show fabric route" */
#include "bgpd-plugin/show.h"
#include "bgpd-plugin/routes.h"
#include "bgpd-plugin/survey.h"
#include "core/flow.h"

static const char *const reasons[] = {
	[WEFT_REASON_CAPACITY] = "by its capacity",
	[WEFT_REASON_LINK_SPEED] = "held down by our link's speed",
	[WEFT_REASON_NONE_KNOWN] = "none received, by link speed",
	[WEFT_REASON_SOME_MISSING] = "a path has no capacity, so all go by link speed",
	[WEFT_REASON_ALL_ZERO] = "all are zero, so by link speed",
	[WEFT_REASON_AVERAGED] = "none received, using the average",
	[WEFT_REASON_SKIPPED] = "none received, skipped",
	[WEFT_REASON_ZERO] = "advertises zero",
};

/* Not locked: one that has a path cannot go before bgpd's next event. */
static struct bgp_dest *find_dest(const struct weft_view *view)
{
	struct bgp_table *table = view->bgp->rib[family2afi(view->prefix.family)][SAFI_UNICAST];
	struct bgp_dest *dest = view->exact ? bgp_node_lookup(table, &view->prefix)
					    : bgp_node_match(table, &view->prefix);

	return dest ? bgp_dest_unlock_node(dest) : NULL;
}

static uint32_t set_id_of(const struct bgp_dest *dest)
{
	const struct weft_prefix_state *state = dest ? weft_prefix_state_of(dest) : NULL;

	return state && state->route.set ? state->route.set->id : 0;
}

uint32_t weft_view_set_id(const struct weft_view *view)
{
	return set_id_of(find_dest(view));
}

static void put_paths(struct weft_output *out, const struct weft_survey *survey,
		      const Weft__GroupState *group)
{
	double total = 0;

	for (size_t i = 0; i < survey->count; i++)
		total += (double)survey->capacity[i].weight;

	weft_open_table(out, "paths");
	for (size_t i = 0; i < survey->count; i++) {
		const struct weft_survey_entry *entry = &survey->entries[i];
		const struct weft_capacity_path *capacity = &survey->capacity[i];

		weft_open_row(out);
		weft_put_nexthop(out, &entry->hop.member.nexthop);
		weft_put_text(out, NULL, "neighbor", weft_peer_name(entry->peer));
		weft_put_text(out, NULL, "hostname", entry->peer->hostname);
		weft_put_text(out, "Neighbor", NULL,
			      entry->peer->hostname ?: weft_peer_name(entry->peer));
		weft_put_speed(out, capacity->speed_bytes_per_s);
		weft_put_bandwidth(out, "Capacity", "capacityBitsPerSec", capacity->received);
		weft_put_percent(out, "Wanted", "wantedPercent", (double)capacity->weight, total);
		weft_put_shares(out, group, &entry->hop.member.nexthop);
		weft_put_text(out, "Why", "why", reasons[capacity->reason]);
	}
	weft_close_table(out);
}

int weft_draw_route(struct weft_view *view)
{
	struct bgp_dest *dest = find_dest(view);
	struct bgp_path_info *best = dest ? weft_best_path(dest) : NULL;
	uint32_t set_id = set_id_of(dest);
	struct weft_output *out = &view->out;
	const struct weft_config *config;
	struct weft_survey survey;

	if (!best)
		return weft_show_refuse(out, "BGP has no path for that");
	config = weft_config_for_path(view->bgp, best);
	if (config->mode == WEFT_MODE_OFF)
		return weft_show_refuse(out, "No \"bgp fabric mode\" is set");
	weft_survey_take(&survey, config, dest, best);

	weft_put_format(out, "Prefix", "prefix", "%pFX", bgp_dest_get_prefix(dest));
	weft_put_text(out, NULL, "vrf", weft_vrf_name(view->bgp));
	if (survey.count)
		weft_put_origin(out, "Origin", survey.origin);
	if (set_id)
		weft_put_number(out, "Path set", "pathSet", set_id);
	else
		weft_put_text(out, "No path set, because", "noPathSetBecause",
			      survey.unshared_because ?: "there is no room for one");
	weft_put_bandwidth(out, "We can carry", "offeredBitsPerSec", survey.offered);
	if (config->observe)
		weft_say(out, "Only observing: none of this is programmed or advertised.\n");
	weft_say(out, "\n");
	put_paths(out, &survey,
		  weft_reply_group(weft_reply_set(view->reply, set_id), WEFT_DEFAULT_CLASS));
	return CMD_SUCCESS;
}
