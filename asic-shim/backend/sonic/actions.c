// SPDX-License-Identifier: GPL-2.0-or-later
/* What becomes of one class of a path set: ordinary routing, a redirect or a drop. */
#include <stdlib.h>
#include <string.h>

#include "asic-shim/backend/sonic/acl.h"
#include "asic-shim/linux/links.h"
#include "daemon/text.h"

#define NARROW_MS 60000

static int compare_addresses(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct weft_nexthop));
}

static struct index actions = { .compare = sonic_compare_names };
static struct problem unweighted, narrowed;
static uint64_t narrow_until_ms; /* or 0 */

static struct sonic_action *intern(char *field)
{
	return sonic_intern(&actions, field, sizeof(struct sonic_action));
}

struct sonic_action *sonic_action_forward(void)
{
	return intern(text_format(SONIC_FORWARD));
}

struct sonic_action *sonic_action_drop(void)
{
	return intern(text_format(SONIC_DROP));
}

static size_t next_live(const struct backend_group *group, size_t from)
{
	while (from < group->count && !group->members[from].buckets)
		from++;
	return from;
}

/* The weights need be equal only to within a bucket. */
static bool split_alike(const struct backend_group *a, const struct backend_group *b)
{
	size_t i = next_live(a, 0), j = next_live(b, 0);

	for (; i < a->count && j < b->count; i = next_live(a, i + 1), j = next_live(b, j + 1))
		if (compare_addresses(&a->members[i].nexthop, &b->members[j].nexthop) ||
		    (a->size == b->size &&
		     abs((int)a->members[i].buckets - (int)b->members[j].buckets) > 1))
			return false;
	return i == a->count && j == b->count;
}

static bool is_even(const struct backend_group *group)
{
	uint32_t least = UINT32_MAX, most = 0;

	for (size_t i = next_live(group, 0); i < group->count; i = next_live(group, i + 1)) {
		least = group->members[i].buckets < least ? group->members[i].buckets : least;
		most = group->members[i].buckets > most ? group->members[i].buckets : most;
	}
	return most - least <= 1;
}

/* NULL if no member can be used. */
static struct sonic_action *redirect(const struct backend_group *group)
{
	const char *comma = "";
	struct text text;

	fputs(SONIC_REDIRECT, text_open(&text));
	for (size_t i = next_live(group, 0); i < group->count; i = next_live(group, i + 1)) {
		const struct weft_nexthop *nexthop = &group->members[i].nexthop;

		if (!sonic_neighbor_is_usable(nexthop))
			continue;
		if (*comma && narrow_until_ms) {
			problem_raise(&narrowed,
				      "orchagent refuses a redirect to several next hops, as "
				      "when no next-hop group is free, so each has only one");
			break;
		}
		fprintf(text.file, "%s%s@%s", comma, text_of_address(&nexthop->gateway).text,
			links_find(nexthop->ifindex)->name);
		comma = ",";
	}
	fputc('\n', text.file);
	if (*comma)
		return intern(text_close(&text));
	free(text_close(&text));
	return NULL;
}

struct sonic_action *sonic_action_for(struct shadow_set *set, const struct sonic_lookup *lookup)
{
	const struct backend_group *ordinary =
		lookup->is_tenant ? NULL : shadow_outcome(set, WEFT_DEFAULT_CLASS).group;
	struct shadow_outcome outcome = shadow_outcome(set, lookup->choice.class_id);
	const struct backend_group *group = outcome.group;

	for (int standbys = 0; group && standbys <= BACKEND_MAX_STANDBYS; standbys++) {
		struct sonic_action *action;

		if (ordinary && split_alike(group, ordinary))
			return sonic_action_forward();
		action = redirect(group);
		if (action && !is_even(group))
			problem_raise(&unweighted,
				      "an ACL entry has no weights, so a %s of path set %u "
				      "is split evenly",
				      lookup->is_tenant ? "tenant" : "class", set->id);
		if (action)
			return action;
		group = group->has_standby ? shadow_outcome(set, group->standby_class_id).group
					   : NULL;
	}
	return outcome.may_use_default && !lookup->is_tenant ? sonic_action_forward()
							     : sonic_action_drop();
}

void sonic_actions_narrow(void)
{
	narrow_until_ms = monotonic_ms() + NARROW_MS;
	shadow.classifier_changed = true;
}

void sonic_actions_maintain(void)
{
	if (!narrow_until_ms || monotonic_ms() < narrow_until_ms)
		return;
	narrow_until_ms = 0;
	shadow.classifier_changed = true;
}

void sonic_actions_reset(void)
{
	struct sonic_action *action;

	problem_clear(&unweighted);
	problem_clear(&narrowed);
	index_each (&actions, action)
		sonic_forget(&actions, action);
}
