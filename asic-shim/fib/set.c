// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "asic-shim/fib/carrier.h"
#include "asic-shim/fib/set.h"
#include "asic-shim/linux/links.h"
#include "asic-shim/linux/neighbors.h"
#include "core/paths.h"
#include "daemon/message.h"
#include "daemon/system.h"

/* The position of the group that a class uses. */
static size_t group_of_class(const Weft__PathSet *message, uint32_t class_id)
{
	for (size_t i = 0; i < message->n_groups; i++)
		if (message->groups[i]->class_id == class_id)
			return i;
	return 0;
}

/* A loop is harmless: the back end gives up once it has tried every group in it. */
static bool chain_is_too_long(const Weft__PathSet *message, size_t position)
{
	size_t tried[BACKEND_MAX_STANDBYS + 1];

	for (size_t count = 0; count <= BACKEND_MAX_STANDBYS; count++) {
		const Weft__Number *standby = message->groups[position]->standby_class_id;

		if (!standby)
			return false;
		tried[count] = position;
		position = group_of_class(message, standby->value);
		for (size_t i = 0; i <= count; i++)
			if (tried[i] == position)
				return false;
	}
	return true;
}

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
		if (chain_is_too_long(message, i))
			return "a chain of standby classes is longer than 8";
	}
	return NULL;
}

static bool has_standby(const Weft__PathSet *message)
{
	for (size_t i = 0; message && i < message->n_groups; i++) {
		const Weft__Group *group = message->groups[i];

		if (group->standby_class_id)
			return true;
		for (size_t member = 0; member < group->n_standby_weights; member++)
			if (group->standby_weights[member])
				return true;
	}
	return false;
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
	if (has_standby(message))
		carrier_hold();
	if (has_standby(set->wanted))
		carrier_release();
	if (set->wanted) {
		for (size_t i = 0; i < set->wanted->n_members; i++)
			neighbors_release_gateway(&set->members[i]);
		weft__path_set__free_unpacked(set->wanted, NULL);
		free(set->members);
	}
	set->wanted = message ? message_copy(&message->base) : NULL;
	set->members = members;
}

struct group *set_serving_group(const struct set *set, uint32_t class_id)
{
	if (!set || !set->group_count)
		return NULL;
	for (size_t i = 0; i < set->group_count; i++)
		if (set->groups[i]->class_id == class_id)
			return set->groups[i];
	return set->groups[0];
}

struct group *set_live_group(const struct set *set, uint32_t class_id)
{
	for (int standbys = 0; standbys <= BACKEND_MAX_STANDBYS; standbys++) {
		struct group *group = set_serving_group(set, class_id);

		for (size_t i = 0; group && i < group->count; i++)
			if (group->members[i].live_weight)
				return group;
		if (!group || !group->has_standby)
			break;
		class_id = group->standby_class_id;
	}
	return NULL;
}

bool set_reaches_origin(const struct set *set, uint32_t class_id)
{
	const Weft__Group *group = set->wanted->groups[group_of_class(set->wanted, class_id)];

	for (size_t i = 0; i < set->wanted->n_members; i++)
		if ((group->weights[i] || group_standby_weight(group, i)) &&
		    links_is_up(set->members[i].ifindex) &&
		    !group_member_is_withdrawn(set->wanted, i))
			return true;
	return false;
}

static bool has_weight(const struct set *set, const uint64_t *weights, size_t count,
		       const struct weft_nexthop *nexthop)
{
	for (size_t i = 0; i < count; i++)
		if (weights[i] &&
		    (!nexthop || !memcmp(&set->members[i], nexthop, sizeof(*nexthop))))
			return true;
	return false;
}

static bool covers_class(const struct set *set, const struct set *other, size_t position)
{
	const Weft__Group *ours = set->wanted->groups[position];
	const Weft__Group *theirs = other->wanted->groups[position];
	const Weft__Number *standby = theirs->standby_class_id;

	if (ours->class_id != theirs->class_id || !ours->standby_class_id != !standby ||
	    (standby && standby->value != ours->standby_class_id->value))
		return false;
	for (size_t i = 0; i < theirs->n_weights; i++) {
		const struct weft_nexthop *nexthop = &other->members[i];

		if (theirs->weights[i] && !has_weight(set, ours->weights, ours->n_weights, nexthop))
			return false;
		if (theirs->n_standby_weights && theirs->standby_weights[i] &&
		    !has_weight(set, ours->standby_weights, ours->n_standby_weights, nexthop))
			return false;
	}
	/* A class that would be dropped there cannot wait. */
	return standby || has_weight(other, theirs->weights, theirs->n_weights, NULL) ||
	       !has_weight(set, ours->weights, ours->n_weights, NULL);
}

bool set_covers(const struct set *set, const struct set *other)
{
	if (set->wanted->n_groups != other->wanted->n_groups)
		return false;
	for (size_t i = 0; i < set->wanted->n_groups; i++)
		if (!covers_class(set, other, i))
			return false;
	return true;
}

bool set_is_narrowed(const struct set *set)
{
	for (size_t i = 0; i < set->group_count; i++)
		if (set->groups[i]->narrowed)
			return true;
	return false;
}

uint64_t set_digest(const struct set *set)
{
	uint64_t digest = 0;

	for (size_t i = 0; i < set->group_count; i++) {
		const struct group *group = set->groups[i];

		digest += weft_digest_class(group->class_id);
		for (size_t at = 0; at < group->count; at++)
			digest += weft_digest_weight(group->class_id, &group->members[at].nexthop,
						     group->members[at].weight);
	}
	return digest;
}

bool set_has_port(const struct set *set, uint32_t ifindex)
{
	for (size_t i = 0; i < set->wanted->n_members; i++)
		if (set->members[i].ifindex == ifindex)
			return true;
	return false;
}

double set_class_weight(const struct set *set, uint32_t class_id)
{
	const struct group *group = set_serving_group(set, class_id);
	double weight = 0;

	for (size_t i = 0; group && group->class_id == class_id && i < group->count; i++)
		weight += (double)group->members[i].live_weight;
	return weight;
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

static bool reserve_groups(const struct set *set, struct group **groups, const struct set *parent)
{
	const Weft__PathSet *wanted = set->wanted;

	for (size_t i = 0; i < wanted->n_groups; i++) {
		struct group_request request = { wanted, set->members, wanted->groups[i],
						 set->has_stand_in };
		struct group *old = set_serving_group(set, request.group->class_id);
		const struct group *model =
			old ? old : set_serving_group(parent, request.group->class_id);

		if (old && old->class_id != request.group->class_id)
			old = NULL;
		groups[i] = group_reserve(&request, old, model);
		if (!groups[i])
			return false;
	}
	return true;
}

static bool write_groups(const struct set *set, struct group **groups, const struct set *parent)
{
	const Weft__PathSet *wanted = set->wanted;

	/* The default group last, so that no class falls into it while its own is on the way. */
	for (size_t i = wanted->n_groups; i--;) {
		struct group_request request = { wanted, set->members, wanted->groups[i], false };
		const struct group *model =
			set_serving_group(set->group_count ? set : parent, request.group->class_id);

		if (!group_update(groups[i], &request, model))
			return false;
	}
	return true;
}

bool set_program(struct set *set, const struct set *parent)
{
	size_t count = set->wanted->n_groups;
	struct group **groups = must_calloc(count, sizeof(*groups));

	if (!reserve_groups(set, groups, parent) || !write_groups(set, groups, parent)) {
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
