// SPDX-License-Identifier: GPL-2.0-or-later
/* Takes one table's entries from what the chip has to what is planned. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "asic-shim/backend/sonic/acl.h"

/* So that routes do not wait long behind our entries in orchagent's queue. */
#define MAX_ADDS_AT_ONCE 64
/* An entry is invalid while orchagent lacks its next hop, which may be only just behind. */
#define MAX_REFUSALS 3
#define REFUSAL_PAUSE_MS 100

static bool is_on_its_way(const struct sonic_entry *entry)
{
	return entry->order.state == WEFT_ACL_ADDING || entry->order.state == WEFT_ACL_REMOVING;
}

static void send_entry(struct sonic_entry *entry, bool add)
{
	sonic_produce(SONIC_RULES, entry->key, add ? entry->fields : NULL);
	entry->order.state = add ? WEFT_ACL_ADDING : WEFT_ACL_REMOVING;
	entry->sent_ms = monotonic_ms();
	entry->was_active &= !add;
	entry->counter[0] = 0;
}

static bool needs_group(const struct sonic_entry *entry)
{
	const char *next_hops = entry->fields ? strstr(entry->fields, SONIC_REDIRECT) : NULL;

	return next_hops && strchr(next_hops, ',');
}

static void note_invalid(struct sonic_table *table, const struct sonic_entry *entry)
{
	sonic_neighbors_doubt();
	table->next_add_ms = monotonic_ms() + REFUSAL_PAUSE_MS;
	if (++table->refusals < MAX_REFUSALS)
		return;
	if (needs_group(entry)) {
		table->refusals = 0;
		sonic_actions_narrow();
	} else if (entry->purpose == SONIC_FOR_TRIAL) {
		sonic_table_fail(table, "has failed its self-test", "its entry is left Inactive");
	} else {
		sonic_table_fail(table, "has an entry that is left Inactive", entry->key);
	}
}

void sonic_steps_survey(struct sonic_table *table, bool all)
{
	struct sonic_entry *entry, *invalid = NULL;
	struct index refused = { .compare = sonic_compare_names };
	bool full = false, silent = false;
	size_t held = 0;

	index_each (&table->entries, entry)
		if (is_on_its_way(entry) || (all && entry->order.state == WEFT_ACL_ACTIVE))
			sonic_progress_ask(SONIC_RULES, entry->key);
	index_each (&table->entries, entry) {
		enum sonic_progress progress = SONIC_ACTIVE;

		if (entry->order.state == WEFT_ACL_ABSENT)
			continue;
		if (is_on_its_way(entry) || all)
			progress = sonic_progress_receive();
		/* One that is being removed may have been there when another was refused. */
		entry->was_active |= progress == SONIC_ACTIVE;
		held += entry->was_active;
		sonic_progress_follow(&entry->order.state, &entry->sent_ms, progress);
		if (entry->order.state != WEFT_ACL_ACTIVE)
			entry->counter[0] = 0;
		if (progress == SONIC_INVALID || progress == SONIC_NO_ROOM)
			index_add(&refused, entry);
		if (progress == SONIC_INVALID && entry->planned && entry->purpose == SONIC_FOR_FLOW)
			sonic_redirect_note_refusal(entry->flow_id);
		else if (progress == SONIC_INVALID && entry->planned)
			invalid = entry;
		full |= progress == SONIC_NO_ROOM;
		silent |= progress == SONIC_TAKEN &&
			  monotonic_ms() > entry->sent_ms + SONIC_GIVE_UP_MS;
	}

	index_each (&refused, entry)
		send_entry(entry, false);
	sonic_drain(SONIC_APPL);
	/* Only the fence is added to a table that has failed. */
	if (table->failed && ((invalid && invalid->in_fence) || (full && !held)))
		sonic_fence_give_up(table);
	if (invalid)
		note_invalid(table, invalid);
	if (full && !held)
		sonic_table_fail(table, "has failed its self-test", "the chip takes no entry");
	else if (full)
		sonic_room_note_refusal(table, held);
	if (silent) {
		sonic_fence_give_up(table);
		sonic_table_fail(table, "has an entry with no status", "see orchagent's log");
	}
	if (refused.count)
		sonic_entries_unplan(table, SONIC_FOR_TRIAL);
	index_remove_all(&refused);
}

void sonic_steps_delete_pending(struct sonic_table *table)
{
	struct sonic_entry *entry;

	index_each (&table->entries, entry) {
		if (entry->order.state != WEFT_ACL_ADDING)
			continue;
		sonic_progress_ask(SONIC_RULES, entry->key);
		if (sonic_progress_receive() == SONIC_NO_ROOM)
			send_entry(entry, false);
		sonic_drain(SONIC_APPL);
	}
}

/* While the self-test runs, the other entries stay as they are. */
static bool is_wanted(const struct sonic_entry *entry, bool tested)
{
	if (tested || entry->purpose == SONIC_FOR_TRIAL)
		return entry->planned;
	return entry->order.state == WEFT_ACL_ADDING || entry->order.state == WEFT_ACL_ACTIVE;
}

/* Its priority tells even of one that an earlier shim left. */
static bool is_for_flow(const struct sonic_entry *entry)
{
	return entry->order.priority == SONIC_FLOW_PRIORITY;
}

static bool is_shed(const struct sonic_table *table, const struct sonic_entry *entry)
{
	return table->shedding && is_for_flow(entry);
}

static void mark_due(struct sonic_table *table, bool to_plan, bool tested)
{
	struct weft_acl_entry **list = must_calloc(table->entries.count + 1, sizeof(*list));
	size_t count = 0, adding = 0, held = sonic_entries_held(table), max_adds = 0;
	struct sonic_entry *entry;

	index_each (&table->entries, entry) {
		if (to_plan)
			entry->order.wanted =
				(is_wanted(entry, tested) && !is_shed(table, entry)) ||
				sonic_fence_is_frozen(table, entry);
		adding += entry->order.state == WEFT_ACL_ADDING;
		list[count++] = &entry->order;
	}
	if (held < table->room && adding < MAX_ADDS_AT_ONCE &&
	    monotonic_ms() >= table->next_add_ms && !sonic_trials_hold_up(table))
		max_adds = MIN(table->room - held, MAX_ADDS_AT_ONCE - adding);
	weft_acl_next(list, count, max_adds);
	free(list);
	/* These need not wait their turn, as a flow only falls back to its class. */
	index_each (&table->entries, entry)
		entry->order.due |= is_shed(table, entry) && entry->order.state == WEFT_ACL_ACTIVE;
}

static uint32_t range_of(const struct sonic_entry *entry)
{
	return (uint32_t)entry->order.match.source_port.low << 16 |
	       entry->order.match.source_port.high;
}

/* Puts off the additions for whose port ranges the chip has no room yet. True if there are any. */
static bool put_off_ranges(struct sonic_table *table)
{
	struct index ranges = { .compare = index_compare_u32 };
	struct sonic_entry *entry;
	struct sonic_table *each;
	bool any = false;
	uint32_t range;

	sonic_each_table (each)
		index_each (&each->entries, entry) {
			range = range_of(entry);
			if (sonic_entry_has_range(entry) && entry->order.state != WEFT_ACL_ABSENT)
				index_find_or_add(&ranges, &range, uint32_t);
		}
	index_each (&table->entries, entry) {
		range = range_of(entry);
		if (!entry->order.due || !sonic_entry_has_range(entry) ||
		    index_find(&ranges, &range))
			continue;
		if (ranges.count < SONIC_MAX_PORT_RANGES) {
			index_find_or_add(&ranges, &range, uint32_t);
		} else {
			entry->order.due = false;
			any = true;
		}
	}
	index_delete_all(&ranges);
	return any;
}

/* The tables share the ranges, so the other one may be about to free some. */
static bool is_stuck_on_old_ranges(const struct sonic_table *table)
{
	const struct sonic_entry *entry;
	const struct sonic_table *each;

	sonic_each_table (each)
		if (each->moving || each->awaits_turn)
			return false;
	index_each (&table->entries, entry)
		if (!entry->planned && sonic_entry_has_range(entry))
			return true;
	return false;
}

static void drain(struct sonic_table *table, const char *what)
{
	log_line("%s has no room for its new %s beside the old, so it is emptied first: "
		 "IPv%u traffic ignores its classes and pins meanwhile",
		 table->name, what, table->family);
	table->draining = true;
}

static void make_room(struct sonic_table *table)
{
	const struct sonic_entry *entry;

	index_each (&table->entries, entry)
		if (is_for_flow(entry) && entry->order.state != WEFT_ACL_ABSENT) {
			table->shedding = true;
			return;
		}
	drain(table, "entries");
}

bool sonic_steps_take(struct sonic_table *table, bool to_plan)
{
	bool tested, short_of_ranges, moving = false, lacking = false;
	struct sonic_entry *entry;

	if (!to_plan || table->draining) {
		sonic_entries_unplan(table, SONIC_FOR_TRIAL);
		table->draining &= !sonic_fence_want(table);
	}
	to_plan &= !table->draining;
	tested = to_plan && sonic_trials_self_test(table);
	mark_due(table, to_plan, tested);
	short_of_ranges = put_off_ranges(table);
	if (tested)
		sonic_trials_prove_room(table);
	else
		table->has_reserved = table->awaits_turn = false;

	index_each (&table->entries, entry) {
		if (entry->order.due)
			send_entry(entry, entry->order.wanted);
		if (is_on_its_way(entry))
			sonic_tables_note_wait(entry->key, entry->sent_ms);
		moving |= is_on_its_way(entry);
		if (entry->order.state != WEFT_ACL_ABSENT)
			continue;
		lacking |= to_plan ? entry->planned && !is_shed(table, entry) : entry->order.wanted;
		if (!entry->planned)
			sonic_entry_forget(table, entry);
	}
	sonic_drain(SONIC_APPL);

	table->moving = moving;
	if (to_plan && lacking && !moving && sonic_entries_held(table) >= table->room)
		make_room(table);
	else if (short_of_ranges && is_stuck_on_old_ranges(table))
		drain(table, "port ranges");
	if (moving || lacking || (to_plan && !tested))
		return true;
	if (table->shedding) {
		table->shedding = false;
		return true;
	}
	table->refusals = 0;
	return false;
}
