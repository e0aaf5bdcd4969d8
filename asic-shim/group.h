// SPDX-License-Identifier: GPL-2.0-or-later
/* One class of a path set: its members' weights and link state, turned into a bucket table. */
#ifndef WEFT_SHIM_GROUP_H
#define WEFT_SHIM_GROUP_H

#include "asic-shim/backend.h"
#include "asic-shim/report.h"

struct group;

struct group_timing {
	uint64_t move_gap_ns;
	uint64_t move_force_ns;
};

/* NULL if the back end has no room. It forwards nothing until its first group_update(). */
struct group *group_create(uint32_t path_set, uint32_t class_id, const struct weft_nexthop *members,
			   size_t count);
void group_destroy(struct group *group);

uint32_t group_class(const struct group *group);
bool group_has_members(const struct group *group, const struct weft_nexthop *members, size_t count);

/*
 * These write only if something changed, and return false if the back end failed. A new group
 * starts from the buckets of its model, which may be NULL.
 */
bool group_update(struct group *group, const Weft__Group *weights, struct group_timing timing,
		  const struct group *model);
bool group_follow_links(struct group *group);

/* Ages the members' recent bytes. */
void group_sample(struct group *group);
Weft__GroupState *group_report(struct group *group, struct report *report);
void group_report_totals(struct report *report);

#endif
