// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/routes.h"
#include "bgpd-plugin/debug.h"
#include "bgpd-plugin/sets.h"
#include "bgpd-plugin/survey.h"
#include "core/flow.h"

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

	if (!state->surveyed && !state->installed) {
		weft_prefixes_del(&prefixes, state);
		bgp_dest_unlock_node(state->dest);
		XFREE(MTYPE_WEFT_PREFIX, state);
	}
}

/* The set that zebra's route names is kept until that route is replaced or withdrawn. */
static void give_up(struct weft_prefix_state *state, bool keep_installed)
{
	weft_sets_route(&state->route, NULL);
	state->surveyed = state->active = false;
	weft_prefix_set_installed(state, keep_installed ? state->installed : NULL);
}

static void place(struct weft_prefix_state *state, const struct weft_survey *survey)
{
	static const uint32_t classes[] = { WEFT_DEFAULT_CLASS };
	struct weft_member members[WEFT_SURVEY_MAX];
	uint64_t weights[WEFT_SURVEY_MAX];
	const struct weft_paths wanted = {
		.vrf_id = bgp_dest_table(state->dest)->bgp->vrf_id,
		.origin = survey->origin,
		.member_count = survey->count,
		.members = members,
		.class_count = array_size(classes),
		.classes = classes,
		.weights = weights,
	};

	for (size_t i = 0; i < survey->count; i++) {
		members[i] = survey->entries[i].hop.member;
		weights[i] = survey->capacity[i].weight;
	}
	weft_sets_route(&state->route, survey->unshared_because ? NULL : &wanted);

	state->unshared_digest = 0;
	for (size_t i = 0; i < survey->count && !state->route.set; i++)
		state->unshared_digest = weft_hash_step(state->unshared_digest + 1, weights[i]);
}

static uint32_t set_id(const struct weft_prefix_state *state)
{
	return state->route.set ? state->route.set->id : 0;
}

/* Returns whether zebra or our neighbours need to hear of the result. */
static bool decide(struct bgp *bgp, struct bgp_dest *dest, struct bgp_path_info *best)
{
	const struct weft_config *config = best ? weft_config_for_path(bgp, best) : NULL;
	struct weft_prefix_state *state = weft_prefix_state_of(dest), before;
	struct weft_survey survey;
	uint32_t old_set_id;

	if (!config || config->mode == WEFT_MODE_OFF) {
		bool was_active = state && state->active;

		/* bgpd sends no withdrawal for an instance that zebra does not know. */
		if (state)
			give_up(state, IS_BGP_INST_KNOWN_TO_ZEBRA(bgp));
		return was_active;
	}

	state = state ?: state_new(dest);
	before = *state;
	old_set_id = set_id(state);

	weft_survey_take(&survey, config, dest, best);
	place(state, &survey);
	state->offered = survey.offered;
	state->surveyed = true;
	state->active = weft_config_is_active(config);
	DEBUGD(&weft_debug_routes, "weft: %pBD has %zu paths in set %u, and offers %s", dest,
	       survey.count, set_id(state), weft_bandwidth_format(state->offered).text);

	if (!state->active || !before.active)
		return state->active != before.active;
	return set_id(state) != old_set_id || state->unshared_digest != before.unshared_digest ||
	       state->offered.present != before.offered.present ||
	       state->offered.bytes_per_s != before.offered.bytes_per_s;
}

int weft_route_selected(struct bgp *bgp, afi_t afi, safi_t safi, struct bgp_dest *dest,
			struct bgp_path_info *best)
{
	/* This flag makes bgpd install and announce a prefix whose best path is the same. */
	if (safi == SAFI_UNICAST && decide(bgp, dest, best) && best)
		SET_FLAG(best->flags, BGP_PATH_LINK_BW_CHG);
	return 0;
}

static void install(struct bgp_dest *dest, struct bgp_path_info *best)
{
	if (best && best->type == ZEBRA_ROUTE_BGP && !bgp_option_check(BGP_OPT_NO_FIB) &&
	    (best->sub_type == BGP_ROUTE_NORMAL || best->sub_type == BGP_ROUTE_IMPORTED))
		bgp_zebra_route_install(dest, best, bgp_dest_table(dest)->bgp, true, NULL, false);
}

void weft_route_refresh(struct bgp_dest *dest)
{
	struct bgp_table *table = bgp_dest_table(dest);
	struct bgp_path_info *best = weft_best_path(dest);

	/* One that waits for path selection is out of order now, and comes to the hook soon. */
	if (!best || CHECK_FLAG(dest->flags, BGP_NODE_PROCESS_SCHEDULED | BGP_NODE_SELECT_DEFER) ||
	    !decide(table->bgp, dest, best))
		return;
	install(dest, best);
	group_announce_route(table->bgp, table->afi, table->safi, dest, best);
}

static void on_route_moved(struct weft_route *route)
{
	struct weft_prefix_state *state = container_of(route, struct weft_prefix_state, route);

	if (state->active)
		install(state->dest, weft_best_path(state->dest));
}

struct weft_route_counts weft_routes_count(const struct bgp *bgp)
{
	struct weft_route_counts counts = { 0 };
	const struct weft_prefix_state *state;

	frr_each (weft_prefixes_const, &prefixes, state) {
		if (bgp_dest_table(state->dest)->bgp != bgp)
			continue;
		counts.surveyed += state->surveyed;
		counts.without_room += state->route.wanted && !state->route.set;
	}
	return counts;
}

void weft_routes_replay(void)
{
	struct weft_prefix_state *state;

	weft_sets_unpublish();
	frr_each_safe (weft_prefixes, &prefixes, state) {
		if (state->active)
			install(state->dest, weft_best_path(state->dest));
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
}
