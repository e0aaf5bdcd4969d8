// SPDX-License-Identifier: GPL-2.0-or-later
/* One class of a path set: its members' weights and link state, turned into a bucket table. */
#ifndef WEFT_SHIM_FIB_GROUP_H
#define WEFT_SHIM_FIB_GROUP_H

#include <sys/queue.h>

#include "asic-shim/backend/backend.h"
#include "core/group.h"
#include "core/placement.h"

/* The position of a member that its set no longer has. */
#define GROUP_NOT_IN_SET UINT32_MAX

struct group_timing {
	uint64_t move_gap_ns;
	uint64_t move_force_ns;
};

/* What budget.c keeps for each group. */
struct group_budget {
	TAILQ_ENTRY(group) link;
	bool listed;
	bool lacks_members; /* as there was no room to replace its table */
	size_t planned_size, next_size;
};

/* What place/ keeps for each group. The arrays are made on first use, and freed with the group. */
struct group_placement {
	struct weft_place_group input;
	uint64_t round;			 /* in which the input was last filled in */
	struct weft_place_flow *buckets; /* only where buckets are placed, and not flows */
};

/*
 * A group has all of its set's members, so that weights come and go in place. The exception is a
 * small one, in which at most one has a weight: it has only that one, and takes no bucket table.
 */
struct group {
	struct backend_group *handle;
	uint32_t path_set;
	uint32_t parent_set;
	uint32_t class_id;
	size_t size;
	struct group_timing timing;
	bool written;
	bool lost_link; /* since it was written, though the link may be back */
	bool has_standby;
	uint32_t standby_class_id;
	uint64_t sampled_ns;

	size_t asked_size;    /* the back end may have given another */
	double traffic_bytes; /* recent, and unlike the members' kept over a change of weights */

	/* Under a budget, a group may forward by another's table. */
	bool borrows; /* and then its size is 0, and its handle is from group_share */
	struct group *lender;
	size_t borrowers;
	/* Without one, it may be small for want of room, and use one of several weighted members.
	 */
	bool narrowed;

	struct group_budget budget;
	struct group_placement placement;

	size_t count;
	struct weft_group_member members[];
};

/* One group of a path set, as zebra asked for it. */
struct group_request {
	const Weft__PathSet *set;
	const struct weft_nexthop *members;
	const Weft__Group *group;
	bool can_wait; /* for room, and so is never narrowed */
};

struct group_totals {
	size_t tables;
	size_t entries;
	size_t borrowers;
	size_t small;
	uint64_t writes;
};

extern struct group_totals group_totals;

/* Every group that is not small. */
extern TAILQ_HEAD(group_list, group) group_list;

static inline bool group_is_small(const struct group *group)
{
	return group->count <= 1;
}

/* The group whose table it forwards by: itself, its lender, or NULL if it has found none. */
static inline const struct group *group_table(const struct group *group)
{
	return group->borrows ? group->lender : group;
}

static inline uint64_t group_standby_weight(const Weft__Group *group, size_t position)
{
	return group->n_standby_weights ? group->standby_weights[position] : 0;
}

/*
 * The group to take the request: old if it will do, or else a new one, which forwards nothing until
 * its first group_update(). NULL if there is no room. Under a budget it is then old after all, or
 * one that borrows a table, and in a set of several classes it is a narrowed one. old is the set's
 * group for the class. It and model may be NULL.
 */
struct group *group_reserve(const struct group_request *request, struct group *old,
			    const struct group *model);
void group_destroy(struct group *group);

static inline uint16_t group_find_member(const struct group *group,
					 const struct weft_nexthop *nexthop, size_t guess)
{
	return weft_group_find(group->members, group->count, nexthop, guess);
}

/* Returns the one live member on that port, or WEFT_NO_MEMBER. The group may be NULL. */
uint16_t group_member_on(const struct group *group, uint32_t ifindex);

/*
 * These write only if something changed, and return false if the back end failed. A new group
 * starts from the buckets of its model, which may be NULL.
 */
bool group_update(struct group *group, const struct group_request *request,
		  const struct group *model);
/* With the links' state, and the withdrawals that it has taken. */
bool group_catch_up(struct group *group);

/* These two write nothing, and return whether it must catch up. */
bool group_take_link(struct group *group, uint32_t ifindex);
/* Of the neighbour on that port, or with 0 of all. */
bool group_take_withdrawals(struct group *group, const Weft__PathSet *set, uint32_t ifindex);

bool group_member_is_withdrawn(const Weft__PathSet *set, size_t position);

/* force_ns may be WEFT_NEVER_FORCED. */
void group_move_bucket(struct group *group, size_t index, uint16_t member, uint64_t force_ns);

#endif
