// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What a back end must do, shaped like SAI. It holds tables and decides nothing: the desired
 * state, link state and the choice of buckets are all above it.
 *
 * Calls that return int give 0 or a negative errno, -ENOSPC for a full table. A change is in
 * force when its call returns, or else when the next commit does. All calls come from one
 * thread. What a pointer argument leads to is valid only during the call. Times are
 * CLOCK_MONOTONIC.
 *
 * This is installed as <weft/backend.h>, with the core/ headers that it needs folded in. A loadable
 * back end fills in a struct backend and names it with BACKEND_MODULE().
 */
#ifndef WEFT_SHIM_BACKEND_API_H
#define WEFT_SHIM_BACKEND_API_H

#include <net/ethernet.h>

#include "asic-shim/backend/flows.h"
#include "core/bucket_state.h"

/* Changes whenever a module must be built again. Adding calls at the end does not change it. */
#define BACKEND_VERSION 2

#define BACKEND_MAX_PUNT_REASONS 32
/* How many standby classes a packet may be handed on to. */
#define BACKEND_MAX_STANDBYS 8
#define BACKEND_CAPTURE_BYTES 150
#define BACKEND_NO_MEMBER UINT16_MAX
#define BACKEND_NO_BUCKET UINT32_MAX
#define BACKEND_MAX_BUCKETS 4096
#define BACKEND_MAX_STATIONS 16384

struct backend_config {
	const char *instance; /* FRR's -N, or "" */
	uint32_t max_routes;
	uint32_t max_groups;
	uint32_t max_neighbors;
	uint32_t group_size;	    /* 0 unless --buckets was given */
	uint32_t max_small_groups;  /* of one member or none, which need no bucket table */
	const char *const *options; /* each --backend-option, up to a NULL; valid until close */

	/* A table budget, unless max_entries is 0. Only for a back end with group_share. */
	uint32_t max_entries; /* of all bucket tables together */
	uint32_t min_group_size;
	uint32_t any_group_size_up_to; /* above this, only powers of two */
	uint32_t max_group_size;

	uint32_t max_flows; /* for a back end with a flow table */
};

struct backend_port {
	uint32_t ifindex;
	uint32_t table;
	uint32_t mtu;
	uint8_t mac[ETH_ALEN];
};

struct backend_port_class {
	uint32_t class_id;
	bool skip_rules;
};

/* Packets from this MAC address have this class, in place of their port's 0. */
struct backend_station {
	uint32_t ifindex;
	uint32_t class_id;
	uint8_t mac[ETH_ALEN];
	uint16_t zero;
};

struct backend_port_counters {
	uint64_t received_packets;
	uint64_t sent_packets;
	uint64_t sent_bytes;
};

/*
 * Of all the packets that cross a port's wire, so that the two ends of a sound link count the same.
 * Those that a queue drops are not sent, and those that find no buffer are received.
 */
struct backend_port_frames {
	uint64_t sent;
	uint64_t received;
	uint64_t damaged;  /* and not among the received */
	uint64_t doubtful; /* among the received, and perhaps counted there twice */
};

/* Of all that a port sends, whoever forwarded it. */
struct backend_port_load {
	uint32_t ifindex;
	bool valid;
	uint64_t sent_bytes; /* a counter of what has left the queue */
	uint64_t queue_bytes;
	uint64_t sent_packets, marked_packets; /* counters, for ECN; both may stay 0 */
};

/* Counters of the packets that were timed from ingress until they left the port's queue. */
struct backend_port_latency {
	uint64_t packets;
	uint64_t total_ns;
};

struct backend_capture {
	uint64_t time_ns;
	uint64_t latency_ns;
	uint32_t in_ifindex; /* 0 if the switch itself sent it */
	uint32_t out_ifindex;
	uint32_t queue_bytes; /* that were ahead of it */
	uint32_t length;
	uint8_t header[BACKEND_CAPTURE_BYTES];
};

static inline size_t backend_capture_size(const struct backend_capture *capture)
{
	return capture->length < BACKEND_CAPTURE_BYTES ? capture->length : BACKEND_CAPTURE_BYTES;
}

struct backend_spray {
	bool enabled;
	bool any_dscp;
	uint8_t dscp;
};

struct backend_route_key {
	uint32_t table;
	struct weft_prefix prefix;
};

enum backend_action {
	BACKEND_ACTION_KERNEL, /* left to the route that zebra installed */
	BACKEND_ACTION_PATH_SET,
	BACKEND_ACTION_CONNECTED,
	BACKEND_ACTION_DROP,
};

struct backend_route {
	uint32_t action;   /* enum backend_action */
	uint32_t path_set; /* while it has no group, the route's packets go to the kernel */
	uint32_t ifindex;
	struct weft_address source; /* of the switch's own packets, or all zero */
};

/* Only these ports may bring packets from that source. Ports that skip the rules are exempt. */
struct backend_source_filter {
	struct weft_prefix source;
	const uint32_t *ifindexes;
	size_t count;
};

struct backend_group;

/* A back end knows the shim's bucket by this name. */
#define backend_bucket weft_bucket

struct backend_counter {
	uint64_t packets;
	uint64_t bytes;
};

struct backend_punt {
	const char *reason;
	uint64_t packets;
};

struct backend_trace {
	bool has_rule;
	bool has_route;
	bool dropped;
	bool sprayed;
	uint32_t rule_id;
	uint32_t table;
	uint32_t class_id;
	uint32_t route_length;
	struct backend_route route;
	uint32_t group_class_id;
	uint32_t bucket;	     /* BACKEND_NO_BUCKET if it is not known */
	struct weft_nexthop nexthop; /* ifindex 0 if none was chosen */
	const char *reason;	     /* NULL if the packet is forwarded */

	/* For a back end with a flow table. The id is 0 unless such a flow would be tracked. */
	uint64_t flow_id;
	bool has_flow;
	bool automatic;
};

/* What a back end needs once it is open. The shim gives up the rest. */
struct backend_privileges {
	uint64_t capabilities; /* a bit for each CAP_ number */
	bool stays_root;       /* or else the shim becomes FRR's user */
};

/*
 * It must have name, open, close, set_bypass, port_set, port_remove, rules_set, route_set,
 * route_remove, group_create, group_write, group_read and group_destroy. Any other call may be
 * NULL.
 */
struct backend {
	const char *name;

	/* open logs why it failed. close leaves nothing behind. */
	int (*open)(const struct backend_config *config);
	void (*close)(void);
	/* Unless this is called again by then, the kernel takes over at until_ns. */
	void (*renew_lease)(uint64_t until_ns);
	/* Leaves every packet to the kernel, while the tables are incomplete. */
	void (*set_bypass)(bool bypass);
	void (*set_hash_seed)(uint32_t seed);

	int (*port_set)(const struct backend_port *port);
	void (*port_remove)(uint32_t ifindex);
	struct backend_port_counters (*port_counters)(uint32_t ifindex);

	int (*neighbor_set)(const struct weft_nexthop *neighbor, const uint8_t mac[ETH_ALEN]);
	void (*neighbor_remove)(const struct weft_nexthop *neighbor);
	/* Whether a packet was sent to it since the last call. */
	bool (*neighbor_take_hit)(const struct weft_nexthop *neighbor);

	/* Replaces the list in one step. A rule whose id stays keeps its count. */
	int (*rules_set)(const struct weft_rule *rules, size_t count);
	uint64_t (*rule_packets)(size_t position);

	int (*route_set)(const struct backend_route_key *key, const struct backend_route *route);
	void (*route_remove)(const struct backend_route_key *key);

	/* NULL if there is no room. *size brings the buckets that are wanted, and takes how many it
	 * really has: 1 for a small one. */
	struct backend_group *(*group_create)(uint32_t path_set, uint32_t class_id,
					      const struct weft_nexthop *members, size_t count,
					      size_t *size);
	/* The first write puts the group in service, in place of any for the same set and class. */
	int (*group_write)(struct backend_group *group, const struct backend_bucket *buckets,
			   uint64_t move_gap_ns);
	/* Moves that are due are reported as made. */
	void (*group_read)(struct backend_group *group, struct backend_bucket *buckets);
	struct backend_counter (*member_counter)(struct backend_group *group, size_t member);
	void (*group_destroy)(struct backend_group *group);

	/* Returns how many reasons there are. */
	size_t (*punt_counters)(struct backend_punt punts[BACKEND_MAX_PUNT_REASONS]);
	/*
	 * Changes nothing. table is that of the ingress port, which is 0 for none in particular.
	 * trace->class_id brings the class of the packet's station, or 0.
	 */
	int (*trace)(const struct weft_flow *flow, uint32_t table, struct backend_trace *trace);

	/* Where one of these is NULL, what cannot be done is listed among the problems. */

	uint64_t (*dropped_packets)(void);

	/* For a port that is served. It starts with class 0, and keeps its class over port_set. */
	int (*port_set_class)(uint32_t ifindex, struct backend_port_class port_class);
	/* The class that takes the packets of buckets with no member, or NULL for none. */
	int (*group_set_standby)(struct backend_group *group, const uint32_t *class_id);

	/* Fills in the loads of the ports that are named, which are in order of ifindex. */
	void (*port_loads)(struct backend_port_load *loads, size_t count);
	/* Starts or stops timing packets. Those over capture_ns, unless it is 0, are captured. */
	int (*set_timing)(bool enabled, uint64_t capture_ns);
	/* These two come with set_timing. The second returns how many captures were lost. */
	struct backend_port_latency (*port_latency)(uint32_t ifindex);
	uint64_t (*captures_take)(void (*take)(const struct backend_capture *capture));

	void (*set_spray)(struct backend_spray spray);

	/* Ends a batch of changes, before it is acknowledged. It follows each link event too. */
	void (*commit)(void);
	/* Once a second, to retry and repair. */
	void (*maintain)(void);
	/* For "show fabric check": what is not as it was asked for, from index 0 up to a NULL. */
	const char *(*problem)(size_t index);

	/*
	 * Sends a set's class to owner's table, or with NULL to the kernel, in place of any group
	 * for it. The result takes only group_set_standby and group_destroy, and is destroyed
	 * before owner.
	 */
	struct backend_group *(*group_share)(uint32_t path_set, uint32_t class_id,
					     struct backend_group *owner);

	/* Without this, the shim keeps every privilege that it was started with. */
	const struct backend_privileges *privileges;

	/*
	 * For a restart that moves no flow. What the last shim left, its predecessor, goes on
	 * forwarding while the new tables are written, and they replace it at take_over.
	 */
	/* Extends its lease, or with 0 ends it. False if it forwards no more, or there is none. */
	bool (*hold_predecessor)(uint64_t until_ns);
	/*
	 * Before a group's first write: fills in its buckets from the predecessor's
	 * group for that path set. False, with them untouched, if there is none of the same size.
	 */
	bool (*group_adopt)(struct backend_group *group, uint32_t path_set,
			    struct backend_bucket *buckets);
	void (*take_over)(void);
	/* A descriptor for mmap(), whose first 8 bytes are the lease. It stays the back end's. */
	int (*lease_fd)(void);

	/* For the audit: each puts back what someone else changed, and says if it had to. */
	bool (*port_repair)(uint32_t ifindex);
	bool (*route_repair)(const struct backend_route_key *key,
			     const struct backend_route *route);
	bool (*group_repair)(struct backend_group *group);

	const struct backend_flow_table *flows;

	/* Without this, no large flow is placed. Redirects need samples, or else a flow table. */
	const struct backend_abilities *abilities;

	/*
	 * Starts or stops measuring flows. While it is on, samples_take is called every 100 ms,
	 * and gives a fair sample of what has been forwarded to a gateway since the last call.
	 */
	int (*watch_flows)(bool enabled);
	void (*samples_take)(void (*take)(const struct backend_sample *sample));

	/* In place of any with that id, and with no moment in which neither applies. */
	int (*redirect_set)(const struct backend_redirect *redirect);
	void (*redirect_remove)(uint64_t id);
	/* Lists those that are in force. The others' flows are measured by their samples. */
	void (*redirects_read)(void (*take)(const struct backend_redirect_counter *counter));

	/*
	 * What the switch sends from these UDP ports is spread over that class alone. What it
	 * sends from reflector_port, unless that is 0, takes the class that the request came by.
	 * Without this, the agent itself sends each to a next hop of that class.
	 */
	void (*set_probes)(const struct backend_probe_port *ports, size_t count,
			   uint16_t reflector_port);

	/* Replaces the list in one step. It comes before the rules, and drops in silence. */
	int (*source_filters_set)(const struct backend_source_filter *filters, size_t count);

	/* In place of close: the tables forward for the next shim, but are gone by until_ns. */
	void (*leave)(uint64_t until_ns);
	/* Without a flow table: lists the predecessor's redirects, which end unless set again. */
	void (*redirects_inherit)(void (*take)(const struct backend_redirect *redirect));

	/* Twenty times a second for each neighbour. Without it, no link is found lossy. */
	int (*port_frames)(uint32_t ifindex, struct backend_port_frames *frames);
	/* Counters that may be slow to read, and so are read once a second. False if there is none.
	 */
	bool (*port_paused_us)(uint32_t ifindex, uint64_t *paused_us);
	bool (*port_uncorrected_blocks)(uint32_t ifindex, uint64_t *blocks);

	/* For a bridge's members. Replaces the list. Those of one port and class come in a row. */
	int (*stations_set)(const struct backend_station *stations, size_t count);

	/* As problem, but for advice. */
	const char *(*warning)(size_t index);

	/* Lists the redirects that were set, but could not be kept in force. take removes each. */
	void (*redirects_lost)(void (*take)(uint64_t id));
};

struct backend_module {
	uint32_t version;
	uint32_t size;
	const struct backend *calls;
};

#define BACKEND_MODULE(calls)                                                \
	__attribute__((visibility("default")))                               \
	const struct backend_module weft_backend_module = { BACKEND_VERSION, \
							    sizeof(struct backend), &(calls) }

#endif
