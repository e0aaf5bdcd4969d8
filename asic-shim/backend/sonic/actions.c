// SPDX-License-Identifier: GPL-2.0-or-later
/* What becomes of one class of a path set: ordinary routing, a redirect or a drop. */
#include <stdlib.h>
#include <string.h>

#include "asic-shim/backend/sonic/sonic.h"
#include "asic-shim/linux/links.h"
#include "daemon/text.h"

static int compare_addresses(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct weft_nexthop));
}

static struct index actions = { .compare = sonic_compare_names };
static struct index resolved = { .compare = compare_addresses };
static struct problem unweighted;

static struct sonic_action *intern(char *field)
{
	return sonic_intern(&actions, field, sizeof(struct sonic_action));
}

struct sonic_action *sonic_action_forward(void)
{
	return intern(text_format("PACKET_ACTION\nFORWARD\n"));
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

/* orchagent refuses the whole entry for one next hop that is unresolved. */
static struct sonic_action *redirect(const struct backend_group *group)
{
	const char *comma = "";
	bool any_resolved = false;
	struct text text;

	for (size_t i = next_live(group, 0); i < group->count; i = next_live(group, i + 1))
		any_resolved |= index_find(&resolved, &group->members[i].nexthop) != NULL;

	fputs("REDIRECT_ACTION\n", text_open(&text));
	for (size_t i = next_live(group, 0); i < group->count; i = next_live(group, i + 1)) {
		const struct weft_nexthop *nexthop = &group->members[i].nexthop;
		const struct link *link = links_find(nexthop->ifindex);

		if (!link || (any_resolved && !index_find(&resolved, nexthop)))
			continue;
		fprintf(text.file, "%s%s@%s", comma, text_of_address(&nexthop->gateway).text,
			link->name);
		comma = ",";
	}
	fputc('\n', text.file);
	return intern(text_close(&text));
}

struct sonic_action *sonic_action_for(struct shadow_set *set, uint32_t class_id)
{
	const struct backend_group *ordinary = shadow_outcome(set, WEFT_DEFAULT_CLASS).group;
	struct shadow_outcome outcome = shadow_outcome(set, class_id);

	if (!outcome.group && !outcome.may_use_default)
		return intern(text_format("PACKET_ACTION\nDROP\n"));
	if (!outcome.group || (ordinary && split_alike(outcome.group, ordinary)))
		return sonic_action_forward();
	if (!is_even(outcome.group))
		problem_raise(&unweighted,
			      "an ACL entry has no weights, so a class of path set %u "
			      "is split evenly",
			      set->id);
	return redirect(outcome.group);
}

void sonic_actions_reset(void)
{
	struct sonic_action *action;

	problem_clear(&unweighted);
	index_each (&actions, action)
		sonic_forget(&actions, action);
}

int sonic_neighbor_set(const struct weft_nexthop *neighbor, const uint8_t mac[ETH_ALEN])
{
	shadow.classifier_changed |= !index_find(&resolved, neighbor);
	index_find_or_add(&resolved, neighbor, struct weft_nexthop);
	return 0;
}

void sonic_neighbor_remove(const struct weft_nexthop *neighbor)
{
	struct weft_nexthop *known = index_find(&resolved, neighbor);

	if (!known)
		return;
	index_delete(&resolved, known);
	shadow.classifier_changed = true;
}
