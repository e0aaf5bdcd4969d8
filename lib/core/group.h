// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The members of a next-hop group: which of them carry traffic, and whether one group may use
 * another's bucket table. A group has up to WEFT_MAX_PATHS members.
 */
#ifndef WEFT_CORE_GROUP_H
#define WEFT_CORE_GROUP_H

#include "core/address.h"
#include "core/congestion.h"
#include "core/table.h"

struct weft_group_member {
	struct weft_nexthop nexthop;
	uint32_t position; /* among the set's members */
	uint64_t weight;
	uint64_t standby_weight;
	bool withdrawn; /* its neighbour has said that it cannot reach the origin */
	struct weft_congestion remote;
	uint64_t remote_bytes_per_s;

	/* The buckets were last planned for these two. */
	uint64_t live_weight;
	bool usable; /* it has a weight of either kind, and its link is up */

	uint64_t sampled_bytes;
	double recent_bytes;
};

/* Returns that member's index, or WEFT_NO_MEMBER. The guess is tried first. */
uint16_t weft_group_find(const struct weft_group_member *members, size_t count,
			 const struct weft_nexthop *nexthop, size_t guess);

/*
 * usable comes with the members that have a weight and a link, and loses those that are withdrawn.
 * A group keeps its last, unless another class stands by for it.
 */
void weft_group_drop_withdrawn(const struct weft_group_member *members, size_t count,
			       bool has_standby_class, bool *usable);

/* Standby weights count only while no member with an ordinary weight is usable. */
void weft_group_live_weights(const struct weft_group_member *members, size_t count,
			     const bool *usable, uint64_t *weights);

/*
 * The oversubscription that a group suffers on another's table, which is 1 if their weights agree.
 * It is INFINITY if the lender may ever use a path that the borrower must not.
 */
double weft_group_cost_of_sharing(const struct weft_group_member *borrower, size_t borrower_count,
				  const struct weft_group_member *lender, size_t lender_count);

#endif
