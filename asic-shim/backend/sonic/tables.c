// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes each table when it is first needed, and removes it if it fails or is of no more use. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "asic-shim/backend/sonic/acl.h"
#include "daemon/text.h"

#define NAME_PATTERN "*ACL_*_TABLE?WEFT_V[46]*"
#define LATE_MS 2000
#define MAX_RETRY_DOUBLINGS 5
/* The next shim waits for the guardian, but not for long. */
#define WITHDRAWAL_MS 2000
#define WITHDRAWAL_LOOK_US 2000

#define TABLE(number)                                                     \
	{                                                                 \
		.family = (number), .name = "WEFT_V" #number,             \
		.entries.compare = sonic_compare_names, .room = SIZE_MAX, \
		.reported_room = SIZE_MAX                                 \
	}

struct sonic_table sonic_tables[SONIC_TABLE_COUNT] = { TABLE(4), TABLE(6) };

static char *ports;
static bool keep;
static uint64_t last_sent_ms;
static struct problem late;

void sonic_tables_configure(char *new_ports, bool new_keep)
{
	free(ports);
	ports = new_ports;
	keep = new_keep;
}

const char *sonic_tables_ports(void)
{
	return ports ?: "";
}

void sonic_tables_note_wait(const char *key, uint64_t sent_ms)
{
	last_sent_ms = MAX(last_sent_ms, sent_ms);
	if (monotonic_ms() > sent_ms + LATE_MS)
		problem_raise(&late, "orchagent has not taken the change to %s", key);
}

static void report(struct sonic_table *table, const char *what, const char *why)
{
	problem_clear(&table->problem);
	problem_raise(&table->problem, "IPv%u traffic is not steered, because %s %s: %s",
		      table->family, table->name, what, why);
}

void sonic_table_fail(struct sonic_table *table, const char *what, const char *why)
{
	if (table->failed)
		return;
	table->failed = true;
	table->failures = MIN(table->failures + 1, MAX_RETRY_DOUBLINGS);
	table->retry_ms = monotonic_ms() + (1000U << table->failures);
	report(table, what, why);
}

static void adopt_table(struct sonic_table *table)
{
	char *type = sonic_type_name(table);
	const redisReply *reply;

	sonic_send(SONIC_APPL, "HMGET " SONIC_TABLES "%s%s TYPE PORTS", sonic_separator(SONIC_APPL),
		   table->name);
	reply = sonic_receive(SONIC_APPL);
	table->state = WEFT_ACL_ADDING;
	table->sent_ms = monotonic_ms();
	/* With another type, orchagent would drop the entries and leave them Active. */
	table->broken = strcmp(sonic_text(sonic_element(reply, 0)) ?: "", type) != 0;
	table->failed = table->broken;
	free(table->bound_ports);
	table->bound_ports = text_format("%s", sonic_text(sonic_element(reply, 1)) ?: "");
	free(type);
}

static bool begins_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static void adopt_record(const char *name)
{
	const char *key = strchr(name, *sonic_separator(SONIC_APPL));
	struct sonic_table *table;
	char *type;

	sonic_each_table (table) {
		if (!key || !begins_with(key + 1, table->name))
			continue;
		type = sonic_type_name(table);
		if (begins_with(name, SONIC_RULES))
			sonic_entry_inherit(table, key + 1);
		else if (begins_with(name, SONIC_TABLES) && table->state == WEFT_ACL_ABSENT)
			adopt_table(table);
		else if (begins_with(name, SONIC_TYPES) && strcmp(key + 1, type) != 0)
			sonic_produce(SONIC_TYPES, key + 1, NULL);
		sonic_drain(SONIC_APPL);
		free(type);
	}
}

void sonic_acl_adopt(void)
{
	sonic_scan(SONIC_APPL, NAME_PATTERN, adopt_record);
}

static void survey_table(struct sonic_table *table)
{
	bool was_leaving = table->state == WEFT_ACL_REMOVING;
	enum sonic_progress progress;

	sonic_progress_ask(SONIC_TABLES, table->name);
	progress = sonic_progress_receive();
	sonic_progress_follow(&table->state, &table->sent_ms, progress);
	if (progress == SONIC_NO_ROOM)
		sonic_table_fail(table, "cannot be made", sonic_room_why_table_refused());
	else if (progress == SONIC_INVALID)
		sonic_table_fail(table, "cannot be made", "orchagent leaves it Inactive");
	else if (progress == SONIC_TAKEN && monotonic_ms() > table->sent_ms + SONIC_GIVE_UP_MS)
		sonic_table_fail(table, "cannot be made", "orchagent gives it no status");
	/* Its entries have gone with it, whatever their statuses say. */
	table->failed |= table->state == WEFT_ACL_ABSENT && !was_leaving;
	table->broken |= table->failed && progress != SONIC_ACTIVE && progress != SONIC_QUEUED;
}

static void send_table(struct sonic_table *table, const char *type)
{
	char *fields = text_format("POLICY_DESC\nWeft's steering\nTYPE\n%s\nSTAGE\nINGRESS\n"
				   "PORTS\n%s\n",
				   type, sonic_tables_ports());

	sonic_produce(SONIC_TABLES, table->name, fields);
	free(fields);
	free(table->bound_ports);
	table->bound_ports = text_format("%s", sonic_tables_ports());
	table->state = WEFT_ACL_ADDING;
	table->sent_ms = monotonic_ms();
}

/* Returns whether there is more to come soon. */
static bool make_table(struct sonic_table *table, const char *type)
{
	enum sonic_progress progress;
	const char *lack;
	char *fields;

	if (monotonic_ms() < table->retry_ms)
		return false;
	lack = sonic_room_why_no_table();
	if (lack) {
		report(table, "cannot be made", lack);
		table->retry_ms = monotonic_ms() + LATE_MS;
		return false;
	}
	sonic_progress_ask(SONIC_TYPES, type);
	progress = sonic_progress_receive();
	if (progress == SONIC_QUEUED) {
		sonic_tables_note_wait(type, table->sent_ms);
		return true;
	}
	if (progress == SONIC_GONE) {
		fields = sonic_type_fields(table);
		sonic_produce(SONIC_TYPES, type, fields);
		free(fields);
	}
	send_table(table, type);
	return true;
}

static void remove_table(struct sonic_table *table, const char *type)
{
	sonic_produce(SONIC_TABLES, table->name, NULL);
	sonic_produce(SONIC_TYPES, type, NULL);
	table->state = WEFT_ACL_REMOVING;
	table->sent_ms = monotonic_ms();
}

/* Returns whether there is more to come. */
static bool close_table(struct sonic_table *table, const char *type)
{
	if (sonic_steps_take(table, false))
		return true;
	table->tested = SONIC_UNTESTED;
	if (sonic_entries_held(table)) {
		table->failed &= monotonic_ms() < table->retry_ms;
		table->fence_is_stuck &= table->failed;
		return false;
	}
	table->oid[0] = 0;
	if (table->state == WEFT_ACL_ADDING || table->state == WEFT_ACL_ACTIVE)
		remove_table(table, type);
	if (table->state != WEFT_ACL_ABSENT)
		return true;
	table->failed = table->broken = table->fence_is_stuck = false;
	return false;
}

static bool is_needed(const struct sonic_table *table)
{
	const struct sonic_entry *entry;

	index_each (&table->entries, entry)
		if (entry->planned && entry->purpose != SONIC_FOR_TRIAL)
			return true;
	/* Another table might take its place meanwhile. */
	return keep && table->state == WEFT_ACL_ACTIVE && !table->failed;
}

/* Returns whether there is more to come soon. */
static bool advance(struct sonic_table *table, const char *type, bool needed)
{
	if (!needed || table->failed || table->state == WEFT_ACL_REMOVING ||
	    table->state == WEFT_ACL_ABSENT) {
		if (close_table(table, type))
			return true;
		if (needed)
			return table->state == WEFT_ACL_ABSENT && make_table(table, type);
	} else if (table->state == WEFT_ACL_ACTIVE && !sonic_fence_has_frozen(table) &&
		   strcmp(table->bound_ports, sonic_tables_ports()) != 0) {
		send_table(table, type);
		return true;
	} else if (table->state == WEFT_ACL_ADDING || sonic_steps_take(table, true)) {
		return true;
	}
	table->failures = 0;
	problem_clear(&table->problem);
	return false;
}

void sonic_acl_survey(bool all)
{
	struct sonic_table *table;

	sonic_each_table (table) {
		if (table->state != WEFT_ACL_ABSENT && (all || table->state != WEFT_ACL_ACTIVE))
			survey_table(table);
		sonic_steps_survey(table, all);
		if (all)
			sonic_room_refresh(table);
	}
}

/* A whole survey would fail a table for the statuses that a reboot has wiped. */
void sonic_acl_delete_pending(void)
{
	struct sonic_table *table;

	sonic_each_table (table) {
		char *type = sonic_type_name(table);

		sonic_steps_delete_pending(table);
		sonic_progress_ask(SONIC_TABLES, table->name);
		if (sonic_progress_receive() == SONIC_NO_ROOM)
			remove_table(table, type);
		sonic_drain(SONIC_APPL);
		free(type);
	}
}

static bool advance_all(bool withdrawing)
{
	struct sonic_table *table;
	bool more = false;

	problem_clear(&late);
	sonic_each_table (table) {
		char *type = sonic_type_name(table);

		more |= advance(table, type, !withdrawing && is_needed(table));
		if (table->state == WEFT_ACL_ADDING || table->state == WEFT_ACL_REMOVING)
			sonic_tables_note_wait(table->name, table->sent_ms);
		sonic_drain(SONIC_APPL);
		free(type);
	}
	return more;
}

uint64_t sonic_acl_advance(void)
{
	return advance_all(false) ? last_sent_ms ?: monotonic_ms() : 0;
}

size_t sonic_acl_count(void)
{
	struct sonic_table *table;
	size_t count = 0;

	sonic_each_table (table)
		count += sonic_entries_held(table);
	return count;
}

void sonic_acl_withdraw(void)
{
	uint64_t until_ms = monotonic_ms() + WITHDRAWAL_MS;
	struct sonic_table *table;
	struct sonic_entry *entry;

	sonic_fence_trust_plan(false);
	while (advance_all(true) && sonic_is_connected() && monotonic_ms() < until_ms) {
		usleep(WITHDRAWAL_LOOK_US);
		sonic_acl_survey(false);
	}
	/* If orchagent is that slow, it is better to lose the order than to leave entries. */
	sonic_each_table (table) {
		char *type = sonic_type_name(table);
		bool has_fence = false;

		index_each (&table->entries, entry) {
			bool stays = sonic_fence_is_frozen(table, entry);

			if (!stays)
				sonic_produce(SONIC_RULES, entry->key, NULL);
			has_fence |= stays;
			sonic_entry_forget(table, entry);
		}
		if (table->state != WEFT_ACL_ABSENT && !has_fence)
			remove_table(table, type);
		table->state = WEFT_ACL_ABSENT;
		free(type);
	}
	sonic_drain(SONIC_APPL);
}
