// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/rib/routes.h"
#include "bgpd-plugin/base/schedule.h"
#include "bgpd-plugin/config/debug.h"
#include "bgpd-plugin/paths/aggregates.h"
#include "bgpd-plugin/rib/pathlists.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/static/parallel.h"
#include "bgpd-plugin/static/pins.h"

/*
 * Recent kernels walk every IPv6 route whenever a group that has one changes. Past this product of
 * path sets and nodes in the IPv6 table, moving the routes to new sets is quicker.
 */
#define MAX_IPV6_VISITS 4000000

DEFINE_MTYPE_STATIC(WEFT, WEFT_PREFIX, "Weft prefix");

static int state_compare(const struct weft_prefix_state *a, const struct weft_prefix_state *b)
{
	return numcmp(a->dest, b->dest);
}

static uint32_t state_hash(const struct weft_prefix_state *state)
{
	return weft_hash_step(0, (uintptr_t)state->dest);
}

DECLARE_HASH(weft_prefixes, struct weft_prefix_state, item, state_compare, state_hash);

static struct weft_prefixes_head prefixes;

struct weft_prefix_state *weft_prefix_state_of(const struct bgp_dest *dest)
{
	return weft_prefixes_find(&prefixes,
				  &(struct weft_prefix_state){ .dest = (struct bgp_dest *)dest });
}

const struct weft_prefix_state *weft_prefix_state_after(const struct weft_prefix_state *state)
{
	return state ? weft_prefixes_const_next(&prefixes, state)
		     : weft_prefixes_const_first(&prefixes);
}

static struct weft_prefix_state *state_new(struct bgp_dest *dest)
{
	struct weft_prefix_state *state = XCALLOC(MTYPE_WEFT_PREFIX, sizeof(*state));

	state->dest = bgp_dest_lock_node(dest);
	weft_prefixes_add(&prefixes, state);
	return state;
}

void weft_prefix_set_installed(struct weft_prefix_state *state, struct weft_set *set)
{
	if (set)
		weft_set_hold(set);
	if (state->installed)
		weft_set_release(&weft_sets, state->installed);
	state->installed = set;

	if (!state->tracked && !state->installed && !state->in_tenant) {
		weft_prefixes_del(&prefixes, state);
		bgp_dest_unlock_node(state->dest);
		XFREE(MTYPE_WEFT_PREFIX, state);
	}
}

/* Returns whether it has another pathlist or set than before. */
static bool place(struct weft_prefix_state *state, const struct weft_paths *wanted)
{
	const struct weft_route before = state->route;
	bool differed = wanted && before.wanted && before.wanted->paths.origin == wanted->origin &&
			weft_router_of_origin(wanted->origin) &&
			!weft_pathlist_follows(before.wanted);

	weft_sets_route(&state->route, wanted);
	if (state->route.wanted == before.wanted && state->route.set == before.set)
		return false;
	if (differed && state->route.wanted && state->route.wanted->route_count == 1)
		weft_pathlist_assume_differs(state->route.wanted);
	weft_aggregates_outdate();
	weft_refresh_origins();
	return true;
}

/* What zebra has is remembered until that route is replaced or withdrawn. */
static void give_up(struct weft_prefix_state *state, bool in_zebra)
{
	place(state, NULL);
	weft_pins_free(&state->pins);
	state->tracked = state->active = false;
	weft_announce_cancel(&state->announcement);
	state->tenancy = (struct weft_tenancy){ 0 };
	if (!in_zebra)
		weft_table_drop_remote(&state->in_tenant);
	weft_prefix_set_installed(state, in_zebra ? state->installed : NULL);
}

static bool has_table_map(const struct bgp_table *table)
{
	return table->bgp->table_map[table->afi][table->safi].name;
}

/* The paths whose dead members the prefix is to keep, so that it stays in its set, or NULL. */
static const struct weft_paths *paths_to_keep(const struct weft_prefix_state *state)
{
	const struct bgp_table *table = bgp_dest_table(state->dest);

	if (!state->route.set ||
	    (table->afi == AFI_IP6 && weft_sets.count * bgp_table_count(table) > MAX_IPV6_VISITS))
		return NULL;
	return state->route.set->paths;
}

static bool take_snapshot(struct weft_prefix_state *state, struct bgp_path_info *best)
{
	struct bgp_dest *dest = state->dest;
	struct weft_path_snapshot *snapshot =
		weft_path_snapshot_take(dest, best, paths_to_keep(state));
	struct weft_tenancy tenancy = weft_tenancy_of(dest, best);
	bool changed;

	state->tenancy = tenancy;
	state->table_mapped = has_table_map(bgp_dest_table(dest));
	state->bestpath_bandwidth = bgp_dest_table(dest)->bgp->lb_handling;
	weft_pins_add(snapshot, dest, tenancy.place.table, &state->pins);
	weft_parallel_add(snapshot);
	changed = place(state, &snapshot->paths);
	DEBUGD(&weft_debug_routes, "weft: %pBD has %zu paths and %zu classes, in path set %u", dest,
	       snapshot->paths.member_count, snapshot->paths.class_count,
	       state->route.set ? state->route.set->id : 0);
	return changed;
}

static bool is_same_tenancy(const struct weft_tenancy *a, const struct weft_tenancy *b)
{
	return a->closed == b->closed && !memcmp(&a->place, &b->place, sizeof(a->place));
}

bool weft_route_decide(struct bgp *bgp, struct bgp_dest *dest, struct bgp_path_info *best)
{
	const struct weft_config *config =
		best ? weft_config_of(weft_owning_instance(bgp, best)) : NULL;
	struct weft_prefix_state *state = weft_prefix_state_of(dest);
	const struct weft_tenancy tenancy = state ? state->tenancy : (struct weft_tenancy){ 0 };
	bool was_active = state && state->active, changed;

	if (!config || config->mode == WEFT_MODE_OFF) {
		/* bgpd sends no withdrawal for an instance that zebra does not know. */
		if (state)
			give_up(state, IS_BGP_INST_KNOWN_TO_ZEBRA(bgp));
		return was_active || weft_tenancy_applies(&tenancy);
	}

	state = state ?: state_new(dest);
	state->tracked = true;
	state->active = weft_config_is_active(config);
	/* A coloured session may get a path other than the best, which bgpd does not watch. */
	changed = take_snapshot(state, best) || weft_config_has_colors(config);
	/* The last colour has gone, and must come off the wire. */
	changed |= state->colored;
	state->colored = weft_config_has_colors(config);
	return state->active != was_active || (state->active && changed) ||
	       !is_same_tenancy(&tenancy, &state->tenancy);
}

static void pass_on(struct bgp_dest *dest, bool to_zebra, bool to_neighbors)
{
	struct bgp_table *table = bgp_dest_table(dest);
	struct bgp_path_info *best = weft_best_path(dest);

	/* One that has lost its best path is passed on once another is chosen. */
	if (!best || BGP_PATH_HOLDDOWN(best))
		return;
	if (to_zebra && best->type == ZEBRA_ROUTE_BGP && !bgp_option_check(BGP_OPT_NO_FIB) &&
	    (best->sub_type == BGP_ROUTE_NORMAL || best->sub_type == BGP_ROUTE_IMPORTED))
		bgp_zebra_route_install(dest, best, table->bgp, true, NULL, false);
	if (to_neighbors)
		group_announce_route(table->bgp, table->afi, table->safi, dest, best);
}

void weft_route_refresh(struct bgp_dest *dest)
{
	struct bgp_path_info *best = weft_best_path(dest);

	if (best && !CHECK_FLAG(dest->flags, BGP_NODE_PROCESS_SCHEDULED | BGP_NODE_SELECT_DEFER) &&
	    weft_route_decide(bgp_dest_table(dest)->bgp, dest, best))
		pass_on(dest, true, true);
}

/* A contributor that is down is about to be withdrawn. */
static struct weft_bandwidth contribution_of(const struct bgp_dest *dest)
{
	const struct weft_prefix_state *state = weft_prefix_state_of(dest);
	struct weft_advertised advertised = { 0 };

	if (state && state->route.wanted)
		advertised = weft_pathlist_advertised(state->route.wanted, WEFT_DEFAULT_CLASS);
	return advertised.down ? (struct weft_bandwidth){ 0 } : advertised.link_bandwidth;
}

void weft_routes_review_aggregates(void)
{
	weft_aggregates_review(contribution_of, weft_route_refresh);
}

void weft_route_catch_up(struct bgp_dest *dest)
{
	const struct weft_prefix_state *state = weft_prefix_state_of(dest);
	const struct bgp_table *table = bgp_dest_table(dest);
	struct bgp_path_info *best;

	/* Nothing says when a table-map has been edited. */
	if (!state || (!state->table_mapped && !has_table_map(table) &&
		       state->bestpath_bandwidth == table->bgp->lb_handling))
		return;
	best = weft_best_path(dest);
	if (best && weft_route_decide(table->bgp, dest, best))
		pass_on(dest, false, true);
}

void weft_route_pass_on(struct weft_route *route, bool to_zebra, enum weft_urgency to_neighbors)
{
	struct weft_prefix_state *state = container_of(route, struct weft_prefix_state, route);

	if (state->active)
		weft_announce_later(&state->announcement, to_neighbors);
	if (to_zebra && (state->active || weft_tenancy_applies(&state->tenancy)))
		pass_on(state->dest, true, false);
}

void weft_route_refresh_later(struct weft_route *route)
{
	container_of(route, struct weft_prefix_state, route)->outdated = true;
	weft_route_pass_on(route, false, WEFT_ANNOUNCE_SOON);
}

static void announce(struct weft_announcement *announcement)
{
	struct weft_prefix_state *state =
		container_of(announcement, struct weft_prefix_state, announcement);
	struct bgp_dest *dest = state->dest;

	weft_announce_cancel(announcement);
	if (state->outdated) {
		state->outdated = false;
		weft_route_refresh(dest);
	}
	pass_on(dest, false, true);
}

static void on_route_moved(struct weft_route *route)
{
	weft_route_pass_on(route, true, WEFT_ANNOUNCE_NOT);
	weft_refresh_origins();
}

static void install_again(struct bgp_dest *dest)
{
	struct weft_prefix_state *state = weft_prefix_state_of(dest);

	state->installed_digest = 0;
	weft_route_pass_on(&state->route, true, WEFT_ANNOUNCE_NOT);
}

size_t weft_routes_count(const struct bgp *bgp)
{
	const struct weft_prefix_state *state;
	size_t count = 0;

	frr_each (weft_prefixes_const, &prefixes, state)
		count += state->tracked && bgp_dest_table(state->dest)->bgp == bgp;
	return count;
}

void weft_routes_replay(void)
{
	struct weft_prefix_state *state;

	weft_sets_unpublish();
	frr_each_safe (weft_prefixes, &prefixes, state) {
		weft_route_pass_on(&state->route, true, WEFT_ANNOUNCE_NOT);
		weft_prefix_set_installed(state, NULL);
	}
}

void weft_routes_forget(const struct bgp *bgp)
{
	struct weft_prefix_state *state;

	frr_each_safe (weft_prefixes, &prefixes, state)
		if (bgp_dest_table(state->dest)->bgp == bgp)
			give_up(state, false);
}

void weft_routes_start(void)
{
	weft_sets_start(on_route_moved);
	weft_announce_start(announce);
	weft_tables_start(install_again);
}
