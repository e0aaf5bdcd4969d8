// SPDX-License-Identifier: GPL-2.0-or-later
/* The emulator: an eBPF pipeline in place of an ASIC. Only emu_backend is for use outside it. */
#ifndef WEFT_SHIM_BACKEND_EMU_EMU_H
#define WEFT_SHIM_BACKEND_EMU_EMU_H

#include "asic-shim/backend/backend.h"
#include "asic-shim/backend/emu/flow_layout.h"
#include "asic-shim/backend/emu/layout.h"

extern const struct backend emu_backend;

struct emu_trie {
	int fd;
	uint32_t generation; /* the value of each entry that is added */
};

/* The loaded program: its maps by descriptor, and its arrays mapped into our memory. */
struct emu_program {
	int forward_fd;
	int trace_fd;
	int stamp_fd;
	int depart_fd;

	int state_fd;
	int ports_fd;
	int port_counters_fd;
	int verdicts_fd;
	int neighbors_fd;
	int stations_fd;
	int routes_fd;
	int groups_fd;
	int captures_fd;
	int offers_fd;
	int choices_fd;
	int probe_ports_fd;
	struct emu_trie local_routes, sources;

	struct emu_switch *state;
	struct emu_rule_bank *rule_banks;
	uint64_t *route_filter;
	struct emu_bucket *buckets;
	struct emu_nexthop *nexthops;
	struct emu_port_queue *port_queues;
	struct emu_trace *trace;
	struct emu_flow_state *flow_state;
	struct emu_flow_line *flow_lines;
	struct emu_flow *flows;
};

extern struct emu_program emu;

/* program.c */
int emu_program_load(const struct backend_config *config, uint32_t buckets, uint32_t nexthops);
void emu_program_unload(void);
/* Adds up a per-CPU entry of `words` 64-bit counters. */
void emu_counters_read(int map_fd, uint32_t index, uint64_t *sums, size_t words);

/* attach.c */
/* Returns the id of the program that the last shim left attached, or 0. */
uint32_t emu_attach_open(const char *instance);
/* Replaces any program of this instance in one step. */
int emu_attach(uint32_t ifindex);
bool emu_is_attached(uint32_t ifindex);
/* False beside an "ingress" qdisc, which has no egress hook. */
bool emu_sees_egress(uint32_t ifindex);
void emu_detach(uint32_t ifindex);
/* Detaches from every interface that is not served. */
void emu_detach_leftovers(void);

/* predecessor.c */
void emu_predecessor_open(uint32_t program_id);
void emu_predecessor_close(void);
/* This is true even if its tables cannot be read. */
bool emu_predecessor_exists(void);
bool emu_predecessor_hold(uint64_t until_ns);
/* Copies its flows, if its table is as large as ours. */
void emu_predecessor_pass_flows(void);
/* Its size is 0 if there is no such group. */
struct emu_group emu_predecessor_group(struct emu_group_key key);
/* Also gives the addresses of its next hop and its target, which are zero if it has none. */
void emu_predecessor_bucket(uint32_t index, struct emu_bucket *bucket, struct weft_nexthop *from,
			    struct weft_nexthop *to);

/* ports.c */
int emu_port_store(const struct backend_port *port);
int emu_port_set(const struct backend_port *port);
int emu_port_set_class(uint32_t ifindex, struct backend_port_class port_class);
void emu_port_remove(uint32_t ifindex);
bool emu_port_repair(uint32_t ifindex);
void emu_ports_take_over(void);
void emu_ports_close(void);
void emu_ports_each(void (*visit)(uint32_t ifindex));
struct backend_port_counters emu_port_counters(uint32_t ifindex);
/* NULL unless the port is served. */
const struct emu_port_queue *emu_port_queue(uint32_t ifindex);

/* timing.c */
int emu_set_timing(bool enabled, uint64_t capture_ns);
struct backend_port_latency emu_port_latency(uint32_t ifindex);
uint64_t emu_captures_take(void (*take)(const struct backend_capture *capture));

/* tables.c */
int emu_neighbor_set(const struct weft_nexthop *neighbor, const uint8_t mac[ETH_ALEN]);
void emu_neighbor_remove(const struct weft_nexthop *neighbor);
bool emu_neighbor_take_hit(const struct weft_nexthop *neighbor);
int emu_rules_set(const struct weft_rule *rules, size_t count);
uint64_t emu_rule_packets(size_t position);
int emu_stations_set(const struct backend_station *stations, size_t count);
int emu_source_filters_set(const struct backend_source_filter *filters, size_t count);

/* routes.c */
int emu_route_set(const struct backend_route_key *key, const struct backend_route *route);
void emu_route_remove(const struct backend_route_key *key);
bool emu_route_repair(const struct backend_route_key *key, const struct backend_route *route);
void emu_routes_close(void);

/* tries.c */
int emu_trie_add(const struct emu_trie *trie, uint32_t scope, const struct weft_prefix *prefix);
/* Removes the entries of earlier generations. */
void emu_trie_sweep(const struct emu_trie *trie);

/* local_routes.c */
struct nlmsghdr;
/* Ignores a route of any other type. */
void emu_local_route_add(struct nlmsghdr *route, void *unused);
bool emu_local_routes_are_missing(void);
bool emu_local_routes_read(void);

/* sysctls.c */
/* 0 if there is none such. The port may be "all". */
uint32_t emu_port_sysctl(enum weft_family family, const char *port, const char *name);
void emu_sysctls_read_port(uint32_t ifindex);
void emu_sysctls_read(void);
/* The ports take turns. */
void emu_sysctls_read_some(void);

/* watch.c */
int emu_watch_open(void);
void emu_watch_start(void);
void emu_watch_maintain(void);
void emu_watch_close(void);

/* skipped.c */
void emu_skipped_open(void);
void emu_skipped_close(void);
/* As struct backend's problem. The call for index 0 inspects the kernel again. */
const char *emu_problem(size_t index);

/* blocks.c */
/* Returns how many buckets the array needs. */
uint32_t emu_blocks_open(const struct backend_config *config);
void emu_blocks_close(void);
/* Sets the group's first bucket and its size, which is rounded to a legal one. */
bool emu_block_take(struct emu_group *group, bool small, size_t size);
void emu_block_return(const struct emu_group *group, bool small);

/* groups.c */
void emu_groups_open(uint32_t nexthops);
void emu_groups_close(void);
struct backend_group *emu_group_create(uint32_t path_set, uint32_t class_id,
				       const struct weft_nexthop *members, size_t count,
				       size_t *size);
struct backend_group *emu_group_share(uint32_t path_set, uint32_t class_id,
				      struct backend_group *owner);
int emu_group_write(struct backend_group *group, const struct backend_bucket *buckets,
		    uint64_t move_gap_ns);
int emu_group_set_standby(struct backend_group *group, const uint32_t *class_id);
void emu_group_read(struct backend_group *group, struct backend_bucket *buckets);
struct backend_counter emu_member_counter(struct backend_group *group, size_t member);
bool emu_group_adopt(struct backend_group *group, uint32_t path_set,
		     struct backend_bucket *buckets);
bool emu_group_repair(struct backend_group *group);
void emu_group_destroy(struct backend_group *group);

/* flows.c */
extern const struct backend_flow_table emu_flow_table;
int emu_watch_flows(bool enabled);
int emu_redirect_set(const struct backend_redirect *redirect);
void emu_redirect_remove(uint64_t id);
void emu_set_probes(const struct backend_probe_port *ports, size_t count, uint16_t reflector_port);
/* Copies the last shim's flows, from tables of our size. Call it before any packet has come. */
void emu_flows_adopt(const struct emu_flow_line *lines, const struct emu_flow *flows);

/* trace.c */
size_t emu_punt_counters(struct backend_punt punts[BACKEND_MAX_PUNT_REASONS]);
uint64_t emu_dropped_packets(void);
int emu_trace(const struct weft_flow *flow, uint32_t table, struct backend_trace *trace);

/* frame.c */
#define EMU_FRAME_SIZE 128
/* Builds a packet of that flow, with zero MAC addresses, and returns its size. */
size_t emu_frame_build(uint8_t frame[EMU_FRAME_SIZE], const struct weft_flow *flow);

#endif
