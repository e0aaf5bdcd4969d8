// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Our two ACL tables, WEFT_V4 and WEFT_V6.
 *
 * orchagent rewrites an entry by removing it first, and takes a batch in the order of its keys. So
 * an entry is named after all that it holds and is never rewritten, and a change is made in steps,
 * in the order of core/acl.h. Each step waits for the statuses of the last. Whatever orchagent
 * refuses is deleted at once, as it would try it on every turn and so block a warm reboot.
 *
 * The fence is the entries that keep tenants apart. They name no next hop, and so stay when the
 * others must go, even if no shim is left.
 */
#ifndef WEFT_SHIM_BACKEND_SONIC_ACL_H
#define WEFT_SHIM_BACKEND_SONIC_ACL_H

#include "asic-shim/backend/sonic/sonic.h"

#define SONIC_TYPES "ACL_TABLE_TYPE_TABLE"
#define SONIC_TABLES "ACL_TABLE_TABLE"
#define SONIC_RULES "ACL_RULE_TABLE"

/* The tenants and classes lie below all of these. */
#define SONIC_UNROUTED_PRIORITY 9000
#define SONIC_TRIAL_PRIORITY 8999
#define SONIC_FORGED_PRIORITY 8900
#define SONIC_FLOW_PRIORITY 8500

/* In all the tables of an NVIDIA switch together. Other chips have few more. */
#define SONIC_MAX_PORT_RANGES 16

#define SONIC_FORWARD "PACKET_ACTION\nFORWARD\n"
#define SONIC_DROP "PACKET_ACTION\nDROP\n"
#define SONIC_REDIRECT "REDIRECT_ACTION\n"

enum sonic_purpose {
	SONIC_FOR_CLASS,
	SONIC_FOR_FLOW,
	SONIC_FOR_TRIAL, /* it matches no real packet, and goes once it is known to fit */
};

/* What is asked for. */
struct sonic_request {
	enum sonic_purpose purpose;
	size_t rule_position; /* WEFT_MAX_RULES if it stands for no rule */
	const char *ports;
	struct weft_acl_match match; /* but for its ports */
	uint32_t priority;
	const char *action; /* a field and its value */
	bool in_fence;
};

struct sonic_entry {
	char *key;    /* the table, the separator and the rule */
	char *fields; /* NULL if an earlier shim left it, and it is not asked for */
	struct weft_acl_entry order;
	enum sonic_purpose purpose;
	size_t rule_position;
	uint64_t flow_id;
	bool planned, in_fence;
	bool was_active; /* since it was last added */
	uint64_t sent_ms;
	char counter[SONIC_OID_SIZE];
};

enum sonic_test {
	SONIC_UNTESTED,
	SONIC_TESTED_FORWARD,
	SONIC_TESTED_REDIRECT,
};

struct sonic_table {
	const char *name;
	struct index entries;
	uint32_t family;

	/* tables.c */
	enum weft_acl_state state;
	uint64_t sent_ms;
	char *bound_ports;
	struct problem problem;
	uint64_t retry_ms;
	uint32_t failures;
	bool failed; /* it is to be cleared, and filled again at retry_ms */
	bool broken; /* and is to be removed, fence and all */

	/* steps.c */
	bool shedding; /* the flows' entries are out until the classes' have changed */
	bool draining; /* even so, there is no room for the new entries beside the old */
	bool moving;   /* its last step left some entry on its way */
	uint32_t refusals;
	uint64_t next_add_ms;

	/* plan.c and fence.c */
	bool fence_is_too_large, fence_is_stuck, was_tight;

	/* trials.c */
	bool has_reserved, awaits_turn;
	enum sonic_test tested;
	size_t proved_room;

	/* redirects.c */
	size_t room_for_flows;

	/* room.c */
	char oid[SONIC_OID_SIZE];
	size_t room, reported_room; /* SIZE_MAX if it is not known */
	uint64_t room_until_ms;
};

#define SONIC_TABLE_COUNT 2
extern struct sonic_table sonic_tables[SONIC_TABLE_COUNT];

#define sonic_each_table(table) \
	for ((table) = sonic_tables; (table) < sonic_tables + SONIC_TABLE_COUNT; (table)++)

/* entries.c: the records' names and fields. The caller frees the strings. */
char *sonic_type_name(const struct sonic_table *table);
char *sonic_type_fields(const struct sonic_table *table);
struct sonic_entry *sonic_entry_plan(struct sonic_table *table,
				     const struct sonic_request *request);
void sonic_entries_unplan(struct sonic_table *table, enum sonic_purpose purpose);
/* One that an earlier shim left. Of what it matches, only its port range is read. */
void sonic_entry_inherit(struct sonic_table *table, const char *key);
/* One field of its record in APPL_DB, or NULL. It lasts until that database's next answer. */
const char *sonic_entry_read(const struct sonic_entry *entry, const char *field);
void sonic_entry_forget(struct sonic_table *table, struct sonic_entry *entry);
bool sonic_entry_has_range(const struct sonic_entry *entry);
/* How many take room in the chip, or may. */
size_t sonic_entries_held(const struct sonic_table *table);
/* Looks up the oid of its counter, if that is not yet known. False if it has none. */
bool sonic_entry_find_counter(struct sonic_entry *entry);

/* steps.c */
/* Reads the statuses of the entries that are on their way, or of all. */
void sonic_steps_survey(struct sonic_table *table, bool all);
void sonic_steps_delete_pending(struct sonic_table *table);
/* Sends what is due, towards the plan or the fence alone. True if there is more to come. */
bool sonic_steps_take(struct sonic_table *table, bool to_plan);

/* fence.c */
/* Whether it is to stay as it is, whatever is planned. */
bool sonic_fence_is_frozen(const struct sonic_table *table, const struct sonic_entry *entry);
bool sonic_fence_has_frozen(const struct sonic_table *table);
/* Adds no more to it until the table is tried again. If none of it stands, the table goes. */
void sonic_fence_give_up(struct sonic_table *table);
/* Marks what is wanted next, to leave the fence alone in the table. True if it is so already. */
bool sonic_fence_want(struct sonic_table *table);

/* trials.c */
/* Runs the self-test as far as it can. True once it has passed. */
bool sonic_trials_self_test(struct sonic_table *table);
/* Puts off the additions that are due but need room to be proved first, and plans its trials. */
void sonic_trials_prove_room(struct sonic_table *table);
/* Whether it must add nothing, for the other table's sake. */
bool sonic_trials_hold_up(const struct sonic_table *table);

/* room.c */
/* Why it is of no use to ask for a table, or NULL. */
const char *sonic_room_why_no_table(void);
const char *sonic_room_why_table_refused(void);
void sonic_room_refresh(struct sonic_table *table);
void sonic_room_note_refusal(struct sonic_table *table, size_t held);

/* redirects.c: leaves that flow to its route for a while. */
void sonic_redirect_note_refusal(uint64_t id);

/* tables.c */
/* The ports to bind them to, and whether a table that has no entry is likely to get some. */
void sonic_tables_configure(char *ports, bool keep);
const char *sonic_tables_ports(void);
void sonic_table_fail(struct sonic_table *table, const char *what, const char *why);
/* Notes that something has been on its way since then. */
void sonic_tables_note_wait(const char *key, uint64_t sent_ms);

#endif
