// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The SONiC back end. Class 0 reaches the ASIC without it, as zebra's groups by way of fpmsyncd,
 * and it only checks them. Other classes, and placed flows, become ACL entries. It senses from
 * COUNTERS_DB, and publishes its state in STATE_DB.
 */
#ifndef WEFT_SHIM_BACKEND_SONIC_SONIC_H
#define WEFT_SHIM_BACKEND_SONIC_SONIC_H

#include <hiredis.h>

#include "asic-shim/backend/problems.h"
#include "asic-shim/backend/shadow/shadow.h"
#include "core/acl.h"
#include "core/polled.h"
#include "daemon/system.h"

#define SONIC_OID_SIZE 48
/* What the stock CoPP lets through to the CPU, from all ports together. */
#define SONIC_SAMPLES_PER_S 1000
/* The stock period of the ports' counters, and the least that counterpoll allows an ACL's. */
#define SONIC_COUNTER_PERIOD_MS 1000

extern const struct backend sonic_backend;

/* databases.c */
enum sonic_db {
	SONIC_APPL,
	SONIC_CONFIG,
	SONIC_STATE,
	SONIC_COUNTERS,
	SONIC_ASIC,
	SONIC_APPL_STATE,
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
/* HSET, of names and values in turn that each end in a newline. */
void sonic_send_fields(enum sonic_db db, const char *hash, const char *fields);
/* The answer lasts until that database's next. It is never NULL. */
const redisReply *sonic_receive(enum sonic_db db);
/* NULL unless it is a string. */
const char *sonic_text(const redisReply *reply);
/* False unless it is a whole number. */
bool sonic_number(const redisReply *reply, uint64_t *number);
/* Empty unless it is a string. */
void sonic_copy_oid(char oid[SONIC_OID_SIZE], const redisReply *reply);
/* Nil unless it is an array that long. */
const redisReply *sonic_element(const redisReply *reply, size_t index);
/* Takes all the outstanding answers, and counts an error among them as a failure. */
void sonic_drain(enum sonic_db db);
/* Visits the keys that match, those of a producer without their "_". The visitor may use Redis. */
void sonic_scan(enum sonic_db db, const char *pattern, void (*visit)(const char *name));

static inline const char *sonic_separator(enum sonic_db db)
{
	return sonic_databases[db].separator;
}

/* names.c */
/* These three are for any index of objects that begin with a name of their own. */
int sonic_compare_names(const void *left, const void *right);
/* Returns the object of that name, which is added if there is none. Takes over the string. */
void *sonic_intern(struct index *index, char *name, size_t size);
void sonic_forget(struct index *index, void *object);

/* producer.c. How far a record has come. From SONIC_TAKEN on, orchagent holds it. */
enum sonic_progress {
	SONIC_GONE,
	SONIC_LEAVING,
	SONIC_QUEUED,
	SONIC_TAKEN,
	SONIC_ACTIVE,
	SONIC_INVALID,
	SONIC_NO_ROOM,
};

/* orchagent is taken to have dropped what it has held this long without a word. */
#define SONIC_GIVE_UP_MS 30000

/* NULL fields delete the key. sonic_drain() must follow before APPL_DB is asked anything. */
void sonic_produce(const char *table, const char *key, const char *fields);
void sonic_progress_ask(const char *table, const char *key);
enum sonic_progress sonic_progress_receive(void);
void sonic_progress_follow(enum weft_acl_state *state, uint64_t *sent_ms,
			   enum sonic_progress progress);

/* ports.c */
#define SONIC_MAX_QUEUES 32

struct sonic_port {
	uint32_t ifindex;
	char name[16];
	bool physical;
	bool bundle; /* a PortChannel or a VLAN */

	char counters[SONIC_OID_SIZE]; /* its oid, or empty */
	char queues[SONIC_MAX_QUEUES][SONIC_OID_SIZE];
	size_t queue_count, summed_queues;
	bool has_occupancy;
	struct weft_polled sent_bytes, sent_packets, marked_packets;
};

extern struct index sonic_ports;

/* Follows the shadow's ports, and what SONiC knows of them. True if that changed. */
bool sonic_ports_refresh(void);
/* Whether some group has a member there. If not, it is taken to face hosts. */
bool sonic_is_next_hop_port(uint32_t ifindex);

/* counters.c */
struct sonic_polling {
	bool enabled;
	uint32_t period_ms;
};

/* Of one group in FLEX_COUNTER_TABLE. What is not set there is as in stock. */
struct sonic_polling sonic_polling_read(const char *group, struct sonic_polling stock);
void sonic_counters_refresh(void);
void sonic_counters_check(void);
bool sonic_port_paused_us(uint32_t ifindex, uint64_t *paused_us);
bool sonic_port_uncorrected_blocks(uint32_t ifindex, uint64_t *blocks);
void sonic_port_loads(struct backend_port_load *loads, size_t count);
struct backend_port_counters sonic_port_counters(uint32_t ifindex);

/* actions.c: what an ACL entry does. Equal ones are the same object. */
struct sonic_action {
	char *field;
	size_t votes;
};

/* How some packets are to be routed. */
struct sonic_lookup {
	struct shadow_choice choice;
	bool is_tenant; /* the table is not their port's, and so is not in the chip */
	bool may_guess; /* a destination with no route may share the commonest action */
};

struct sonic_action *sonic_action_forward(void);
struct sonic_action *sonic_action_drop(void);
struct sonic_action *sonic_action_for(struct shadow_set *set, const struct sonic_lookup *lookup);
/* For a while, each redirect has one next hop, and so needs no group. */
void sonic_actions_narrow(void);
void sonic_actions_maintain(void);
/* Frees them all. Call it before each plan. */
void sonic_actions_reset(void);

/* neighbors.c */
bool sonic_neighbor_is_usable(const struct weft_nexthop *nexthop);
/* Looks again for those that orchagent lacked. Returns when the latest was first wanted, or 0. */
uint64_t sonic_neighbors_await(void);
/* Reports one that orchagent has lacked for long. */
void sonic_neighbors_check(void);
/* Has each looked up again when it is next wanted. */
void sonic_neighbors_doubt(void);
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
	const struct sonic_action *action, *outer_action;
};

typedef void sonic_step_taker(const struct sonic_step *step, void *context);

struct sonic_destinations sonic_destinations_list(uint32_t family);
void sonic_destinations_walk(struct sonic_destinations *list, const struct sonic_lookup *lookup,
			     sonic_step_taker *take, void *context);

/* plan.c: plans the entries that the shadow calls for, or as much of them as fits. */
void sonic_plan(size_t max_entries);

/* filters.c */
extern struct backend_source_filter *sonic_filters;
extern size_t sonic_filter_count;

int sonic_source_filters_set(const struct backend_source_filter *filters, size_t count);
bool sonic_filter_admits(const struct backend_source_filter *filter,
			 const struct shadow_port *port);

/* tables.c and entries.c: see acl.h. */
/* After connecting: takes on what an earlier shim left. */
void sonic_acl_adopt(void);
/* Reads the statuses of what is on its way, or of everything. */
void sonic_acl_survey(bool all);
/* Deletes what the chip has refused, which would block a warm reboot, and does nothing else. */
void sonic_acl_delete_pending(void);
/* Sends the next step. Returns 0 if no other is to follow soon, or else when the last was sent. */
uint64_t sonic_acl_advance(void);
/* Removes everything but the fence, and waits a little for that. */
void sonic_acl_withdraw(void);
size_t sonic_acl_count(void);
uint64_t sonic_rule_packets(size_t position);

/* fence.c. While the plan is not trusted to be of all that zebra has, the fence stays as it is. */
void sonic_fence_trust_plan(bool trusts);
bool sonic_fence_awaits_zebra(void);

/* samples.c */
int sonic_watch_flows(bool enabled);
bool sonic_samples_are_watched(void);
void sonic_samples_take(void (*take)(const struct backend_sample *sample));
void sonic_samples_maintain(void);

/* redirects.c */
int sonic_redirect_set(const struct backend_redirect *wanted);
void sonic_redirect_remove(uint64_t id);
void sonic_redirects_read(void (*take)(const struct backend_redirect_counter *counter));
void sonic_redirects_lost(void (*take)(uint64_t id));
/* Plans the flows' entries, in the room that the classes have left. */
void sonic_redirects_plan(size_t max_entries, bool classes_changed);
void sonic_redirects_maintain(void);

/* warm.c */
extern uint32_t sonic_max_warm_hold_s;

void sonic_warm_refresh(void);
bool sonic_warm_is_under_way(void);
/* Whether the ACL is to be left as it is. */
bool sonic_warm_holds(void);

/* handover.c: as struct backend's calls. */
bool sonic_handover_open(void (*withdraw)(bool for_good));
bool sonic_hold_predecessor(uint64_t until_ns);
/* Whether the last shim's entries are to be left as they are. */
bool sonic_predecessor_holds(void);
void sonic_predecessor_end(void);

/* setup.c */
void sonic_setup_check(void);

/* weights.c */
void sonic_weights_audit(void);

/* state.c */
/* After connecting: all is to be written again, and what an earlier shim left is to be removed. */
void sonic_state_adopt(void);
void sonic_state_publish(void);
void sonic_state_withdraw(void);

#endif
