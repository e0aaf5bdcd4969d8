// SPDX-License-Identifier: GPL-2.0-or-later
/* Entries that match no real packet, and show what the chip will take before it matters. */
#include <netinet/in.h>
#include <string.h>

#include "asic-shim/backend/sonic/acl.h"

#define DISCARD_PORT 9

/* It has every exact match, and goes from a reserved address to the same one. */
static struct sonic_entry *plan_trial(struct sonic_table *table, uint32_t number,
				      const char *action)
{
	static const uint8_t ipv4[4] = { 192, 0, 2, 1 }, ipv6[16] = { 1, [15] = 1 };
	size_t size = table->family == WEFT_IPV4 ? sizeof(ipv4) : sizeof(ipv6);
	struct sonic_request request = {
		.purpose = SONIC_FOR_TRIAL,
		.rule_position = WEFT_MAX_RULES,
		.ports = sonic_tables_ports(),
		.match = { .protocol = IPPROTO_UDP,
			   .has_dscp = true,
			   .has_source_port = true,
			   .source_port = { number, number },
			   .dest_port = DISCARD_PORT },
		.priority = SONIC_TRIAL_PRIORITY,
		.action = action,
	};

	weft_prefix_from_bytes(&request.match.source, size == sizeof(ipv4) ? ipv4 : ipv6, size,
			       8 * size);
	request.match.destination = request.match.source;
	return sonic_entry_plan(table, &request);
}

/* The action of some planned entry outside the fence, and a redirect if possible. Or NULL. */
static const char *action_to_test(const struct sonic_table *table)
{
	const struct sonic_entry *entry;
	const char *action = NULL;

	index_each (&table->entries, entry) {
		if (!entry->planned || entry->purpose == SONIC_FOR_TRIAL || entry->in_fence)
			continue;
		action = strstr(entry->fields, SONIC_REDIRECT);
		if (action)
			return action;
		action = SONIC_FORWARD;
	}
	return action;
}

bool sonic_trials_self_test(struct sonic_table *table)
{
	const char *action = table->tested == SONIC_TESTED_REDIRECT ? NULL : action_to_test(table);
	enum sonic_test test = action && strcmp(action, SONIC_FORWARD) != 0 ? SONIC_TESTED_REDIRECT
									    : SONIC_TESTED_FORWARD;
	struct sonic_entry *trial;

	if (!action || table->tested >= test)
		return true;
	sonic_entries_unplan(table, SONIC_FOR_TRIAL);
	trial = plan_trial(table, 1, action);
	if (!sonic_entry_find_counter(trial)) {
		/* orchagent names an entry's counter before it gives its status. */
		if (trial->order.state == WEFT_ACL_ACTIVE && sonic_is_connected())
			sonic_table_fail(table, "has failed its self-test",
					 "its entry has no counter");
		return false;
	}
	/* Only the counter's object says which of CRM's tables is ours. */
	sonic_send(SONIC_ASIC,
		   "HGET ASIC_STATE%sSAI_OBJECT_TYPE_ACL_COUNTER:%s SAI_ACL_COUNTER_ATTR_TABLE_ID",
		   sonic_separator(SONIC_ASIC), trial->counter);
	sonic_copy_oid(table->oid, sonic_receive(SONIC_ASIC));
	trial->planned = false;
	table->tested = test;
	return true;
}

static bool is_about_to_add_range(const struct sonic_entry *entry)
{
	return entry->order.due && entry->order.wanted && sonic_entry_has_range(entry);
}

/* The tables may share their room. So from a proof until its use, the other one adds nothing. */
static bool reserve(struct sonic_table *table)
{
	const struct sonic_table *other = &sonic_tables[table == sonic_tables];
	struct sonic_entry *entry;
	bool needs = false;

	index_each (&table->entries, entry)
		needs |=
			is_about_to_add_range(entry) ||
			(table->has_reserved &&
			 (entry->purpose == SONIC_FOR_TRIAL ||
			  (entry->order.state == WEFT_ACL_ADDING && sonic_entry_has_range(entry))));
	if (!table->has_reserved)
		table->proved_room = 0;
	table->has_reserved =
		needs && (table->has_reserved || !(other->has_reserved || other->moving));
	table->awaits_turn = other->has_reserved || (needs && !table->has_reserved);
	index_each (&table->entries, entry)
		entry->order.due &= table->has_reserved || !is_about_to_add_range(entry);
	return table->has_reserved;
}

bool sonic_trials_hold_up(const struct sonic_table *table)
{
	return sonic_tables[table == sonic_tables].has_reserved;
}

/* When the chip refuses an entry that has a port range, the orchagent of 202505 crashes. */
void sonic_trials_prove_room(struct sonic_table *table)
{
	size_t held = 0, active = 0, trials = 0, active_trials = 0, put_off = 0;
	struct sonic_entry *entry;

	if (!reserve(table))
		return;
	index_each (&table->entries, entry) {
		bool is_active = entry->order.state == WEFT_ACL_ACTIVE;

		held += entry->order.state != WEFT_ACL_ABSENT ||
			(entry->order.due && !sonic_entry_has_range(entry));
		active += is_active;
		trials += entry->purpose == SONIC_FOR_TRIAL;
		active_trials += entry->purpose == SONIC_FOR_TRIAL && is_active && entry->planned;
	}
	index_each (&table->entries, entry) {
		if (entry->purpose == SONIC_FOR_TRIAL && active_trials == trials) {
			table->proved_room = active;
			entry->planned = entry->order.wanted = false;
			entry->order.due = true;
		} else if (is_about_to_add_range(entry) &&
			   (trials || held++ >= table->proved_room)) {
			entry->order.due = false;
			put_off++;
		}
	}
	for (uint32_t n = 1; !trials && n <= put_off; n++) {
		entry = plan_trial(table, n, SONIC_FORWARD);
		entry->order.wanted = entry->order.due = true;
	}
}
