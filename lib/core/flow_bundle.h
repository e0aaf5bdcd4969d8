// SPDX-License-Identifier: GPL-2.0-or-later
/* The large flows, grouped by bundle. A flow in none is a bundle by itself. Private to core/. */
#ifndef WEFT_FLOW_BUNDLE_H
#define WEFT_FLOW_BUNDLE_H

#include "core/flow_plan.h"

struct bundle {
	struct weft_large_flow **members; /* in order of plane */
	size_t count;
};

struct bundles {
	struct bundle *all, *end;
	struct weft_large_flow **members;
};

#define for_each_member(flow, bundle) \
	for (size_t member_ = 0;      \
	     member_ < (bundle)->count && ((flow) = (bundle)->members[member_]); member_++)

/* False if there is no memory. They are to be freed either way. */
bool weft_bundles_init(struct bundles *bundles, struct weft_large_flow *flows, size_t count);
void weft_bundles_free(struct bundles *bundles);

static inline bool bundle_is_scattered(const struct bundle *bundle)
{
	return bundle->members[0]->plane != bundle->members[bundle->count - 1]->plane;
}

/* Whether that member is the first on its plane. */
static inline bool bundle_enters_plane(const struct bundle *bundle, size_t member)
{
	return !member || bundle->members[member]->plane != bundle->members[member - 1]->plane;
}

static inline struct weft_lane *flow_lane(const struct weft_lanes *lanes,
					  const struct weft_large_flow *flow,
					  enum weft_direction end, uint32_t plane)
{
	return weft_lane(lanes, end == WEFT_UP ? flow->source : flow->destination, end, plane);
}

/* One flow that stands for a whole bundle, or for one member of a bundle that stays scattered. */
struct aggregate {
	struct weft_large_flow flow;
	struct bundle bundle;
};

/*
 * Fills in at most one for each flow, and sets *count. A scattered bundle is gathered on one plane
 * only if one of its two leaves has a collision. False if there is no memory.
 */
bool weft_bundles_gather(const struct bundles *bundles, const struct weft_lanes *lanes,
			 struct aggregate *aggregates, size_t *count);

#endif
