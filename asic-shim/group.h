// SPDX-License-Identifier: GPL-2.0-or-later
/* One class of a path set: its members' weights and link state, turned into a bucket table. */
#ifndef WEFT_SHIM_GROUP_H
#define WEFT_SHIM_GROUP_H

#include "asic-shim/backend.h"
#include "core/placement.h"

struct group_timing {
	uint64_t move_gap_ns;
	uint64_t move_force_ns;
};

struct group_member {
	struct weft_nexthop nexthop;
	uint32_t position; /* among the set's members */
	uint64_t weight;
	uint64_t standby_weight;
	struct weft_congestion remote;
	uint64_t remote_bytes_per_s;

	/* What the buckets were last planned for. */
	uint64_t live_weight;
	bool usable;

	uint64_t sampled_bytes;
	double recent_bytes;
};

/*
 * A group has all of its set's members, so that weights come and go in place. The exception is a
 * small one, in which at most one has a weight: it has only that one, and takes no bucket table.
 */
struct group {
	struct backend_group *handle;
	uint32_t path_set;
	uint32_t class_id;
	size_t size;
	struct group_timing timing;
	bool written;
	bool by_ratings;
	bool has_standby;
	uint32_t standby_class_id;
	uint64_t sampled_ns;
	struct weft_place_group *place; /* NULL until placement has seen it carry traffic */
	uint64_t placed_bytes;
	size_t count;
	struct group_member members[];
};

/* One group of a path set, as zebra asked for it. */
struct group_request {
	const Weft__PathSet *set;
	const struct weft_nexthop *members;
	const Weft__Group *group;
};

struct group_totals {
	size_t tables;
	size_t small;
	uint64_t writes;
};

extern struct group_totals group_totals;

static inline bool group_is_small(const struct group *group)
{
	return group->count <= 1;
}

/* NULL if the back end has no room. It forwards nothing until its first group_update(). */
struct group *group_create(const struct group_request *request);
void group_destroy(struct group *group);

/* Whether group_update() can take the request, which otherwise needs a new group. */
bool group_fits(const struct group *group, const struct group_request *request);

/*
 * These write only if something changed, and return false if the back end failed. A new group
 * starts from the buckets of its model, which may be NULL.
 */
bool group_update(struct group *group, const struct group_request *request,
		  const struct group *model);
bool group_follow_link(struct group *group, uint32_t ifindex);

/* Returns split flows to their buckets, and the buckets to the weights alone. */
void group_end_placement(struct group *group);

#endif
