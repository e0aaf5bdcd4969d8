// SPDX-License-Identifier: GPL-2.0-or-later
/* When a group is made, kept and destroyed. */
#include <stdlib.h>
#include <string.h>

#include "asic-shim/fib/budget.h"
#include "asic-shim/fib/sharing.h"
#include "asic-shim/linux/links.h"
#include "core/buckets.h"
#include "core/flow.h"
#include "daemon/system.h"

struct group_totals group_totals;
struct group_list group_list = TAILQ_HEAD_INITIALIZER(group_list);

static size_t wide_total;

static bool is_weighted(const struct group_request *request, size_t position)
{
	return request->group->weights[position] || group_standby_weight(request->group, position);
}

static size_t weighted_members(const struct group_request *request)
{
	size_t weighted = 0;

	for (size_t i = 0; i < request->set->n_members; i++)
		weighted += is_weighted(request, i);
	return weighted;
}

/* Returns how many of the set's members the group needs: those from *first on. */
static size_t select_members(const struct group_request *request, size_t *first)
{
	size_t weighted = weighted_members(request);

	*first = 0;
	while (weighted == 1 && !is_weighted(request, *first))
		++*first;
	return weighted > 1 ? request->set->n_members : weighted;
}

static size_t wide_buckets(const struct group *group)
{
	return group->size > WEFT_NARROW_BUCKETS ? group->size : 0;
}

static size_t *total_of(const struct group *group)
{
	if (group->borrows)
		return &group_totals.borrowers;
	return group_is_small(group) ? &group_totals.small : &group_totals.tables;
}

static struct group *create_with(const struct group_request *request, size_t first, size_t count,
				 size_t size, bool borrows)
{
	size_t asked = size;
	struct group *group = must_calloc(1, sizeof(*group) + count * sizeof(*group->members));

	group->path_set = request->set->id;
	group->class_id = request->group->class_id;
	group->borrows = borrows;
	if (!borrows) {
		group->handle = backend->group_create(group->path_set, group->class_id,
						      request->members + first, count, &size);
		if (!group->handle) {
			free(group);
			return NULL;
		}
	}
	group->size = group->budget.next_size = group->budget.planned_size = size;
	group->asked_size = asked;
	group->count = count;
	for (size_t i = 0; i < count; i++)
		group->members[i].nexthop = request->members[first + i];
	++*total_of(group);
	if (!group_is_small(group)) {
		group_totals.entries += size;
		wide_total += wide_buckets(group);
		group->budget.listed = true;
		TAILQ_INSERT_TAIL(&group_list, group, budget.link);
	}
	return group;
}

static struct group *create(const struct group_request *request, size_t size, bool borrows)
{
	size_t first, count = select_members(request, &first);

	return create_with(request, first, count, size, borrows);
}

/* Each origin ranks the members in its own order, so that they spread, and stay as others fail. */
static size_t favourite_member(const struct group_request *request)
{
	uint64_t best_rank = 0;
	size_t best = 0;

	for (size_t i = 0; i < request->set->n_members; i++) {
		uint32_t ifindex = request->members[i].ifindex;
		uint64_t merit =
			1 + (request->group->weights[i] > 0) +
			2 * (links_is_up(ifindex) && !group_member_is_withdrawn(request->set, i));
		uint64_t rank =
			merit << 32 | (uint32_t)weft_hash_step(request->set->origin, ifindex);

		if (is_weighted(request, i) && rank > best_rank) {
			best_rank = rank;
			best = i;
		}
	}
	return best;
}

/* The kernel's route would mix the classes. One of the class's own paths keeps it apart. */
static struct group *narrow(const struct group_request *request, struct group *old)
{
	size_t member = favourite_member(request);
	struct group *group;

	if (old && old->narrowed && group_find_member(old, &request->members[member], 0) == 0)
		return old;
	group = create_with(request, member, 1, 1, false);
	if (group)
		group->narrowed = true;
	return group;
}

void group_destroy(struct group *group)
{
	if (group->budget.listed) {
		group_totals.entries -= group->size;
		wide_total -= wide_buckets(group);
		group->budget.listed = false;
		TAILQ_REMOVE(&group_list, group, budget.link);
	}
	sharing_review_borrowers(group);
	if (group->lender)
		group->lender->borrowers--;
	if (group->handle)
		backend->group_destroy(group->handle);
	free(group->placement.input.members);
	free(group->placement.buckets);
	group_totals.writes += group->written;
	--*total_of(group);
	free(group);
}

static bool has_same_members(const struct group *group, const struct group_request *request)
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

/* Whether a group that cannot be replaced still has a table, and a path that is wanted. */
static bool can_stay(struct group *old, const struct group_request *request)
{
	size_t wanted = 0, held = 0;

	if (!old || group_is_small(old) || !old->budget.next_size || old->borrows)
		return false;
	for (size_t i = 0; i < request->set->n_members; i++) {
		if (!is_weighted(request, i))
			continue;
		wanted++;
		held += group_find_member(old, &request->members[i], i) != WEFT_NO_MEMBER;
	}
	old->budget.lacks_members = held < wanted;
	return held;
}

/* The size to ask for where there is no budget. */
static size_t size_for(const struct group_request *request, const struct group *model)
{
	if (backend_config.group_size)
		return backend_config.group_size;
	return weft_buckets_size(weighted_members(request), model ? model->size : 0, wide_total);
}

/* It goes by the size that was asked for, as a back end may have given another. */
static bool has_outgrown(const struct group *old, const struct group_request *request)
{
	return !budget_is_on() && !backend_config.group_size &&
	       weft_buckets_size(weighted_members(request), 0, wide_total) > old->asked_size;
}

struct group *group_reserve(const struct group_request *request, struct group *old,
			    const struct group *model)
{
	bool same = old && has_same_members(old, request);
	size_t first, count = select_members(request, &first), size;
	struct group *group;

	if (same && old->budget.next_size == old->size) {
		old->budget.lacks_members = old->narrowed = false;
		group = has_outgrown(old, request) ? create(request, size_for(request, old), false)
						   : NULL;
		return group ? group : old;
	}
	if (!budget_is_on() || count <= 1) {
		group = create(request, size_for(request, model), false);
		if (group || count <= 1 || request->set->n_groups == 1 || request->can_wait)
			return group;
		return narrow(request, old);
	}

	size = budget_size_for(count, old, model);
	group = size ? create(request, size, false) : NULL;
	if (group)
		return group;
	return can_stay(old, request) || (same && old->borrows) ? old : create(request, 0, true);
}
