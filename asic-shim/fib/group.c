// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "asic-shim/fib/budget.h"
#include "asic-shim/fib/group_state.h"
#include "asic-shim/fib/settings.h"
#include "asic-shim/fib/sharing.h"
#include "asic-shim/fib/withdrawals.h"
#include "asic-shim/linux/links.h"
#include "core/moves.h"
#include "core/table.h"
#include "daemon/system.h"

/* With placement on, a bucket that is idle this long has nothing queued anywhere. */
#define DRAINED_NS NS_PER_S

/* Working space, too large for the stack. */
static struct backend_bucket buckets[WEFT_MAX_BUCKETS];

static void inherit_buckets(struct group *group, const struct group *model)
{
	uint16_t ours[WEFT_MAX_PATHS];

	backend->group_read(model->handle, buckets);
	for (size_t i = 0; i < model->count; i++)
		ours[i] = group_find_member(group, &model->members[i].nexthop, i);
	for (struct backend_bucket *bucket = buckets; bucket < buckets + model->size; bucket++) {
		if (bucket->member < model->count)
			bucket->member = ours[bucket->member];
		if (bucket->target < model->count)
			bucket->target = ours[bucket->target];
		bucket->packets = 0;
	}
	for (size_t i = model->size; i < group->size; i++)
		buckets[i] = buckets[i - model->size];
	if (group->size && model->size % group->size == 0)
		weft_moves_fold(buckets, model->size, group->size);
	group->traffic_bytes = model->traffic_bytes;
	group->sampled_ns = model->sampled_ns;
}

static void start_buckets(const struct group *group, const uint64_t *weights)
{
	uint16_t table[WEFT_MAX_BUCKETS];

	for (size_t i = 0; i < group->size; i++)
		buckets[i] = (struct backend_bucket){ .member = WEFT_NO_MEMBER,
						      .target = WEFT_NO_MEMBER };
	if (!budget_is_on() || group_is_small(group))
		return;
	weft_table_fill(table, group->size, weights, group->count);
	for (size_t i = 0; i < group->size; i++)
		buckets[i].member = buckets[i].target = table[i];
}

/* After a restart of bgpd too, the set has a new id, and the last shim knew it as its parent. */
static bool adopt_buckets(struct group *group)
{
	return backend->group_adopt &&
	       (backend->group_adopt(group->handle, group->path_set, buckets) ||
		backend->group_adopt(group->handle, group->parent_set, buckets));
}

static void load_buckets(struct group *group, const struct group *model, const uint64_t *weights)
{
	if (model)
		model = group_table(model);
	/* An idle table of an unrelated size has nothing to pass on. */
	if (model && budget_is_on() && model->traffic_bytes == 0 &&
	    !weft_table_resize_keeps_flows(model->size, group->size))
		model = NULL;

	if (group->written)
		backend->group_read(group->handle, buckets);
	else if (adopt_buckets(group))
		return;
	else if (model)
		inherit_buckets(group, model);
	else
		start_buckets(group, weights);
}

static void find_live_weights(const struct group *group, uint64_t *weights, bool *usable)
{
	for (size_t i = 0; i < group->count; i++) {
		const struct weft_group_member *member = &group->members[i];

		usable[i] = (member->weight || member->standby_weight) &&
			    links_is_up(member->nexthop.ifindex);
	}
	weft_group_drop_withdrawn(group->members, group->count, group->has_standby, usable);
	weft_group_live_weights(group->members, group->count, usable, weights);
}

static void plan(struct group *group, const uint64_t *weights, const bool *usable, bool gentle)
{
	bool heavy[WEFT_MAX_BUCKETS];
	uint64_t counts[WEFT_MAX_PATHS];
	struct weft_moves_goal goal = { group->count,
					weights,
					usable,
					group->timing.move_gap_ns,
					group->timing.move_force_ns,
					heavy };
	uint64_t now_ns = monotonic_ns();

	if (budget_is_on()) {
		weft_table_counts(weights, group->count, group->size, counts);
		goal.weights = counts;
	}
	if (settings_placement.enabled) {
		goal.move_gap_ns += DRAINED_NS;
		if (gentle)
			goal.move_force_ns = settings_placement.force_ns;
	}
	for (size_t i = 0; i < group->size; i++)
		heavy[i] = settings_placement.enabled && group->placement.buckets &&
			   group->placement.buckets[i].held;
	weft_moves_plan(buckets, group->size, &goal, now_ns);
}

static bool program(struct group *group, bool changed, bool gentle, const struct group *model)
{
	uint64_t weights[WEFT_MAX_PATHS];
	bool usable[WEFT_MAX_PATHS], reweighted = false;

	find_live_weights(group, weights, usable);
	for (size_t i = 0; i < group->count; i++) {
		struct weft_group_member *member = &group->members[i];

		reweighted |= member->live_weight != weights[i];
		changed |= member->usable != usable[i];
		member->live_weight = weights[i];
		member->usable = usable[i];
	}
	changed |= group->lost_link;
	group->lost_link = false;
	if (group->written && !changed && !reweighted)
		return true;
	if (group->borrows)
		return sharing_choose_lender(group);

	load_buckets(group, model, weights);
	plan(group, weights, usable, gentle && !changed);
	if (backend->group_write(group->handle, buckets, group->timing.move_gap_ns))
		return false;
	group->written = true;
	group_totals.writes++;
	if (reweighted)
		group_forget_recent_bytes(group);
	sharing_review_borrowers(group);
	return true;
}

static bool set_standby(struct group *group, const Weft__Number *standby)
{
	if (standby ? group->has_standby && group->standby_class_id == standby->value
		    : !group->has_standby)
		return true;
	group->has_standby = standby;
	group->standby_class_id = standby ? standby->value : 0;
	group_totals.writes += group->written;
	return !backend->group_set_standby || !group->handle ||
	       !backend->group_set_standby(group->handle, standby ? &standby->value : NULL);
}

static void read_remote(struct weft_group_member *member, const Weft__Member *message)
{
	const Weft__Number *permille = message->remote_congestion_permille;

	member->remote = permille ? weft_congestion_of(permille->value / 1000.0)
				  : (struct weft_congestion){ 0 };
	member->remote_bytes_per_s = message->remote_bytes_per_s;
}

bool group_member_is_withdrawn(const Weft__PathSet *set, size_t position)
{
	const Weft__Member *member = set->members[position];

	return member->follows && withdrawals_has(member->nexthop->ifindex, set->origin);
}

static uint32_t find_position(const struct group_request *request,
			      const struct weft_nexthop *nexthop, size_t guess)
{
	for (size_t i = 0; i < request->set->n_members; i++) {
		size_t at = (guess + i) % request->set->n_members;

		if (!memcmp(&request->members[at], nexthop, sizeof(*nexthop)))
			return at;
	}
	return GROUP_NOT_IN_SET;
}

bool group_update(struct group *group, const struct group_request *request,
		  const struct group *model)
{
	struct group_timing timing = { request->set->move_gap_us * NS_PER_US,
				       request->set->move_force_ms * NS_PER_MS };
	bool retimed = memcmp(&group->timing, &timing, sizeof(timing)) != 0;

	group->timing = timing;
	group->parent_set = request->set->parent_id;
	for (size_t i = 0; i < group->count; i++) {
		struct weft_group_member *member = &group->members[i];

		member->position = find_position(request, &member->nexthop, i);
		member->weight = member->standby_weight = 0;
		if (member->position == GROUP_NOT_IN_SET)
			continue;
		read_remote(member, request->set->members[member->position]);
		member->withdrawn = group_member_is_withdrawn(request->set, member->position);
		member->weight = request->group->weights[member->position];
		member->standby_weight = group_standby_weight(request->group, member->position);
	}
	return set_standby(group, request->group->standby_class_id) &&
	       program(group, retimed, request->set->gentle, model);
}

uint16_t group_member_on(const struct group *group, uint32_t ifindex)
{
	uint16_t found = WEFT_NO_MEMBER;

	for (size_t i = 0; group && i < group->count; i++) {
		if (!group->members[i].live_weight || group->members[i].nexthop.ifindex != ifindex)
			continue;
		if (found != WEFT_NO_MEMBER)
			return WEFT_NO_MEMBER;
		found = i;
	}
	return found;
}

bool group_catch_up(struct group *group)
{
	return program(group, false, false, NULL);
}

bool group_take_link(struct group *group, uint32_t ifindex)
{
	bool uses_it = false;

	for (size_t i = 0; i < group->count; i++) {
		if (group->members[i].nexthop.ifindex != ifindex)
			continue;
		uses_it = true;
		group->lost_link |= group->members[i].live_weight && !links_is_up(ifindex);
	}
	return uses_it;
}

bool group_take_withdrawals(struct group *group, const Weft__PathSet *set, uint32_t ifindex)
{
	bool changed = false;

	for (size_t i = 0; i < group->count; i++) {
		struct weft_group_member *member = &group->members[i];
		bool before = member->withdrawn;

		if (member->position != GROUP_NOT_IN_SET &&
		    (!ifindex || member->nexthop.ifindex == ifindex))
			member->withdrawn = group_member_is_withdrawn(set, member->position);
		changed |= member->withdrawn != before;
	}
	return changed;
}

void group_move_bucket(struct group *group, size_t index, uint16_t member, uint64_t force_ns)
{
	backend->group_read(group->handle, buckets);
	buckets[index].target = member;
	buckets[index].deadline_ns = weft_moves_deadline_ns(monotonic_ns(), force_ns);
	/* If that fails, the placer sees a move that found no gap. */
	backend->group_write(group->handle, buckets, group->timing.move_gap_ns);
	group_totals.writes++;
}
