// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The SONiC back end. Class 0 reaches the ASIC without it, as zebra's groups by way of fpmsyncd,
 * and it only checks them. Other classes become ACL entries. It senses from COUNTERS_DB, and
 * publishes its state in STATE_DB.
 */
#ifndef WEFT_SHIM_BACKEND_SONIC_SONIC_H
#define WEFT_SHIM_BACKEND_SONIC_SONIC_H

#include <hiredis.h>

#include "asic-shim/backend/problems.h"
#include "asic-shim/backend/shadow/shadow.h"

extern const struct backend sonic_backend;

/* databases.c */
enum sonic_db {
	SONIC_APPL,
	SONIC_CONFIG,
	SONIC_STATE,
	SONIC_COUNTERS,
	SONIC_DB_COUNT
};

struct sonic_database {
	const char *name;
	int id;
	char separator[2]; /* one character */
	char socket_path[108];
};

extern struct sonic_database sonic_databases[SONIC_DB_COUNT];

/* Raises the problem if it fails. */
bool sonic_databases_read(const char *path, struct problem *problem);

/*
 * redis.c. Commands are pipelined, and each sonic_send() needs one sonic_receive(). Any failure
 * closes every connection, after which these do nothing and give empty answers.
 */
bool sonic_connect(const char *config_path);
void sonic_disconnect(void);
bool sonic_is_connected(void);
void sonic_send(enum sonic_db db, const char *format, ...);
void sonic_send_words(enum sonic_db db, size_t count, const char **words);
/* The answer lasts until that database's next. It is never NULL. */
const redisReply *sonic_receive(enum sonic_db db);
/* NULL unless it is a string. */
const char *sonic_text(const redisReply *reply);
/* False unless it is a whole number. */
bool sonic_number(const redisReply *reply, uint64_t *number);
/* Nil unless it is an array that long. */
const redisReply *sonic_element(const redisReply *reply, size_t index);
/* Takes all the outstanding answers, and counts an error among them as a failure. */
void sonic_drain(enum sonic_db db);

static inline const char *sonic_separator(enum sonic_db db)
{
	return sonic_databases[db].separator;
}

/* records.c: hashes that we own, of which only the differences are written. */
struct sonic_record {
	char *name;   /* the table, the separator and the key */
	char *fields; /* names and values in turn, each ending in a newline */
	bool wanted, written;
	uint32_t failed_audits;
	size_t rule_position; /* WEFT_MAX_RULES if it stands for no rule */
};

struct sonic_records {
	enum sonic_db db;
	const char *pattern; /* of all our names */
	struct index all;
};

/* These three are for any index of objects that begin with a name of their own. */
int sonic_compare_names(const void *left, const void *right);
/* Returns the object of that name, which is added if there is none. Takes over the string. */
void *sonic_intern(struct index *index, char *name, size_t size);
void sonic_forget(struct index *index, void *object);

/* After connecting: all is to be written again, and what an earlier shim left is to be removed. */
void sonic_records_adopt(struct sonic_records *records);
/* What is not put between these two is removed. */
void sonic_records_begin(struct sonic_records *records);
void sonic_records_flush(struct sonic_records *records);
/* Takes over both strings. */
struct sonic_record *sonic_records_put(struct sonic_records *records, char *name, char *fields);

/* ports.c */
#define SONIC_MAX_QUEUES 32

struct sonic_port {
	uint32_t ifindex;
	char name[16];
	bool physical;
	bool bundle;	   /* a PortChannel or a VLAN */
	char counters[48]; /* its oid, or empty */
	char queues[SONIC_MAX_QUEUES][48];
	size_t queue_count;

	/* SONiC's counter steps once in each poll, and this one runs smoothly between. */
	uint64_t polled_bytes, polled_ns, read_ns;
	double rate_bytes_per_ns, smooth_bytes;
};

extern struct index sonic_ports;

/* Follows the shadow's ports, and what SONiC knows of them. True if that changed. */
bool sonic_ports_refresh(void);
/* Whether some group has a member there. If not, it is taken to face hosts. */
bool sonic_is_next_hop_port(uint32_t ifindex);

/* counters.c */
void sonic_counters_refresh(void);
void sonic_port_loads(struct backend_port_load *loads, size_t count);
struct backend_port_counters sonic_port_counters(uint32_t ifindex);

/* actions.c: what an ACL entry does. Equal ones are the same object. */
struct sonic_action {
	char *field;
	size_t votes;
};

struct sonic_action *sonic_action_forward(void);
struct sonic_action *sonic_action_for(struct shadow_set *set, uint32_t class_id);
/* Frees them all. Call it before each plan. */
void sonic_actions_reset(void);
int sonic_neighbor_set(const struct weft_nexthop *neighbor, const uint8_t mac[ETH_ALEN]);
void sonic_neighbor_remove(const struct weft_nexthop *neighbor);

/* destinations.c: a route table, as the fewest ACL entries that give the same answers. */
struct sonic_destination {
	const struct shadow_route *route;
	bool local;  /* neither it nor anything inside it has a path set */
	bool needed; /* it is local, and some class would steer it but for an exception */
};

struct sonic_destinations {
	struct sonic_destination *at;
	size_t count;
};

struct sonic_step {
	const struct weft_prefix *prefix; /* NULL for every destination */
	uint32_t depth;			  /* a deeper one must win */
	const struct sonic_action *action;
};

typedef void sonic_step_taker(const struct sonic_step *step, void *context);

struct sonic_destinations sonic_destinations_list(uint32_t family);
/* With may_guess, a destination that has no route shares the commonest action, to save entries. */
void sonic_destinations_walk(struct sonic_destinations *list, struct shadow_choice choice,
			     bool may_guess, sonic_step_taker *take, void *context);

/* plan.c */
struct sonic_entry {
	const struct weft_rule *rule; /* NULL if it matches only ports and a destination */
	size_t rule_position;
	const char *ports;
	struct weft_prefix destination;
	uint32_t priority;
	const struct sonic_action *action;
};

/* Puts the entries that the shadow calls for, or none if they would exceed the limit. */
void sonic_plan(size_t max_entries);

/* acl.c */
extern struct sonic_records sonic_acl;

void sonic_acl_put_table(uint32_t family, const char *ports);
void sonic_acl_put_entry(uint32_t family, const struct sonic_entry *entry);
void sonic_acl_audit(void);
uint64_t sonic_rule_packets(size_t position);

/* weights.c */
void sonic_weights_audit(void);

/* state.c */
extern struct sonic_records sonic_state;

void sonic_state_publish(void);

#endif
