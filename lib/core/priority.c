// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "core/flow_board.h"
#include "core/priority.h"

/* One direction of one leaf, as the flows of one priority see it. */
struct end {
	size_t flows;
	double line_rates; /* of those flows together */
	struct weft_planes open;
	bool has_lower;

	uint32_t most_planes, planes, per_link;
};

struct level {
	struct weft_lanes lanes; /* with loads of our own */
	uint8_t *claims;	 /* for each lane: the highest priority on it */
	struct end *ends;
	struct weft_large_flow *flows; /* copies */
	size_t count;
	struct weft_large_flow **order; /* room to sort them */
	struct bundles bundles;
	bool packs;
};

static const struct weft_planes no_planes;

static bool is_empty(const struct weft_planes *planes)
{
	return !memcmp(planes, &no_planes, sizeof(no_planes));
}

static struct end *end_of(const struct level *level, const struct weft_large_flow *flow, int end)
{
	return &level->ends[2 * (end == WEFT_UP ? flow->source : flow->destination) + end];
}

static uint8_t *claim_on(const struct level *level, const struct weft_large_flow *flow, int end,
			 uint32_t plane)
{
	return &level->claims[flow_lane(&level->lanes, flow, end, plane) - level->lanes.all];
}

static uint8_t claim_against(const struct level *level, const struct weft_large_flow *flow,
			     uint32_t plane)
{
	return MAX(*claim_on(level, flow, WEFT_UP, plane),
		   *claim_on(level, flow, WEFT_DOWN, plane));
}

/* Leaves it the planes that nobody claims, or else those with the lowest claim. */
static void keep_off_claims(const struct level *level, struct weft_large_flow *flow)
{
	struct weft_planes left = { 0 };
	uint8_t lowest = UINT8_MAX;

	for (uint32_t plane = 0; plane < level->lanes.planes; plane++) {
		uint8_t claim = claim_against(level, flow, plane);

		if (claim > lowest || !weft_flow_may_use(&level->lanes, flow, plane))
			continue;
		if (claim < lowest)
			left = no_planes;
		lowest = claim;
		weft_planes_add(&left, plane);
	}
	flow->allowed = left;
}

static void size_end(const struct level *level, struct end *end)
{
	size_t at = end - level->ends;
	double capacity = 0, links;
	uint32_t open = 0;

	for (uint32_t plane = 0; plane < level->lanes.planes; plane++)
		if (weft_planes_have(&end->open, plane)) {
			capacity += weft_lane(&level->lanes, at / 2, at % 2, plane)->capacity;
			open++;
		}
	end->most_planes = WEFT_MAX_PLANES;
	end->planes = end->per_link = 1;
	/* Nothing is known of the links to an unknown destination. */
	if (!open || at / 2 == level->lanes.leaves)
		return;
	links = fmin(fmax(ceil(end->line_rates * open / capacity - 1e-6), 1), UINT32_MAX);
	end->most_planes = open - (end->has_lower && open > 1);
	end->per_link = (uint32_t)ceil(links / end->most_planes);
	end->planes = (uint32_t)ceil(links / end->per_link);
}

/* The planes that have most of the flows come first, so that few move and the choice lasts. */
static void rank_planes(const struct level *level, uint32_t *ranking)
{
	size_t flows[WEFT_MAX_PLANES] = { 0 };

	for (size_t i = 0; i < level->count; i++)
		flows[level->flows[i].plane]++;
	for (uint32_t plane = 0; plane < level->lanes.planes; plane++) {
		uint32_t at = plane;

		for (; at && flows[ranking[at - 1]] < flows[plane]; at--)
			ranking[at] = ranking[at - 1];
		ranking[at] = plane;
	}
}

static void give_share(const struct level *level, struct weft_large_flow *flow,
		       const uint32_t *ranking)
{
	const struct end *up = end_of(level, flow, WEFT_UP), *down = end_of(level, flow, WEFT_DOWN);
	uint32_t left = MIN(MAX(up->planes, down->planes), MIN(up->most_planes, down->most_planes));
	struct weft_planes chosen = { 0 };

	flow->demand /= MAX(up->per_link, down->per_link);
	if (!level->packs || (!up->has_lower && !down->has_lower))
		return;
	for (uint32_t i = 0; i < level->lanes.planes && left; i++)
		if (weft_planes_have(&flow->allowed, ranking[i])) {
			weft_planes_add(&chosen, ranking[i]);
			left--;
		}
	flow->allowed = chosen;
}

static int by_nic(const void *left, const void *right, void *end)
{
	uint64_t a = (*(struct weft_large_flow *const *)left)->nics[*(int *)end];
	uint64_t b = (*(struct weft_large_flow *const *)right)->nics[*(int *)end];

	return (a > b) - (a < b);
}

/* The flows of one NIC want a link between them. */
static void share_nics(struct level *level)
{
	struct weft_large_flow **order = level->order;

	for (size_t i = 0; i < level->count; i++)
		order[i] = &level->flows[i];
	for (int end = WEFT_UP; end <= WEFT_DOWN; end++) {
		qsort_r(order, level->count, sizeof(*order), by_nic, &end);
		for (size_t first = 0, next = 0; first < level->count; first = next) {
			while (next < level->count && !by_nic(&order[first], &order[next], &end))
				next++;
			for (size_t i = first; i < next && order[i]->nics[end]; i++)
				order[i]->demand =
					fmin(order[i]->demand,
					     order[i]->max_rate / (double)(next - first));
		}
	}
}

static void share_out(struct level *level)
{
	struct weft_large_flow *flow, *last = level->flows + level->count;
	uint32_t ranking[WEFT_MAX_PLANES];

	share_nics(level);
	for (flow = level->flows; flow < last; flow++)
		for (int side = WEFT_UP; side <= WEFT_DOWN; side++) {
			struct end *end = end_of(level, flow, side);

			end->flows++;
			end->line_rates += flow->demand;
			for (size_t word = 0; word < WEFT_MAX_PLANES / 64; word++)
				end->open.words[word] |= flow->allowed.words[word];
		}
	level->packs = false;
	for (size_t i = 0; i < 2 * ((size_t)level->lanes.leaves + 1); i++) {
		struct end *end = &level->ends[i];

		size_end(level, end);
		/* While every end has under half, a lower flow finds a plane that is free at both.
		 */
		level->packs |= end->has_lower && 2 * end->flows > end->most_planes;
	}
	rank_planes(level, ranking);
	for (flow = level->flows; flow < last; flow++)
		give_share(level, flow, ranking);
}

static bool must_leave(const struct level *level, const struct weft_large_flow *flow)
{
	return !is_empty(&flow->allowed) && !weft_planes_have(&flow->allowed, flow->plane) &&
	       (flow->priority || claim_against(level, flow, flow->plane));
}

static void add_load(struct level *level, const struct weft_large_flow *flow)
{
	for (int end = WEFT_UP; end <= WEFT_DOWN; end++)
		flow_lane(&level->lanes, flow, end, flow->plane)->load += flow->demand;
}

static uint32_t emptiest_plane(const struct level *level, const struct weft_large_flow *flow)
{
	uint32_t best = flow->plane;
	double least = INFINITY;

	for (uint32_t plane = 0; plane < level->lanes.planes; plane++) {
		const struct weft_lane *up = flow_lane(&level->lanes, flow, WEFT_UP, plane);
		const struct weft_lane *down = flow_lane(&level->lanes, flow, WEFT_DOWN, plane);
		double fill = weft_planes_have(&flow->allowed, plane)
				      ? up->load / up->capacity + down->load / down->capacity
				      : INFINITY;

		if (fill < least) {
			least = fill;
			best = plane;
		}
	}
	return best;
}

static void clear_loads(struct level *level)
{
	for (size_t i = 0; i < weft_lane_count(&level->lanes); i++)
		level->lanes.all[i].load = 0;
}

/* Puts each flow on a plane that it may still use. Those of a bundle that move go together. */
static void settle(struct level *level)
{
	const struct bundle *bundle;
	struct weft_large_flow *flow;

	clear_loads(level);
	for (size_t i = 0; i < level->count; i++)
		if (!must_leave(level, &level->flows[i]))
			add_load(level, &level->flows[i]);
	for (bundle = level->bundles.all; bundle < level->bundles.end; bundle++) {
		const struct weft_large_flow *moved = NULL;

		for_each_member (flow, bundle) {
			if (!must_leave(level, flow))
				continue;
			flow->plane = moved && weft_planes_have(&flow->allowed, moved->plane)
					      ? moved->plane
					      : emptiest_plane(level, flow);
			add_load(level, flow);
			moved = flow;
		}
	}
	clear_loads(level);
}

static void copy_in(struct level *level, const struct weft_large_flow *flows, size_t count,
		    uint32_t priority)
{
	level->count = 0;
	memset(level->ends, 0, 2 * ((size_t)level->lanes.leaves + 1) * sizeof(*level->ends));
	for (const struct weft_large_flow *flow = flows; flow < flows + count; flow++) {
		struct weft_large_flow *copy = &level->flows[level->count];

		for (int end = WEFT_UP; end <= WEFT_DOWN; end++)
			end_of(level, flow, end)->has_lower |= flow->priority < priority;
		if (flow->priority != priority)
			continue;
		*copy = *flow;
		copy->history = (struct weft_flow_history){ 0 };
		copy->demand = copy->max_rate;
		keep_off_claims(level, copy);
		level->count++;
	}
}

static void copy_out(struct level *level, struct weft_large_flow *flows, size_t count,
		     uint32_t priority)
{
	const struct weft_large_flow *copy = level->flows;

	for (struct weft_large_flow *flow = flows; flow < flows + count; flow++) {
		uint32_t plane;

		if (flow->priority != priority)
			continue;
		plane = priority ? copy->planned : copy->plane;
		flow->displaced = plane != flow->plane;
		flow->plane = plane;
		flow->allowed = priority ? no_planes : copy->allowed;
		for (int end = WEFT_UP;
		     end <= (flow->destination < level->lanes.leaves ? WEFT_DOWN : WEFT_UP); end++)
			*claim_on(level, flow, end, plane) =
				MAX(*claim_on(level, flow, end, plane), priority);
		copy++;
	}
}

static bool place_level(struct level *level, struct weft_large_flow *flows, size_t count,
			uint32_t priority)
{
	bool allocated;

	copy_in(level, flows, count, priority);
	allocated = weft_bundles_init(&level->bundles, level->flows, level->count);
	if (allocated && priority)
		share_out(level);
	if (allocated)
		settle(level);
	weft_bundles_free(&level->bundles);
	if (!allocated || (priority && !weft_plan_flows(&level->lanes, level->flows, level->count)))
		return false;
	copy_out(level, flows, count, priority);
	return true;
}

bool weft_give_priority(const struct weft_lanes *lanes, struct weft_large_flow *flows, size_t count)
{
	struct level level = { .lanes = *lanes };
	size_t lane_count = weft_lane_count(lanes);
	uint32_t priorities = 0;
	bool allocated;

	for (size_t i = 0; i < count; i++)
		priorities |= 1U << flows[i].priority;
	if (priorities <= 1)
		return true;
	level.lanes.all = calloc(lane_count + 1, sizeof(*lanes->all));
	level.claims = calloc(lane_count + 1, sizeof(*level.claims));
	level.ends = calloc(2 * ((size_t)lanes->leaves + 1), sizeof(*level.ends));
	level.flows = calloc(count + 1, sizeof(*flows));
	level.order = calloc(count + 1, sizeof(*level.order));
	allocated = level.lanes.all && level.order && level.claims && level.ends && level.flows;
	if (allocated)
		memcpy(level.lanes.all, lanes->all, lane_count * sizeof(*lanes->all));
	for (uint32_t priority = WEFT_MAX_PRIORITY + 1; allocated && priority--;)
		if (priorities >> priority & 1)
			allocated = place_level(&level, flows, count, priority);
	free(level.lanes.all);
	free(level.claims);
	free(level.ends);
	free(level.flows);
	free(level.order);
	return allocated;
}
