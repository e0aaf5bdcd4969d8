// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "asic-shim/neighbors.h"
#include "asic-shim/set.h"
#include "asic-shim/system.h"
#include "core/capacity.h"

const char *set_check(const Weft__PathSet *message)
{
	struct weft_nexthop nexthop;

	if (message->n_members > WEFT_MAX_PATHS)
		return "the path set has too many members";
	for (size_t i = 0; i < message->n_members; i++)
		if (!weft_nexthop_read(&nexthop, message->members[i]->nexthop))
			return "a member needs an ifindex and a well-formed gateway";

	if (message->n_groups > SET_MAX_CLASSES)
		return "the path set has too many groups";
	if (!message->n_groups || message->groups[0]->class_id != WEFT_DEFAULT_CLASS)
		return "the first group must be for class 0";
	for (size_t i = 0; i < message->n_groups; i++) {
		const Weft__Group *group = message->groups[i];

		if (group->n_weights != message->n_members ||
		    (group->n_standby_weights && group->n_standby_weights != message->n_members))
			return "a group needs one weight for each member";
		for (size_t earlier = 0; earlier < i; earlier++)
			if (message->groups[earlier]->class_id == group->class_id)
				return "a class has two groups";
	}
	return NULL;
}

static Weft__PathSet *copy_message(const Weft__PathSet *message)
{
	uint8_t *packed = must_calloc(weft__path_set__get_packed_size(message), 1);
	size_t size = weft__path_set__pack(message, packed);
	Weft__PathSet *copy = must_have(weft__path_set__unpack(NULL, size, packed));

	free(packed);
	return copy;
}

void set_define(struct set *set, const Weft__PathSet *message)
{
	struct weft_nexthop *members = NULL;

	if (message) {
		members = must_calloc(message->n_members, sizeof(*members));
		for (size_t i = 0; i < message->n_members; i++) {
			weft_nexthop_read(&members[i], message->members[i]->nexthop);
			neighbors_hold_gateway(&members[i]);
		}
	}
	if (set->wanted) {
		for (size_t i = 0; i < set->wanted->n_members; i++)
			neighbors_release_gateway(&set->members[i]);
		weft__path_set__free_unpacked(set->wanted, NULL);
		free(set->members);
	}
	set->wanted = message ? copy_message(message) : NULL;
	set->members = members;
}

/* The group that forwards that class now, or NULL if the set has none at all. */
static struct group *serving_group(const struct set *set, uint32_t class_id)
{
	if (!set || !set->group_count)
		return NULL;
	for (size_t i = 0; i < set->group_count; i++)
		if (group_class(set->groups[i]) == class_id)
			return set->groups[i];
	return set->groups[0];
}

/* Destroys those of `groups` that are not among `kept`, and frees the array. */
static void discard(struct group **groups, size_t count, struct group *const *kept,
		    size_t kept_count)
{
	for (size_t i = 0; i < count; i++) {
		size_t at = 0;

		while (at < kept_count && kept[at] != groups[i])
			at++;
		if (groups[i] && at == kept_count)
			group_destroy(groups[i]);
	}
	free(groups);
}

static bool reserve_groups(const struct set *set, struct group **groups)
{
	const Weft__PathSet *wanted = set->wanted;

	for (size_t i = 0; i < wanted->n_groups; i++) {
		uint32_t class_id = wanted->groups[i]->class_id;
		struct group *old = serving_group(set, class_id);

		if (old && group_class(old) == class_id &&
		    group_has_members(old, set->members, wanted->n_members))
			groups[i] = old;
		else
			groups[i] =
				group_create(set->id, class_id, set->members, wanted->n_members);
		if (!groups[i])
			return false;
	}
	return true;
}

static bool write_groups(const struct set *set, struct group **groups, const struct set *parent)
{
	const Weft__PathSet *wanted = set->wanted;
	struct group_timing timing = { wanted->move_gap_us * NS_PER_US,
				       wanted->move_force_ms * NS_PER_MS };

	/* The default group last, so that no class falls into it while its own is on the way. */
	for (size_t i = wanted->n_groups; i--;) {
		const Weft__Group *weights = wanted->groups[i];
		const struct group *model =
			serving_group(set->group_count ? set : parent, weights->class_id);

		if (!group_update(groups[i], weights, timing, model))
			return false;
	}
	return true;
}

bool set_program(struct set *set, const struct set *parent)
{
	size_t count = set->wanted->n_groups;
	struct group **groups = must_calloc(count, sizeof(*groups));

	if (!reserve_groups(set, groups) || !write_groups(set, groups, parent)) {
		discard(groups, count, set->groups, set->group_count);
		set_unprogram(set);
		return false;
	}
	discard(set->groups, set->group_count, groups, count);
	set->groups = groups;
	set->group_count = count;
	return true;
}

void set_unprogram(struct set *set)
{
	discard(set->groups, set->group_count, NULL, 0);
	set->groups = NULL;
	set->group_count = 0;
}
