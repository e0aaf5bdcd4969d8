// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>

#include "core/tenant_plan.h"

/* A move must leave the tenant's fullest lane this much emptier, or noise would move it back. */
#define MARGIN 0.1
/* A tenant is handed back to its switch only if every colour would stay below this. */
#define RELEASE_FILL 0.8
/* It is not moved for the sake of a lane that it hardly uses. */
#define LEAST_PART 0.02
/* Given in place of a colour, it means the one that each demand has now. */
#define OWN_COLOR 0

struct fullest {
	bool usable;	/* there is a path for every demand, and none is exclusive */
	double fill;	/* of the fullest lane */
	uint32_t color; /* of that lane */
};

struct candidate {
	struct weft_tenant *tenant;
	double rate;
};

static double path_capacity(const struct weft_lanes *lanes, uint32_t leaf,
			    const struct weft_demand *demand, uint32_t color, uint32_t plane)
{
	if (lanes->colors[plane] != color)
		return 0;
	return fmin(weft_lane(lanes, leaf, WEFT_UP, plane)->capacity,
		    weft_lane(lanes, demand->destination, WEFT_DOWN, plane)->capacity);
}

static double color_capacity(const struct weft_lanes *lanes, uint32_t leaf,
			     const struct weft_demand *demand, uint32_t color)
{
	double sum = 0;

	for (uint32_t plane = 0; plane < lanes->planes; plane++)
		sum += path_capacity(lanes, leaf, demand, color, plane);
	return sum;
}

/* Adds the tenant's traffic, or with a sign of -1 takes it away. Returns the change in strain. */
static double spread(struct weft_lanes *lanes, const struct weft_tenant *tenant, uint32_t choice,
		     int sign)
{
	double strain = 0;

	for (size_t i = 0; i < tenant->demand_count; i++) {
		const struct weft_demand *demand = &tenant->demands[i];
		uint32_t color = choice == OWN_COLOR ? demand->color : choice;
		double total = color_capacity(lanes, tenant->leaf, demand, color);

		/* With no path, it is as badly off as on a lane without capacity. */
		if (!total)
			strain +=
				sign * weft_lane_strain(&(struct weft_lane){ 0 }, demand->rate, 1);
		for (uint32_t plane = 0; total && plane < lanes->planes; plane++) {
			double share = path_capacity(lanes, tenant->leaf, demand, color, plane);
			struct weft_lane *ends[] = {
				weft_lane(lanes, tenant->leaf, WEFT_UP, plane),
				weft_lane(lanes, demand->destination, WEFT_DOWN, plane),
			};

			for (int end = 0; share && end < 2; end++) {
				struct weft_lane *lane = ends[end];

				strain -= weft_lane_strain(lane, lane->load, WEFT_TENANT_FILL);
				lane->load += sign * demand->rate * share / total;
				strain += weft_lane_strain(lane, lane->load, WEFT_TENANT_FILL);
			}
		}
	}
	return strain;
}

/* Looks at the lanes that the tenant crosses in that colour. Their loads must include it. */
static struct fullest fullest_lane(const struct weft_lanes *lanes, const struct weft_tenant *tenant,
				   uint32_t choice)
{
	struct fullest fullest = { .usable = true };

	for (size_t i = 0; i < tenant->demand_count; i++) {
		const struct weft_demand *demand = &tenant->demands[i];
		uint32_t color = choice == OWN_COLOR ? demand->color : choice;
		double total = color_capacity(lanes, tenant->leaf, demand, color);

		if (!total && demand->rate > 0)
			return (struct fullest){ .fill = INFINITY, .color = color };
		for (uint32_t plane = 0; plane < lanes->planes; plane++) {
			const struct weft_lane *ends[] = {
				weft_lane(lanes, tenant->leaf, WEFT_UP, plane),
				weft_lane(lanes, demand->destination, WEFT_DOWN, plane),
			};

			if (!path_capacity(lanes, tenant->leaf, demand, color, plane))
				continue;
			for (int end = 0; end < 2; end++) {
				fullest.usable &= !ends[end]->exclusive;
				if (ends[end]->load > fullest.fill * ends[end]->capacity) {
					fullest.fill = ends[end]->load / ends[end]->capacity;
					fullest.color = color;
				}
			}
		}
	}
	return fullest;
}

void weft_tenants_load(struct weft_lanes *lanes, const struct weft_tenant *tenants, size_t count)
{
	for (size_t i = 0; i < count; i++)
		spread(lanes, &tenants[i], OWN_COLOR, 1);
}

/* With `must_cure`, only if that alone leaves none of its lanes overfull, old or new. */
static void try_to_move(struct weft_lanes *lanes, struct weft_tenant *tenant, bool must_cure)
{
	struct fullest before = fullest_lane(lanes, tenant, OWN_COLOR);
	double lowest =
		must_cure ? fmin(WEFT_TENANT_FILL, before.fill - MARGIN) : before.fill - MARGIN;
	uint32_t best = OWN_COLOR;
	double relief, left;

	if (tenant->moved_to || before.fill <= WEFT_TENANT_FILL)
		return;
	relief = -spread(lanes, tenant, OWN_COLOR, -1);
	left = isinf(before.fill) ? 0 : fullest_lane(lanes, tenant, OWN_COLOR).fill;

	if (before.fill - left > LEAST_PART && (!must_cure || left <= WEFT_TENANT_FILL))
		for (size_t i = 0; i < tenant->choice_count; i++) {
			uint32_t color = tenant->choices[i];
			double strain = spread(lanes, tenant, color, 1);
			struct fullest after = fullest_lane(lanes, tenant, color);

			spread(lanes, tenant, color, -1);
			if (after.usable && after.fill < lowest && strain < relief) {
				lowest = after.fill;
				best = color;
			}
		}

	spread(lanes, tenant, best, 1);
	if (best == OWN_COLOR)
		return;
	tenant->moved_to = best;
	tenant->moved_from = before.color;
	tenant->fill_before = before.fill;
	for (size_t i = 0; i < tenant->demand_count; i++)
		tenant->demands[i].color = best;
}

/* A tenant that fits stays counted on every colour, so that no other is released into its room. */
static bool fits_everywhere(struct weft_lanes *lanes, const struct weft_tenant *tenant)
{
	bool fits = true;

	spread(lanes, tenant, OWN_COLOR, -1);
	for (size_t i = 0; i < tenant->choice_count; i++) {
		spread(lanes, tenant, tenant->choices[i], 1);
		fits &= fullest_lane(lanes, tenant, tenant->choices[i]).fill <= RELEASE_FILL;
	}
	if (fits)
		return true;
	for (size_t i = 0; i < tenant->choice_count; i++)
		spread(lanes, tenant, tenant->choices[i], -1);
	spread(lanes, tenant, OWN_COLOR, 1);
	return false;
}

static int smallest_first(const void *a, const void *b)
{
	const struct candidate *x = a, *y = b;

	if (x->rate != y->rate)
		return x->rate < y->rate ? -1 : 1;
	return (x->tenant > y->tenant) - (x->tenant < y->tenant);
}

bool weft_plan_tenants(struct weft_lanes *lanes, struct weft_tenant *tenants, size_t count)
{
	struct candidate *candidates = calloc(count + 1, sizeof(*candidates));
	size_t found = 0;

	if (!candidates)
		return false;
	for (struct weft_tenant *tenant = tenants; tenant < tenants + count; tenant++) {
		tenant->moved_to = 0;
		if (!tenant->choice_count ||
		    fullest_lane(lanes, tenant, OWN_COLOR).fill <= WEFT_TENANT_FILL)
			continue;
		candidates[found].tenant = tenant;
		for (size_t i = 0; i < tenant->demand_count; i++)
			candidates[found].rate += tenant->demands[i].rate;
		found++;
	}
	qsort(candidates, found, sizeof(*candidates), smallest_first);

	/* Move the smallest tenant that is enough by itself. If none is, the largest go first. */
	for (size_t i = 0; i < found; i++)
		try_to_move(lanes, candidates[i].tenant, true);
	while (found--)
		try_to_move(lanes, candidates[found].tenant, false);

	for (struct weft_tenant *tenant = tenants; tenant < tenants + count; tenant++)
		tenant->fits_everywhere =
			tenant->held && !tenant->moved_to && fits_everywhere(lanes, tenant);
	free(candidates);
	return true;
}
