// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/rib/install.h"

#include "lib/jhash.h"

#include "bgpd-plugin/rib/route_weights.h"
#include "bgpd-plugin/rib/routes.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/zebra/client.h"
#include "core/flow.h"

static uint64_t route_writes;

static uint64_t digest_of(const struct zapi_route *route, const struct weft_tenancy *tenancy)
{
	uint64_t digest = weft_hash_step(0, route->distance);

	digest = weft_hash_step(digest, (uint64_t)route->metric << 32 | route->tag);
	digest = weft_hash_step(digest, (uint64_t)route->flags << 32 | route->message);
	digest = weft_hash_step(digest,
				(uint64_t)tenancy->place.table << 32 | tenancy->place.vrf_id);
	return weft_hash_step(digest + tenancy->closed,
			      jhash(route->opaque.data, route->opaque.length, 0));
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

static uint32_t table_of(vrf_id_t vrf_id)
{
	const struct vrf *vrf = vrf_lookup_by_id(vrf_id);

	return vrf && vrf->data.l.table_id ? vrf->data.l.table_id : WEFT_MAIN_TABLE;
}

/* bgpd does this on zebra's word too, and only then do aggregates take on a changed path. */
static void recount_aggregates(struct bgp_dest *dest)
{
	struct bgp_table *table = bgp_dest_table(dest);
	struct bgp_path_info *path;

	for_each_path (path, dest)
		bgp_aggregate_increment(table->bgp, bgp_dest_get_prefix(dest), path, table->afi,
					table->safi);
}

/* Returns whether zebra has this very route already. */
static bool name_set(struct weft_prefix_state *state, struct zapi_route *route)
{
	struct weft_set *set = state->route.set;
	uint64_t digest = digest_of(route, &state->tenancy);
	bool was_pending = CHECK_FLAG(state->dest->flags, BGP_NODE_FIB_INSTALL_PENDING);

	if (state->installed == set && release_advertisement(state->dest) &&
	    state->installed_digest == digest) {
		if (was_pending)
			recount_aggregates(state->dest);
		return true;
	}

	weft_set_publish(set, state->tenancy.place.table ?: table_of(route->vrf_id),
			 &route->prefix);
	zapi_route_set_nhg_id(route, &set->id);
	state->installed_digest = digest;
	weft_prefix_set_installed(state, set);
	return false;
}

static void give_to_tenant(struct weft_prefix_state *state, struct zapi_route *route)
{
	if (state->tenancy.place.table)
		weft_table_put_remote(&state->in_tenant, state->tenancy.place, state->dest, route);
	else
		weft_table_drop_remote(&state->in_tenant);

	if (state->tenancy.closed) {
		UNSET_FLAG(route->message, ZAPI_MESSAGE_NHG);
		route->nhgid = 0;
		memset(&route->nexthops[0], 0, sizeof(route->nexthops[0]));
		zapi_route_set_blackhole(route, BLACKHOLE_NULL);
	}
}

int weft_route_add(struct bgp_dest *dest, struct zapi_route *route,
		   struct bgp_path_info *const paths[])
{
	struct weft_prefix_state *state;

	weft_route_catch_up(dest);
	state = weft_prefix_state_of(dest);
	if (state && state->active && state->route.set && weft_zebra_is_ready()) {
		if (name_set(state, route))
			return 1;
		give_to_tenant(state, route);
	} else if (state) {
		if (state->active)
			weft_route_put_weights(dest, route, paths);
		give_to_tenant(state, route);
		state->installed_digest = digest_of(route, &state->tenancy);
		weft_prefix_set_installed(state, NULL);
	}
	route_writes++;
	return 0;
}

int weft_route_delete(struct bgp_dest *dest)
{
	struct weft_prefix_state *state = weft_prefix_state_of(dest);

	if (state) {
		weft_table_drop_remote(&state->in_tenant);
		state->installed_digest = 0;
		weft_prefix_set_installed(state, NULL);
	}
	route_writes++;
	return 0;
}

uint64_t weft_route_writes(void)
{
	return route_writes;
}
