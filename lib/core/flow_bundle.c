// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "core/arrays.h"
#include "core/flow_board.h"

/* Gathering a bundle moves most of its flows, so a slight excess is no reason to. */
#define CLEARLY_OVERFULL 1.4

static int compare_bundles(const struct weft_large_flow *x, const struct weft_large_flow *y)
{
	return COMPARE(x->bundle, y->bundle)   ?:
	       COMPARE(x->source, y->source) ?: COMPARE(x->destination, y->destination);
}

static int by_bundle_then_plane(const void *a, const void *b)
{
	const struct weft_large_flow *x = *(void *const *)a, *y = *(void *const *)b;

	return compare_bundles(x, y) ?: COMPARE(x->plane, y->plane) ?: COMPARE(x, y);
}

bool weft_bundles_init(struct bundles *bundles, struct weft_large_flow *flows, size_t count)
{
	struct weft_large_flow **members = calloc(count + 1, sizeof(*members));
	size_t alone = 0, last = count;

	bundles->members = members;
	bundles->all = bundles->end = calloc(count + 1, sizeof(*bundles->all));
	if (!members || !bundles->all)
		return false;
	for (size_t i = 0; i < count; i++)
		members[flows[i].bundle ? --last : alone++] = &flows[i];
	qsort(members + alone, count - alone, sizeof(*members), by_bundle_then_plane);
	for (size_t i = 0; i < count; i++) {
		if (i <= alone || compare_bundles(members[i - 1], members[i]))
			(bundles->end++)->members = &members[i];
		bundles->end[-1].count++;
	}
	return true;
}

void weft_bundles_free(struct bundles *bundles)
{
	free(bundles->all);
	free(bundles->members);
}

/* The aggregate starts on its first member's plane, and may go only where all members may. */
static struct aggregate aggregate_of(const struct bundle *bundle)
{
	struct aggregate result = { *bundle->members[0], *bundle };
	struct weft_large_flow *whole = &result.flow;

	for (size_t i = 1; i < bundle->count; i++) {
		const struct weft_large_flow *flow = bundle->members[i];

		whole->demand += flow->demand;
		whole->history.room += flow->history.room;
		for (size_t word = 0; word < WEFT_MAX_PLANES / 64; word++)
			whole->allowed.words[word] &= flow->allowed.words[word];
	}
	if (whole->history.paused)
		whole->allowed = (struct weft_planes){ 0 };
	return result;
}

/* Sets the plane on which the fewest have to move. False if there is none that all may use. */
static bool choose_common_plane(struct aggregate *aggregate, const struct weft_lanes *lanes)
{
	const struct bundle *bundle = &aggregate->bundle;
	size_t run = 0, longest = 0;

	for (size_t i = 0; i < bundle->count; i++) {
		uint32_t plane = bundle->members[i]->plane;
		bool open = weft_planes_have(&aggregate->flow.allowed, plane);

		run = bundle_enters_plane(bundle, i) ? 1 : run + 1;
		if (flow_crosses_exclusive(lanes, bundle->members[i], bundle->members[0]->plane))
			return false;
		if (open && run > longest) {
			longest = run;
			aggregate->flow.plane = plane;
		}
	}
	return longest;
}

/* Marks the first lane of each leaf and direction in which senders can overfill a lane together. */
static void find_collisions(const struct bundles *bundles, const struct weft_lanes *lanes,
			    double *peaks, bool *collides)
{
	for (const struct bundle *bundle = bundles->all; bundle < bundles->end; bundle++) {
		double demand = aggregate_of(bundle).flow.demand;

		for (size_t i = 0; i < bundle->count; i++)
			for (int end = WEFT_UP; bundle_enters_plane(bundle, i) && end <= WEFT_DOWN;
			     end++) {
				const struct weft_large_flow *flow = bundle->members[i];
				const struct weft_lane *lane =
					flow_lane(lanes, flow, end, flow->plane);
				size_t at = lane - lanes->all;

				peaks[at] += demand;
				collides[at - flow->plane] |=
					lane->load + peaks[at] > CLEARLY_OVERFULL * lane->capacity;
			}
	}
}

bool weft_bundles_gather(const struct bundles *bundles, const struct weft_lanes *lanes,
			 struct aggregate *aggregates, size_t *count)
{
	double *peaks = calloc(weft_lane_count(lanes) + 1, sizeof(*peaks));
	bool *collides = calloc(weft_lane_count(lanes) + 1, sizeof(*collides));
	bool allocated = peaks && collides;

	*count = 0;
	if (allocated)
		find_collisions(bundles, lanes, peaks, collides);
	for (const struct bundle *bundle = bundles->all; allocated && bundle < bundles->end;
	     bundle++) {
		struct aggregate whole = aggregate_of(bundle);
		bool needed = collides[flow_lane(lanes, &whole.flow, WEFT_UP, 0) - lanes->all] ||
			      collides[flow_lane(lanes, &whole.flow, WEFT_DOWN, 0) - lanes->all];

		if (!bundle_is_scattered(bundle) ||
		    (needed && choose_common_plane(&whole, lanes))) {
			aggregates[(*count)++] = whole;
			continue;
		}
		for (size_t i = 0; i < bundle->count; i++)
			aggregates[(*count)++] =
				aggregate_of(&(struct bundle){ bundle->members + i, 1 });
	}
	free(peaks);
	free(collides);
	return allocated;
}
