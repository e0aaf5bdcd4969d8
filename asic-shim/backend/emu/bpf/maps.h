// SPDX-License-Identifier: GPL-2.0-or-later
/* The maps. The daemon sizes those that have no max_entries. */
#ifndef WEFT_SHIM_BACKEND_EMU_BPF_MAPS_H
#define WEFT_SHIM_BACKEND_EMU_BPF_MAPS_H

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "asic-shim/backend/emu/layout.h"
#include "asic-shim/backend/emu/route_filter.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct emu_switch);
} switch_state SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, EMU_MAX_PORTS);
	__type(key, uint32_t);
	__type(value, struct emu_port);
} ports SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, EMU_MAX_PORTS);
	__type(key, uint32_t);
	__type(value, struct emu_port_counters);
} port_counters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, EMU_VERDICTS);
	__type(key, uint32_t);
	__type(value, uint64_t);
} verdicts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct weft_nexthop);
	__type(value, struct emu_neighbor);
} neighbors SEC(".maps");

/* The value is the class. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, EMU_MAX_STATIONS);
	__type(key, struct emu_station_key);
	__type(value, uint32_t);
} stations SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 2);
	__type(key, uint32_t);
	__type(value, struct emu_rule_bank);
} rule_banks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, struct emu_route_key);
	__type(value, struct emu_route);
} routes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, EMU_FILTER_WORDS);
	__type(key, uint32_t);
	__type(value, uint64_t);
} route_filter SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct emu_group_key);
	__type(value, struct emu_group);
} groups SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, uint32_t);
	__type(value, struct emu_bucket);
} buckets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, uint32_t);
	__type(value, struct emu_nexthop);
} nexthops SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct emu_trace);
} trace SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, EMU_MAX_PORTS);
	__type(key, uint32_t);
	__type(value, struct emu_port_queue);
} port_queues SEC(".maps");

#define STAMPS 65536

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, STAMPS);
	__type(key, uint32_t);
	__type(value, struct emu_stamp);
} stamps SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 * 1024);
} captures SEC(".maps");

struct trie {
	__uint(type, BPF_MAP_TYPE_LPM_TRIE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, EMU_TRIE_ENTRIES);
	__type(key, struct emu_trie_key);
	__type(value, uint32_t);
};

/* The scope is the table. */
struct trie local_routes SEC(".maps");
/* Each filter's prefix, under EMU_FILTERED_SOURCES and under each ifindex that may use it. */
struct trie sources SEC(".maps");

WEFT_INLINE bool trie_covers(struct trie *trie, uint32_t scope, const struct weft_address *address)
{
	struct emu_trie_key key = { EMU_TRIE_FIXED_BITS + 8 * sizeof(address->words), scope,
				    *address };

	return bpf_map_lookup_elem(trie, &key);
}

WEFT_INLINE void *map_at(void *map, uint32_t index)
{
	return bpf_map_lookup_elem(map, &index);
}

#endif
