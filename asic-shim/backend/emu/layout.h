// SPDX-License-Identifier: GPL-2.0-or-later
/* The emulator's tables, as both the eBPF program and the daemon see them. */
#ifndef WEFT_SHIM_BACKEND_EMU_LAYOUT_H
#define WEFT_SHIM_BACKEND_EMU_LAYOUT_H

#include "core/sieve.h"

/* Goes up when a group, a bucket or a next hop comes to mean something else. */
#define EMU_LAYOUT_VERSION 2

#define EMU_MAX_PORTS 4096
/* Room for a full list, and for another that replaces it. */
#define EMU_MAX_STATIONS 32768
#define EMU_MAX_SHARES 16384
#define EMU_ROUTE_LENGTHS 129
#define EMU_NO_NEXTHOP 0
#define EMU_MAX_STANDBYS 8
#define EMU_CAPTURE_BYTES 150

/* For words that one side changes while the other reads them. */
#define EMU_SHARED(word) (*(volatile __typeof__(word) *)&(word))

enum emu_verdict {
	EMU_FORWARD,
	EMU_DROP_ROUTE,
	EMU_DROP_NO_MEMBER,
	EMU_DROP_SOURCE,

	EMU_FIRST_PUNT,
	EMU_PUNT_LEASE = EMU_FIRST_PUNT,
	EMU_PUNT_BYPASS,
	EMU_PUNT_OTHER_MAC,
	EMU_PUNT_VLAN,
	EMU_PUNT_NOT_IP,
	EMU_PUNT_BAD_HEADER,
	EMU_PUNT_OPTIONS,
	EMU_PUNT_SPECIAL_ADDRESS,
	EMU_PUNT_TTL,
	EMU_PUNT_NOT_FORWARDING,
	EMU_PUNT_LOCAL,
	EMU_PUNT_NO_ROUTE,
	EMU_PUNT_KERNEL_ROUTE,
	EMU_PUNT_NO_GROUP,
	EMU_PUNT_NO_MEMBER,
	EMU_PUNT_PORT,
	EMU_PUNT_MTU,
	EMU_PUNT_NEIGHBOR,
	EMU_VERDICTS,
};

/* The values of the protocol's Action. */
enum emu_action {
	EMU_ACTION_KERNEL,
	EMU_ACTION_PATH_SET,
	EMU_ACTION_CONNECTED,
	EMU_ACTION_DROP,
};

/* Later shims, and zebra, rely on where the lease and the version are. */
struct emu_switch {
	uint64_t lease_until_ns;
	uint32_t hash_seed;
	uint32_t bypass;
	uint32_t rule_bank;
	uint32_t layout_version;
	uint64_t spray_dscps; /* a bit for each */
	uint64_t capture_ns;
	uint64_t lost_captures;
	uint32_t timing;
	uint32_t stamps_made;
	/* For IPv4 and IPv6: 1 plus the longest length in use that is under the index, or 0. */
	uint8_t shorter_route[2][EMU_ROUTE_LENGTHS + 1];
	bool keeps_priority; /* net.ipv4.ip_forward_update_priority is off */
	bool filters_sources;
	bool has_stations;
};

struct emu_station_key {
	uint32_t ifindex;
	uint8_t mac[6];
	uint16_t zero;
};

struct emu_port {
	uint32_t table;
	uint32_t mtu;
	uint32_t ipv6_mtu; /* 0 if it has none of its own */
	uint32_t counters; /* index into port_counters and port_queues */
	uint32_t class_id;
	uint8_t mac[6];
	bool skip_rules;
	bool ipv4_off, ipv6_off; /* Linux would not forward what comes in here */
};

/* These are in the order of struct backend_port_counters. */
struct emu_port_counters {
	uint64_t received_packets;
	uint64_t sent_packets;
	uint64_t sent_bytes;
};

/* What has been seen leaving a port's queue. */
struct emu_port_queue {
	uint64_t bytes;
	uint64_t timed_packets;
	uint64_t total_latency_ns;
	/* Of the latest packet that was timed. */
	uint64_t last_ingress_ns;
	uint64_t last_latency_ns;
};

/* Kept for a packet while it is queued. */
struct emu_stamp {
	uint64_t ingress_ns;
	uint32_t mark;
	uint32_t in_ifindex;
	uint32_t out_ifindex;
	uint32_t port_bytes; /* the low half of the queue's count */
};

struct emu_capture {
	uint64_t time_ns;
	uint64_t latency_ns;
	uint32_t in_ifindex;
	uint32_t out_ifindex;
	uint32_t queue_bytes;
	uint32_t length;
	uint8_t header[EMU_CAPTURE_BYTES];
};

struct emu_neighbor {
	uint8_t mac[6];
	uint16_t hit;
};

/* There are two, so that a new list is written aside and takes over in one step. */
struct emu_rule_bank {
	uint32_t count;
	struct weft_rule rules[WEFT_MAX_RULES];
	uint64_t packets[WEFT_MAX_RULES];
	struct weft_sieve sieve;
};

/* Routes are hashed, and a lookup tries each length in use. A trie would miss the cache at each
 * bit. */
struct emu_route_key {
	uint32_t length;
	uint32_t table;
	struct weft_address address;
};

/* Of a longest-match map. The scope and the family always count. */
struct emu_trie_key {
	uint32_t bits;
	uint32_t scope;
	struct weft_address address;
};

#define EMU_FILTERED_SOURCES 0
#define EMU_TRIE_FIXED_BITS 64
#define EMU_TRIE_ENTRIES 262144

struct emu_route {
	uint16_t action;
	uint16_t length;
	uint32_t target; /* the path set, or the connected port */
};

struct emu_group_key {
	uint32_t path_set;
	uint32_t class_id;
};

struct emu_group {
	uint32_t first_bucket;
	uint32_t size; /* 0 leaves the packets to the kernel */
	uint64_t move_gap_ns;
	uint32_t serial; /* tells a group from the one that took its place */
	uint32_t standby_class_id;
	bool has_standby;
};

/* One for each member of each group, so that counts stay exact when a bucket moves. */
struct emu_nexthop {
	struct weft_nexthop address;
	uint32_t member;
	uint64_t packets;
	uint64_t bytes;
};

/* The pauses in a bucket's traffic, or in a flow's. */
struct emu_gaps {
	uint64_t last_used_ns;
	uint32_t longest_ns; /* of late */
	uint32_t young_ns;   /* how much longer until they are known */
};

struct emu_bucket {
	uint32_t nexthop;
	uint32_t target;
	uint64_t deadline_ns;
	struct emu_gaps gaps;
	uint64_t packets;
	uint64_t bytes;
	uint32_t spray_turn; /* the group's, in its first bucket */
};

/* How far the lookup got with a packet. */
struct emu_decision {
	uint32_t rule_id;
	uint32_t table;
	uint32_t class_id;
	uint32_t group_class_id;
	uint32_t bucket;
	struct emu_route route;
	struct weft_nexthop nexthop;
	bool has_rule;
	bool has_route;
	bool sprayed;

	bool automatic;
	bool roce_control; /* no sign of a queue pair that sends data this way */
	bool mid_message;  /* more packets of its RoCE message follow */
	bool has_flow;
	uint32_t flow_slot;
	uint32_t placed_ifindex; /* in place of the bucket's */
	uint64_t flow_id;
};

struct emu_trace {
	struct emu_port ingress;
	struct emu_decision decision;
};

#endif
