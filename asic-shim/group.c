// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "asic-shim/group.h"
#include "asic-shim/links.h"
#include "asic-shim/moves.h"
#include "asic-shim/system.h"
#include "core/buckets.h"
#include "core/capacity.h"

/* Recent bytes fade to 1/e in this time. */
#define RECENT_NS (3 * NS_PER_S)

struct member {
	struct weft_nexthop nexthop;
	uint64_t weight;
	uint64_t standby_weight;

	/* What the buckets were last planned for. */
	uint64_t live_weight;
	bool usable;

	uint64_t sampled_bytes;
	double recent_bytes;
};

struct group {
	struct backend_group *handle;
	uint32_t class_id;
	size_t size;
	struct group_timing timing;
	bool written;
	uint64_t sampled_ns;
	size_t count;
	struct member members[];
};

static size_t group_count;
static uint64_t writes;
/* Working space, too large for the stack. */
static struct backend_bucket buckets[WEFT_MAX_BUCKETS];

struct group *group_create(uint32_t path_set, uint32_t class_id, const struct weft_nexthop *members,
			   size_t count)
{
	struct group *group = must_calloc(1, sizeof(*group) + count * sizeof(*group->members));

	group->handle = backend->group_create(path_set, class_id, members, count, &group->size);
	if (!group->handle) {
		free(group);
		return NULL;
	}
	group->class_id = class_id;
	group->count = count;
	for (size_t i = 0; i < count; i++)
		group->members[i].nexthop = members[i];
	group_count++;
	return group;
}

void group_destroy(struct group *group)
{
	backend->group_destroy(group->handle);
	writes += group->written;
	group_count--;
	free(group);
}

uint32_t group_class(const struct group *group)
{
	return group->class_id;
}

bool group_has_members(const struct group *group, const struct weft_nexthop *members, size_t count)
{
	for (size_t i = 0; count == group->count && i < count; i++)
		if (memcmp(&group->members[i].nexthop, &members[i], sizeof(*members)) != 0)
			return false;
	return count == group->count;
}

static uint16_t find_member(const struct group *group, const struct weft_nexthop *nexthop)
{
	for (size_t i = 0; i < group->count; i++)
		if (!memcmp(&group->members[i].nexthop, nexthop, sizeof(*nexthop)))
			return i;
	return WEFT_NO_MEMBER;
}

static void inherit_buckets(const struct group *group, const struct group *model)
{
	uint16_t ours[WEFT_MAX_PATHS];

	backend->group_read(model->handle, buckets);
	for (size_t i = 0; i < model->count; i++)
		ours[i] = find_member(group, &model->members[i].nexthop);
	for (struct backend_bucket *bucket = buckets; bucket < buckets + model->size; bucket++) {
		if (bucket->member < model->count)
			bucket->member = ours[bucket->member];
		if (bucket->target < model->count)
			bucket->target = ours[bucket->target];
		bucket->packets = 0;
	}
	for (size_t i = model->size; i < group->size; i++)
		buckets[i] = buckets[i - model->size];
}

static void load_buckets(const struct group *group, const struct group *model)
{
	if (group->written)
		backend->group_read(group->handle, buckets);
	else if (model)
		inherit_buckets(group, model);
	else
		for (size_t i = 0; i < group->size; i++)
			buckets[i] = (struct backend_bucket){ .member = WEFT_NO_MEMBER,
							      .target = WEFT_NO_MEMBER };
}

static void find_live_weights(const struct group *group, uint64_t *weights, bool *usable)
{
	bool standby = true;

	for (size_t i = 0; i < group->count; i++) {
		const struct member *member = &group->members[i];

		usable[i] = (member->weight || member->standby_weight) &&
			    links_is_up(member->nexthop.ifindex);
		if (usable[i] && member->weight)
			standby = false;
	}
	for (size_t i = 0; i < group->count; i++) {
		const struct member *member = &group->members[i];

		weights[i] = !usable[i] ? 0 : standby ? member->standby_weight : member->weight;
	}
}

static void forget_recent_bytes(struct group *group)
{
	group_sample(group);
	for (size_t i = 0; i < group->count; i++)
		group->members[i].recent_bytes = 0;
}

static bool program(struct group *group, bool changed, const struct group *model)
{
	uint64_t weights[WEFT_MAX_PATHS];
	bool usable[WEFT_MAX_PATHS], reweighted = false;
	struct moves_goal goal = { group->count, weights, usable, group->timing.move_gap_ns,
				   group->timing.move_force_ns };

	find_live_weights(group, weights, usable);
	for (size_t i = 0; i < group->count; i++) {
		struct member *member = &group->members[i];

		reweighted |= member->live_weight != weights[i];
		changed |= member->usable != usable[i];
		member->live_weight = weights[i];
		member->usable = usable[i];
	}
	if (group->written && !changed && !reweighted)
		return true;

	load_buckets(group, model);
	moves_plan(buckets, group->size, &goal, monotonic_ns());
	if (backend->group_write(group->handle, buckets, group->timing.move_gap_ns))
		return false;
	group->written = true;
	writes++;
	if (reweighted)
		forget_recent_bytes(group);
	return true;
}

bool group_update(struct group *group, const Weft__Group *weights, struct group_timing timing,
		  const struct group *model)
{
	bool retimed = memcmp(&group->timing, &timing, sizeof(timing)) != 0;

	group->timing = timing;
	for (size_t i = 0; i < group->count; i++) {
		group->members[i].weight = weights->weights[i];
		group->members[i].standby_weight =
			weights->n_standby_weights ? weights->standby_weights[i] : 0;
	}
	return program(group, retimed, model);
}

bool group_follow_links(struct group *group)
{
	return program(group, false, NULL);
}

void group_sample(struct group *group)
{
	uint64_t now_ns = monotonic_ns();
	double kept = exp(-(double)(now_ns - group->sampled_ns) / (double)RECENT_NS);

	for (size_t i = 0; i < group->count; i++) {
		struct member *member = &group->members[i];
		uint64_t bytes = backend->member_counter(group->handle, i).bytes;

		member->recent_bytes =
			member->recent_bytes * kept + (bytes - member->sampled_bytes);
		member->sampled_bytes = bytes;
	}
	group->sampled_ns = now_ns;
}

Weft__GroupState *group_report(struct group *group, struct report *report)
{
	Weft__GroupState *state = report_new(report, Weft__GroupState, WEFT__GROUP_STATE__INIT);

	group_sample(group);
	state->class_id = group->class_id;
	state->size = group->size;
	state->n_members = group->count;
	state->members = report_alloc(report, group->count, sizeof(*state->members));
	for (size_t i = 0; i < group->count; i++) {
		const struct member *member = &group->members[i];
		struct backend_counter counter = backend->member_counter(group->handle, i);
		Weft__MemberState *out =
			report_new(report, Weft__MemberState, WEFT__MEMBER_STATE__INIT);

		out->nexthop = report_nexthop(report, &member->nexthop);
		/* A standby member shows its weight only while it is in use. */
		out->weight = member->live_weight ? member->live_weight : member->weight;
		out->up = links_is_up(member->nexthop.ifindex);
		out->packets = counter.packets;
		out->bytes = counter.bytes;
		out->recent_bytes = member->recent_bytes;
		state->members[i] = out;
	}

	backend->group_read(group->handle, buckets);
	for (size_t i = 0; i < group->size; i++) {
		state->moving += buckets[i].member != buckets[i].target;
		if (buckets[i].member < group->count)
			state->members[buckets[i].member]->buckets++;
	}
	return state;
}

void group_report_totals(struct report *report)
{
	report->groups.used = group_count;
	report->groups.limit = backend_config.max_groups;
	report->status.group_writes = writes;
}
