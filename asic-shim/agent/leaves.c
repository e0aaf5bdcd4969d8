// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/rtnetlink.h>

#include "asic-shim/advice/advice.h"
#include "asic-shim/agent/addresses.h"
#include "asic-shim/agent/leaves.h"
#include "asic-shim/fib/identity.h"
#include "asic-shim/fib/routes.h"
#include "asic-shim/fib/rules.h"
#include "asic-shim/fib/sets.h"
#include "asic-shim/linux/neighbors.h"
#include "core/community.h"
#include "core/paths.h"
#include "core/random.h"
#include "daemon/index.h"

struct leaf {
	uint64_t origin;
	const struct set *busiest;
	double traffic_bytes;
};

static struct index leaves = { .compare = index_compare_u64 };

static void gather(const struct set *set)
{
	double traffic_bytes = 0;
	struct leaf *leaf;

	if (!set->routes)
		return;
	for (size_t i = 0; i < set->group_count; i++) {
		const struct group *table = group_table(set->groups[i]);

		traffic_bytes += table ? table->traffic_bytes : 0;
	}
	leaf = index_find_or_add(&leaves, &set->wanted->origin, struct leaf);
	if (!leaf->busiest || traffic_bytes > leaf->traffic_bytes ||
	    (traffic_bytes == leaf->traffic_bytes && set->routes > leaf->busiest->routes)) {
		leaf->busiest = set;
		leaf->traffic_bytes = traffic_bytes;
	}
}

static void describe_paths(const struct group *group, double total_weight, struct report *report,
			   Weft__ColorPaths *out)
{
	double total_bytes = 0;

	for (size_t i = 0; i < group->count; i++)
		total_bytes += group->members[i].recent_bytes;
	out->paths = report_alloc(report, group->count, sizeof(*out->paths));
	for (size_t i = 0; i < group->count; i++) {
		const struct weft_group_member *member = &group->members[i];
		Weft__PathShare *path;

		if (!member->live_weight)
			continue;
		path = report_new(report, Weft__PathShare, WEFT__PATH_SHARE__INIT);
		path->ifindex = member->nexthop.ifindex;
		path->wanted_share = (double)member->live_weight / total_weight;
		path->measured_share = total_bytes >= 1 ? member->recent_bytes / total_bytes : 0;
		out->paths[out->n_paths++] = path;
	}
}

/* NULL if no live next hop is resolved. */
static Weft__ProbeHop *draw_probe_hop(const struct group *group, struct report *report)
{
	static struct weft_random chance;
	Weft__ProbeHop *hop = NULL;
	uint32_t seen = 0;

	for (size_t i = 0; i < group->count; i++) {
		const struct weft_group_member *member = &group->members[i];
		const uint8_t *mac = member->live_weight ? neighbors_mac(&member->nexthop) : NULL;

		if (!mac || weft_random_below(&chance, ++seen))
			continue;
		hop = hop ?: report_new(report, Weft__ProbeHop, WEFT__PROBE_HOP__INIT);
		hop->ifindex = member->nexthop.ifindex;
		hop->mac = (ProtobufCBinaryData){ ETH_ALEN, (uint8_t *)mac };
	}
	return hop;
}

static void describe_colors(const struct set *set, const struct set *to_reflector,
			    struct report *report, Weft__LeafState *state)
{
	const struct weft_offer *offer = advice_for_set(set->id);
	double shared_weight = 0;

	for (size_t i = 0; i < set->group_count; i++)
		if (identity_class_is_shared(set->groups[i]->class_id))
			shared_weight += set_class_weight(set, set->groups[i]->class_id);

	state->colors = report_alloc(report, set->group_count, sizeof(*state->colors));
	for (size_t i = 0; i < set->group_count; i++) {
		uint32_t class_id = set->groups[i]->class_id;
		const Weft__Color *color = identity_color_of_class(class_id);
		double weight = set_class_weight(set, class_id);
		Weft__ColorPaths *out;

		if ((!color && class_id != WEFT_DEFAULT_CLASS) || weight == 0)
			continue;
		out = report_new(report, Weft__ColorPaths, WEFT__COLOR_PATHS__INIT);
		out->color = color ? color->number : 0;
		out->capacity_share = color && !color->exclusive ? weight / shared_weight : 0;
		out->offered_share = offer ? weft_offer_share(offer, class_id) : 0;
		out->reaches_reflector = set_class_weight(to_reflector, class_id) > 0;
		if (out->reaches_reflector && !backend->set_probes)
			out->probe_hop =
				draw_probe_hop(set_serving_group(to_reflector, class_id), report);
		if (state->active)
			describe_paths(set->groups[i], weight, report, out);
		state->colors[state->n_colors++] = out;
	}
}

static Weft__LeafState *describe(const struct leaf *leaf, struct report *report)
{
	Weft__LeafState *state = report_new(report, Weft__LeafState, WEFT__LEAF_STATE__INIT);
	const struct weft_address *reflector = addresses_reflector(leaf->origin);
	const Weft__Offer *offer = advice_for_origin(leaf->origin);

	state->origin = leaf->origin;
	state->router_id = weft_router_of_origin(leaf->origin);
	if (weft_origin_kind(leaf->origin) == WEFT_ORIGIN_ONE_AS)
		state->asn = (uint32_t)leaf->origin;
	state->active = leaf->traffic_bytes > 0;
	if (reflector)
		state->reflector = weft_address_message(reflector);
	if (offer)
		state->offer_reason = offer->reason;
	describe_colors(leaf->busiest,
			reflector ? sets_find(routes_path_set_to(RT_TABLE_MAIN, reflector)) : NULL,
			report, state);
	return state;
}

void leaves_report(struct report *report, Weft__Snapshot *snapshot)
{
	/* The first queue pairs to an idle leaf need an offer too. */
	bool idle_too = rules_have_automatic();
	struct leaf *leaf;

	sets_each(gather);
	snapshot->leaves = report_alloc(report, ADVICE_MAX_LEAVES, sizeof(*snapshot->leaves));
	index_each (&leaves, leaf)
		if (leaf->traffic_bytes > 0 && snapshot->n_leaves < ADVICE_MAX_LEAVES)
			snapshot->leaves[snapshot->n_leaves++] = describe(leaf, report);
	index_each (&leaves, leaf) {
		if (idle_too && leaf->traffic_bytes == 0 && snapshot->n_leaves < ADVICE_MAX_LEAVES)
			snapshot->leaves[snapshot->n_leaves++] = describe(leaf, report);
		index_delete(&leaves, leaf);
	}
}
