// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "asic-shim/group_state.h"
#include "asic-shim/links.h"
#include "asic-shim/system.h"
#include "core/buckets.h"

/* Recent bytes fade to 1/e in this time. */
#define RECENT_NS (3 * NS_PER_S)

void group_sample(struct group *group)
{
	uint64_t now_ns = monotonic_ns();
	double kept = exp(-(double)(now_ns - group->sampled_ns) / (double)RECENT_NS);

	for (size_t i = 0; i < group->count; i++) {
		struct group_member *member = &group->members[i];
		uint64_t bytes = backend->member_counter(group->handle, i).bytes;

		member->recent_bytes =
			member->recent_bytes * kept + (bytes - member->sampled_bytes);
		member->sampled_bytes = bytes;
	}
	group->sampled_ns = now_ns;
}

void group_forget_recent_bytes(struct group *group)
{
	group_sample(group);
	for (size_t i = 0; i < group->count; i++)
		group->members[i].recent_bytes = 0;
}

static Weft__MemberState *describe_member(const struct weft_nexthop *nexthop, struct report *report)
{
	Weft__MemberState *state = report_new(report, Weft__MemberState, WEFT__MEMBER_STATE__INIT);

	state->nexthop = report_nexthop(report, nexthop);
	state->up = links_is_up(nexthop->ifindex);
	return state;
}

static void count_buckets(const struct group *group, Weft__GroupState *state)
{
	static struct backend_bucket buckets[WEFT_MAX_BUCKETS + WEFT_SPLITS];

	backend->group_read(group->handle, buckets);
	for (size_t i = 0; i < group->size; i++) {
		state->moving += buckets[i].member != buckets[i].target;
		if (buckets[i].member < group->count)
			state->members[group->members[buckets[i].member].position]->buckets++;
	}
}

Weft__GroupState *group_report(struct group *group, const struct weft_nexthop *set_members,
			       size_t set_size, struct report *report)
{
	static Weft__MemberState left_out = WEFT__MEMBER_STATE__INIT;
	Weft__GroupState *state = report_new(report, Weft__GroupState, WEFT__GROUP_STATE__INIT);

	group_sample(group);
	state->class_id = group->class_id;
	state->size = group->size;
	state->n_members = set_size;
	state->members = report_alloc(report, set_size, sizeof(*state->members));
	for (size_t i = 0; i < group->count; i++) {
		const struct group_member *member = &group->members[i];
		struct backend_counter counter = backend->member_counter(group->handle, i);
		Weft__MemberState *out = describe_member(&member->nexthop, report);

		/* A standby member shows its weight only while it is in use. */
		out->weight = member->live_weight ? member->live_weight : member->weight;
		out->packets = counter.packets;
		out->bytes = counter.bytes;
		out->recent_bytes = member->recent_bytes;
		state->members[member->position] = out;
	}
	count_buckets(group, state);

	for (size_t i = 0; i < set_size; i++)
		if (!state->members[i])
			state->members[i] = group->class_id == WEFT_DEFAULT_CLASS
						    ? describe_member(&set_members[i], report)
						    : &left_out;
	return state;
}

void group_report_totals(struct report *report)
{
	report->groups.used = group_totals.tables;
	report->groups.limit = backend_config.max_groups;
	report->status.group_writes = group_totals.writes;
}
