// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "asic-shim/fib/group_state.h"
#include "asic-shim/fib/sharing.h"
#include "asic-shim/linux/links.h"
#include "core/table.h"
#include "daemon/system.h"

/* Recent bytes fade to 1/e in this time. */
#define RECENT_NS (3 * NS_PER_S)

void group_sample(struct group *group)
{
	uint64_t now_ns = monotonic_ns();
	double kept = exp(-(double)(now_ns - group->sampled_ns) / (double)RECENT_NS);

	if (group->borrows)
		return;
	group->traffic_bytes = group->traffic_bytes < 1 ? 0 : group->traffic_bytes * kept;
	for (size_t i = 0; i < group->count; i++) {
		struct weft_group_member *member = &group->members[i];
		/* A back end that samples counts no bytes, and is slow to ask. */
		uint64_t bytes =
			backend->samples_take ? 0 : backend->member_counter(group->handle, i).bytes;

		member->recent_bytes =
			member->recent_bytes * kept + (bytes - member->sampled_bytes);
		group->traffic_bytes += (double)(bytes - member->sampled_bytes);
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
	static struct backend_bucket buckets[WEFT_MAX_BUCKETS];
	const struct group *table = group_table(group);
	uint64_t shares[WEFT_MAX_PATHS] = { 0 }, weights[WEFT_MAX_PATHS];
	uint16_t ours[WEFT_MAX_PATHS];
	double oversubscription;

	if (!table)
		return;
	state->size = table->size;
	for (size_t i = 0; i < table->count; i++)
		ours[i] = group_find_member(group, &table->members[i].nexthop, i);
	backend->group_read(table->handle, buckets);
	for (const struct backend_bucket *bucket = buckets; bucket < buckets + table->size;
	     bucket++) {
		uint16_t member =
			bucket->member < table->count ? ours[bucket->member] : WEFT_NO_MEMBER;

		state->moving += bucket->member != bucket->target;
		if (member < group->count && group->members[member].position != GROUP_NOT_IN_SET)
			state->members[group->members[member].position]->buckets++;
		if (bucket->target < table->count && ours[bucket->target] < group->count)
			shares[ours[bucket->target]]++;
	}

	for (size_t i = 0; i < group->count; i++)
		weights[i] = group->members[i].live_weight;
	oversubscription = weft_oversubscription(shares, weights, group->count);
	if (!group->budget.lacks_members && isfinite(oversubscription))
		state->oversubscription = oversubscription;
}

Weft__GroupState *group_report(struct group *group, const struct weft_nexthop *set_members,
			       size_t set_size, struct report *report)
{
	static Weft__MemberState left_out = WEFT__MEMBER_STATE__INIT;
	Weft__GroupState *state = report_new(report, Weft__GroupState, WEFT__GROUP_STATE__INIT);

	group_sample(group);
	state->class_id = group->class_id;
	state->n_members = set_size;
	state->members = report_alloc(report, set_size, sizeof(*state->members));
	for (size_t i = 0; i < group->count; i++) {
		const struct weft_group_member *member = &group->members[i];
		struct backend_counter counter = { 0 };
		Weft__MemberState *out;

		if (member->position == GROUP_NOT_IN_SET)
			continue;
		if (!group->borrows)
			counter = backend->member_counter(group->handle, i);
		out = describe_member(&member->nexthop, report);
		/* A standby member shows its weight only while it is in use. */
		out->weight = member->live_weight ? member->live_weight : member->weight;
		out->packets = counter.packets;
		out->bytes = counter.bytes;
		out->recent_bytes = member->recent_bytes;
		state->members[member->position] = out;
	}
	count_buckets(group, state);
	if (group->lender)
		state->lender_path_set = group->lender->path_set;
	if (group_shortfall(group))
		state->shortfall = (char *)group_shortfall(group);

	for (size_t i = 0; i < set_size; i++)
		if (!state->members[i])
			state->members[i] = group->class_id == WEFT_DEFAULT_CLASS
						    ? describe_member(&set_members[i], report)
						    : &left_out;
	return state;
}

const char *group_shortfall(const struct group *group)
{
	if (group->narrowed)
		return "the group table is full, so it uses only one of its paths";
	if (group->budget.lacks_members)
		return "no room to replace its table, which lacks the new paths";
	if (!group->borrows || sharing_is_exact(group, group->lender))
		return NULL;
	return group->lender ? "no room for a table: it borrows one with other weights"
			     : "no room for a table, and none to borrow: left to the kernel";
}

void group_report_totals(struct report *report)
{
	report->groups.used = group_totals.tables;
	report->groups.limit = backend_config.max_groups;
	report->status.borrowing_groups = group_totals.borrowers;
	if (backend_config.max_entries) {
		report->status.entries = report_new(report, Weft__Usage, WEFT__USAGE__INIT);
		report->status.entries->used = group_totals.entries;
		report->status.entries->limit = backend_config.max_entries;
	}
	report->status.group_writes = group_totals.writes;
}
