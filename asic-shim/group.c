// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "asic-shim/group_place.h"
#include "asic-shim/group_state.h"
#include "asic-shim/links.h"
#include "asic-shim/moves.h"
#include "asic-shim/placement.h"
#include "asic-shim/system.h"
#include "core/buckets.h"
#include "core/capacity.h"

/* With placement on, a bucket that is idle this long has nothing queued anywhere. */
#define DRAINED_NS NS_PER_S

struct group_totals group_totals;

/* Working space, too large for the stack. */
static struct backend_bucket buckets[WEFT_MAX_BUCKETS + WEFT_SPLITS];

static uint64_t standby_weight(const Weft__Group *group, size_t position)
{
	return group->n_standby_weights ? group->standby_weights[position] : 0;
}

/* Returns how many of the set's members the group needs: those from *first on. */
static size_t select_members(const struct group_request *request, size_t *first)
{
	size_t weighted = 0, last = 0;

	for (size_t i = 0; i < request->set->n_members; i++) {
		if (request->group->weights[i] || standby_weight(request->group, i)) {
			weighted++;
			last = i;
		}
	}
	*first = weighted > 1 ? 0 : last;
	return weighted > 1 ? request->set->n_members : weighted;
}

static size_t *total_of(const struct group *group)
{
	return group_is_small(group) ? &group_totals.small : &group_totals.tables;
}

struct group *group_create(const struct group_request *request)
{
	size_t first, count = select_members(request, &first);
	struct group *group = must_calloc(1, sizeof(*group) + count * sizeof(*group->members));

	group->path_set = request->set->id;
	group->class_id = request->group->class_id;
	group->handle = backend->group_create(group->path_set, group->class_id,
					      request->members + first, count, &group->size);
	if (!group->handle) {
		free(group);
		return NULL;
	}
	group->count = count;
	for (size_t i = 0; i < count; i++)
		group->members[i].nexthop = request->members[first + i];
	++*total_of(group);
	return group;
}

void group_destroy(struct group *group)
{
	backend->group_destroy(group->handle);
	group_place_free(group);
	group_totals.writes += group->written;
	--*total_of(group);
	free(group);
}

bool group_fits(const struct group *group, const struct group_request *request)
{
	size_t first, count = select_members(request, &first);

	if (count != group->count || request->group->class_id != group->class_id)
		return false;
	for (size_t i = 0; i < count; i++)
		if (memcmp(&group->members[i].nexthop, &request->members[first + i],
			   sizeof(*request->members)) != 0)
			return false;
	return true;
}

static uint16_t find_member(const struct group *group, const struct weft_nexthop *nexthop)
{
	for (size_t i = 0; i < group->count; i++)
		if (!memcmp(&group->members[i].nexthop, nexthop, sizeof(*nexthop)))
			return i;
	return WEFT_NO_MEMBER;
}

static void inherit_buckets(struct group *group, const struct group *model)
{
	uint16_t ours[WEFT_MAX_PATHS];
	size_t slots = model->size + (model->place ? WEFT_SPLITS : 0);

	group_place_inherit(group, model);
	backend->group_read(model->handle, buckets);
	for (size_t i = 0; i < model->count; i++)
		ours[i] = find_member(group, &model->members[i].nexthop);
	for (struct backend_bucket *bucket = buckets; bucket < buckets + slots; bucket++) {
		if (bucket->member < model->count)
			bucket->member = ours[bucket->member];
		if (bucket->target < model->count)
			bucket->target = ours[bucket->target];
		bucket->packets = 0;
	}
	for (size_t i = model->size; i < group->size; i++)
		buckets[i] = buckets[i - model->size];
}

static void load_buckets(struct group *group, const struct group *model)
{
	if (group->written)
		backend->group_read(group->handle, buckets);
	else if (model)
		inherit_buckets(group, model);
	else
		for (size_t i = 0; i < group->size + WEFT_SPLITS; i++)
			buckets[i] = (struct backend_bucket){ .member = WEFT_NO_MEMBER,
							      .target = WEFT_NO_MEMBER };
}

static void find_live_weights(const struct group *group, uint64_t *weights, bool *usable)
{
	bool standby = true;

	for (size_t i = 0; i < group->count; i++) {
		const struct group_member *member = &group->members[i];

		usable[i] = (member->weight || member->standby_weight) &&
			    links_is_up(member->nexthop.ifindex);
		if (usable[i] && member->weight)
			standby = false;
	}
	for (size_t i = 0; i < group->count; i++) {
		const struct group_member *member = &group->members[i];

		weights[i] = !usable[i] ? 0 : standby ? member->standby_weight : member->weight;
	}
}

static void plan(struct group *group, const uint64_t *weights, const bool *usable, bool gentle)
{
	bool heavy[WEFT_MAX_BUCKETS];
	struct moves_goal goal = { group->count,
				   weights,
				   usable,
				   group->timing.move_gap_ns,
				   group->timing.move_force_ns,
				   heavy };
	uint64_t now_ns = monotonic_ns();

	if (placement_is_on()) {
		goal.move_gap_ns += DRAINED_NS;
		if (gentle)
			goal.move_force_ns = placement_force_ns();
	}
	group_place_find_heavy(group, heavy);
	moves_plan(buckets, group->size, &goal, now_ns);
	for (size_t i = 0; group->place && i < WEFT_SPLITS; i++) {
		uint32_t hash = group->place->splits.hashes[i];

		if (hash)
			moves_follow_bucket(&buckets[group->size + i], &buckets[hash % group->size],
					    &goal, now_ns);
	}
}

static bool program(struct group *group, bool changed, bool gentle, const struct group *model)
{
	uint64_t weights[WEFT_MAX_PATHS];
	bool usable[WEFT_MAX_PATHS], reweighted = false;

	find_live_weights(group, weights, usable);
	for (size_t i = 0; i < group->count; i++) {
		struct group_member *member = &group->members[i];

		reweighted |= member->live_weight != weights[i];
		changed |= member->usable != usable[i];
		member->live_weight = weights[i];
		member->usable = usable[i];
	}
	if (group->written && !changed && !reweighted)
		return true;

	load_buckets(group, model);
	plan(group, weights, usable, gentle && !changed);
	if (backend->group_write(group->handle, buckets, group->timing.move_gap_ns))
		return false;
	group->written = true;
	group_totals.writes++;
	if (reweighted)
		group_forget_recent_bytes(group);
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
	return !backend->group_set_standby ||
	       !backend->group_set_standby(group->handle, standby ? &standby->value : NULL);
}

static void read_remote(struct group_member *member, const Weft__Member *message)
{
	const Weft__Number *permille = message->remote_congestion_permille;

	member->remote = permille ? weft_congestion_of(permille->value / 1000.0)
				  : (struct weft_congestion){ 0 };
	member->remote_bytes_per_s = message->remote_bytes_per_s;
}

bool group_update(struct group *group, const struct group_request *request,
		  const struct group *model)
{
	struct group_timing timing = { request->set->move_gap_us * NS_PER_US,
				       request->set->move_force_ms * NS_PER_MS };
	bool retimed = memcmp(&group->timing, &timing, sizeof(timing)) != 0;
	size_t first;

	select_members(request, &first);
	group->timing = timing;
	group->by_ratings = request->set->by_ratings;
	for (size_t i = 0; i < group->count; i++) {
		struct group_member *member = &group->members[i];

		member->position = first + i;
		read_remote(member, request->set->members[member->position]);
		member->weight = request->group->weights[member->position];
		member->standby_weight = standby_weight(request->group, member->position);
	}
	return set_standby(group, request->group->standby_class_id) &&
	       program(group, retimed, request->set->gentle, model);
}

bool group_follow_link(struct group *group, uint32_t ifindex)
{
	for (size_t i = 0; i < group->count; i++)
		if (group->members[i].nexthop.ifindex == ifindex)
			return program(group, false, false, NULL);
	return true;
}

void group_end_placement(struct group *group)
{
	static const struct weft_splits none;

	if (group_is_small(group))
		return;
	group_place_free(group);
	backend->group_set_splits(group->handle, &none);
	program(group, true, false, NULL);
}
