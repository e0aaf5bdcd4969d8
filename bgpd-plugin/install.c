// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/install.h"

#include "lib/jhash.h"

#include "bgpd-plugin/routes.h"
#include "bgpd-plugin/sets.h"
#include "bgpd-plugin/survey.h"
#include "bgpd-plugin/zebra_link.h"
#include "core/flow.h"
#include "core/weights.h"

static uint64_t route_writes;

/* zebra gives a recursive next hop's whole weight to each one that it resolves to. */
static uint64_t weight_per_hop(const struct weft_survey *survey, const struct bgp_path_info *path)
{
	for (size_t i = 0; i < survey->count; i++)
		if (survey->entries[i].path == path)
			return weft_bandwidth_round((double)survey->capacity[i].weight /
						    survey->entries[i].hop.resolved_count);
	return 0;
}

static void put_weights(struct bgp_dest *dest, struct zapi_route *route,
			struct bgp_path_info *const paths[])
{
	struct bgp_path_info *best = weft_best_path(dest);
	size_t count = MIN(route->nexthop_num, WEFT_SURVEY_MAX), kept = 0;
	uint64_t weights[WEFT_SURVEY_MAX] = { 0 };
	uint32_t reduced[WEFT_SURVEY_MAX];
	struct weft_survey survey;

	if (!best || count < 2)
		return;
	weft_survey_take(&survey, weft_config_for_path(bgp_dest_table(dest)->bgp, best), dest,
			 best);
	for (size_t i = 0; i < count; i++)
		weights[i] = weight_per_hop(&survey, paths[i]);
	weft_weights_reduce(weights, count, UINT16_MAX, reduced);

	/* To zebra a weight of zero means one, so such next hops must go. */
	for (size_t i = 0; i < count; i++) {
		if (!reduced[i])
			continue;
		route->nexthops[kept] = route->nexthops[i];
		route->nexthops[kept].weight = reduced[i];
		SET_FLAG(route->nexthops[kept++].flags, ZAPI_NEXTHOP_FLAG_WEIGHT);
	}
	if (kept)
		route->nexthop_num = kept;
}

static uint64_t digest_of(const struct zapi_route *route)
{
	uint64_t digest =
		weft_hash_step(route->distance, (uint64_t)route->metric << 32 | route->tag);

	digest = weft_hash_step(digest, (uint64_t)route->flags << 32 | route->message);
	return weft_hash_step(digest, jhash(route->opaque.data, route->opaque.length, 0));
}

/*
 * Under suppress-fib-pending an advertisement waits for zebra's word, and none comes for a route
 * whose group is the same. False if zebra has not installed the route after all.
 */
static bool release_advertisement(struct bgp_dest *dest)
{
	struct bgp_table *table = bgp_dest_table(dest);
	struct bgp_path_info *best = weft_best_path(dest);

	if (!CHECK_FLAG(dest->flags, BGP_NODE_FIB_INSTALL_PENDING))
		return true;
	if (!CHECK_FLAG(dest->flags, BGP_NODE_FIB_INSTALLED) || !best)
		return false;
	UNSET_FLAG(dest->flags, BGP_NODE_FIB_INSTALL_PENDING);
	group_announce_route(table->bgp, table->afi, table->safi, dest, best);
	return true;
}

/* Returns whether zebra has this very route already. */
static bool name_set(struct weft_prefix_state *state, struct zapi_route *route)
{
	struct weft_set *set = state->route.set;
	uint64_t digest = digest_of(route);

	if (state->installed == set && release_advertisement(state->dest) &&
	    state->installed_digest == digest)
		return true;

	weft_set_publish(set);
	zapi_route_set_nhg_id(route, &set->id);
	state->installed_digest = digest;
	weft_prefix_set_installed(state, set);
	return false;
}

int weft_route_add(struct bgp_dest *dest, struct zapi_route *route,
		   struct bgp_path_info *const paths[])
{
	struct weft_prefix_state *state = weft_prefix_state_of(dest);

	if (state && state->active && state->route.set && weft_zebra_is_ready()) {
		if (name_set(state, route))
			return 1;
	} else if (state) {
		if (state->active)
			put_weights(dest, route, paths);
		weft_prefix_set_installed(state, NULL);
	}
	route_writes++;
	return 0;
}

int weft_route_delete(struct bgp_dest *dest)
{
	struct weft_prefix_state *state = weft_prefix_state_of(dest);

	if (state)
		weft_prefix_set_installed(state, NULL);
	route_writes++;
	return 0;
}

uint64_t weft_route_writes(void)
{
	return route_writes;
}
