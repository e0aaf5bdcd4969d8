// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What a table keeps when it is cleared. The other entries go first, and then the old fence gives
 * way to the planned one, which is added before it if there is room for both.
 */
#include "asic-shim/backend/sonic/acl.h"

/* The plan is of all that zebra has, so a fence that is not in it may go. */
static bool plan_is_whole;

void sonic_fence_trust_plan(bool trusts)
{
	plan_is_whole = trusts;
}

static bool is_in(const struct sonic_entry *entry)
{
	return entry->order.state == WEFT_ACL_ADDING || entry->order.state == WEFT_ACL_ACTIVE;
}

bool sonic_fence_is_frozen(const struct sonic_table *table, const struct sonic_entry *entry)
{
	return entry->in_fence && is_in(entry) && !table->broken &&
	       (!plan_is_whole || table->fence_is_too_large);
}

bool sonic_fence_has_frozen(const struct sonic_table *table)
{
	const struct sonic_entry *entry;

	index_each (&table->entries, entry)
		if (sonic_fence_is_frozen(table, entry))
			return true;
	return false;
}

bool sonic_fence_awaits_zebra(void)
{
	const struct sonic_table *table;

	sonic_each_table (table)
		if (!plan_is_whole && sonic_fence_has_frozen(table))
			return true;
	return false;
}

void sonic_fence_give_up(struct sonic_table *table)
{
	const struct sonic_entry *entry;
	bool stands = false;

	index_each (&table->entries, entry)
		stands |= entry->in_fence && entry->order.state == WEFT_ACL_ACTIVE;
	table->fence_is_stuck = true;
	table->broken |= !stands;
}

bool sonic_fence_want(struct sonic_table *table)
{
	bool as_it_is = !plan_is_whole || table->fence_is_too_large || table->fence_is_stuck ||
			table->state != WEFT_ACL_ACTIVE;
	size_t planned = 0, old = 0;
	struct sonic_entry *entry;
	bool is_tight, is_reached = true;

	index_each (&table->entries, entry) {
		bool is_held = entry->order.state != WEFT_ACL_ABSENT;

		as_it_is |= is_held && !entry->in_fence;
		planned += entry->in_fence && entry->planned;
		old += entry->in_fence && is_held && !entry->planned;
	}
	is_tight = !as_it_is && old && planned && old + planned > table->room;
	if (is_tight && !table->was_tight)
		log_line(
			"%s has no room for its new fence beside the old: tenants are open meanwhile",
			table->name);
	table->was_tight = is_tight;

	index_each (&table->entries, entry) {
		entry->order.wanted = entry->in_fence && !table->broken &&
				      (as_it_is || entry->planned) &&
				      (is_in(entry) || !(as_it_is || is_tight));
		is_reached &= entry->order.wanted == (entry->order.state != WEFT_ACL_ABSENT);
	}
	return is_reached;
}
