// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The shim's tables in memory, for a back end whose own have another shape. These functions serve
 * as its calls, and note what changed. Its commit translates that, and then calls shadow_settle().
 */
#ifndef WEFT_SHIM_BACKEND_SHADOW_SHADOW_H
#define WEFT_SHIM_BACKEND_SHADOW_SHADOW_H

#include <sys/queue.h>

#include "asic-shim/backend/backend.h"
#include "daemon/index.h"

#define SHADOW_MAX_SERIAL 0xffffff

struct shadow_port {
	uint32_t ifindex;
	uint32_t table;
	struct backend_port_class port_class;
};

struct shadow_set {
	uint32_t id;
	size_t references;
	LIST_HEAD(, backend_group) groups; /* those in service */
	LIST_HEAD(, shadow_route) routes;
	void *user;
	void *routed; /* for the back end too, and freed with the set */
};

struct shadow_route {
	struct backend_route_key key;
	struct backend_route route;
	struct shadow_set *set; /* NULL unless it names one */
	LIST_ENTRY(shadow_route) set_link;
	bool removed;
	bool installed; /* for the back end */
};

struct shadow_member {
	struct weft_nexthop nexthop;
	uint32_t buckets;
};

struct backend_group {
	uint32_t serial;
	struct shadow_set *set;
	LIST_ENTRY(backend_group) set_link;
	uint32_t class_id;
	uint32_t standby_class_id;
	bool has_standby;
	bool in_service;
	bool live;	/* some bucket has a member */
	bool inherited; /* it began with buckets that another group's flows were using */
	bool destroyed;
	uint64_t move_gap_ns;
	uint64_t deadline_ns; /* of the moves that may wait for a gap, or 0 if none may */
	void *user;
	uint32_t failed_audits; /* for the back end too, as is the next */
	uint64_t audited_digest;
	size_t size;
	uint16_t *targets;
	size_t count;
	struct shadow_member members[];
};

struct shadow {
	bool bypass;
	struct index ports;
	/* By table, and within one each prefix just before those inside it. */
	struct index routes;
	struct index groups;
	struct weft_rule rules[WEFT_MAX_RULES];
	size_t rule_count;
	struct backend_station *stations;
	size_t station_count;

	/* Since shadow_settle(). Removed routes and destroyed groups last until then. */
	bool classifier_changed; /* the rules, the ports or the bypass */
	struct index changed_routes;
	struct index changed_groups;
	struct index rerouted_sets; /* in which some class may now use another group */
};

extern struct shadow shadow;

/* Where a rule, or the ingress port, sends a packet. */
struct shadow_choice {
	uint32_t table;
	uint32_t class_id;
};

/* What becomes of one class of a path set, once its standbys have been followed. */
struct shadow_outcome {
	struct backend_group *group; /* the first that is live, or NULL */
	bool may_use_default;	     /* the chain ends in class 0, so zebra's route may serve */
};

/* The rule may be NULL. */
struct shadow_choice shadow_choose(const struct shadow_port *port, const struct weft_rule *rule);
bool shadow_rule_applies(const struct shadow_port *port, const struct weft_rule *rule);
struct shadow_outcome shadow_outcome(const struct shadow_set *set, uint32_t class_id);
/* Whether some set has only exclusive paths, which zebra's route uses and class 0 must not. */
bool shadow_drops_default_class(void);
/* The longest prefix that has the address, or NULL. */
const struct shadow_route *shadow_find_route(uint32_t table, const struct weft_address *address);
/* Returns the group that would forward, if any. It gives a next hop only if there is no choice. */
struct backend_group *shadow_trace(const struct weft_flow *flow, uint32_t table,
				   struct backend_trace *trace);

int shadow_compare_routes(const void *left, const void *right);
bool shadow_has_changes(void);
void shadow_touch_route(struct shadow_route *route);
void shadow_touch_group(struct backend_group *group);
void shadow_reroute(struct shadow_set *set);
/* Forgets the changes. The back end must have let go of the destroyed groups. */
void shadow_settle(void);

struct shadow_set *shadow_set_hold(uint32_t id);
void shadow_set_release(struct shadow_set *set);
void shadow_group_free(struct backend_group *group);

void shadow_set_bypass(bool bypass);
int shadow_port_set(const struct backend_port *port);
void shadow_port_remove(uint32_t ifindex);
int shadow_port_set_class(uint32_t ifindex, struct backend_port_class port_class);
int shadow_rules_set(const struct weft_rule *rules, size_t count);
int shadow_stations_set(const struct backend_station *stations, size_t count);
int shadow_route_set(const struct backend_route_key *key, const struct backend_route *route);
void shadow_route_remove(const struct backend_route_key *key);
struct backend_group *shadow_group_create(uint32_t path_set, uint32_t class_id,
					  const struct weft_nexthop *members, size_t count,
					  size_t *size);
int shadow_group_write(struct backend_group *group, const struct backend_bucket *buckets,
		       uint64_t move_gap_ns);
void shadow_group_read(struct backend_group *group, struct backend_bucket *buckets);
int shadow_group_set_standby(struct backend_group *group, const uint32_t *class_id);
void shadow_group_destroy(struct backend_group *group);

#define SHADOW_CALLS                                                                \
	.set_bypass = shadow_set_bypass, .port_set = shadow_port_set,               \
	.port_remove = shadow_port_remove, .port_set_class = shadow_port_set_class, \
	.rules_set = shadow_rules_set, .route_set = shadow_route_set,               \
	.route_remove = shadow_route_remove, .group_write = shadow_group_write,     \
	.group_set_standby = shadow_group_set_standby, .group_destroy = shadow_group_destroy

#endif
