// SPDX-License-Identifier: GPL-2.0-or-later
/* Neighbours, rules and stations. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <bpf/bpf.h>

#include "asic-shim/backend/emu/emu.h"
#include "daemon/system.h"

int emu_neighbor_set(const struct weft_nexthop *neighbor, const uint8_t mac[ETH_ALEN])
{
	struct emu_neighbor entry = { 0 };
	int error;

	memcpy(entry.mac, mac, ETH_ALEN);
	error = bpf_map_update_elem(emu.neighbors_fd, neighbor, &entry, BPF_ANY);
	return error == -E2BIG ? -ENOSPC : error;
}

void emu_neighbor_remove(const struct weft_nexthop *neighbor)
{
	bpf_map_delete_elem(emu.neighbors_fd, neighbor);
}

bool emu_neighbor_take_hit(const struct weft_nexthop *neighbor)
{
	struct emu_neighbor entry;

	if (bpf_map_lookup_elem(emu.neighbors_fd, neighbor, &entry) || !entry.hit)
		return false;
	entry.hit = 0;
	bpf_map_update_elem(emu.neighbors_fd, neighbor, &entry, BPF_EXIST);
	return true;
}

int emu_rules_set(const struct weft_rule *rules, size_t count)
{
	uint32_t spare = !emu.state->rule_bank;
	struct emu_rule_bank *old = &emu.rule_banks[!spare], *new = &emu.rule_banks[spare];

	if (count > WEFT_MAX_RULES)
		return -ENOSPC;
	for (size_t i = 0; i < count; i++) {
		new->rules[i] = rules[i];
		new->packets[i] = 0;
	}
	new->count = count;
	weft_sieve_build(&new->sieve, rules, count);
	__atomic_store_n(&emu.state->rule_bank, spare, __ATOMIC_SEQ_CST);

	/* Each old count is taken once, since several rules may share an id. */
	for (size_t from = 0; from < old->count; from++) {
		size_t to = from < count && rules[from].id == old->rules[from].id ? from : 0;

		while (to < count && rules[to].id != old->rules[from].id)
			to++;
		if (to < count)
			__atomic_fetch_add(&new->packets[to], EMU_SHARED(old->packets[from]),
					   __ATOMIC_RELAXED);
	}
	return 0;
}

uint64_t emu_rule_packets(size_t position)
{
	return EMU_SHARED(emu.rule_banks[emu.state->rule_bank].packets[position]);
}

static int compare_stations(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct emu_station_key));
}

static void remove_stations_but(const struct emu_station_key *sorted, size_t count)
{
	struct emu_station_key key, next;
	bool more = !bpf_map_get_next_key(emu.stations_fd, NULL, &next);

	while (more) {
		key = next;
		more = !bpf_map_get_next_key(emu.stations_fd, &key, &next);
		if (!bsearch(&key, sorted, count, sizeof(key), compare_stations))
			bpf_map_delete_elem(emu.stations_fd, &key);
	}
}

int emu_stations_set(const struct backend_station *stations, size_t count)
{
	struct emu_station_key *keys = must_calloc(count + 1, sizeof(*keys));
	int error = 0;

	for (size_t i = 0; i < count && !error; i++) {
		keys[i].ifindex = stations[i].ifindex;
		memcpy(keys[i].mac, stations[i].mac, ETH_ALEN);
		error = bpf_map_update_elem(emu.stations_fd, &keys[i], &stations[i].class_id,
					    BPF_ANY);
	}
	qsort(keys, count, sizeof(*keys), compare_stations);
	remove_stations_but(keys, count);
	free(keys);
	EMU_SHARED(emu.state->has_stations) = count;
	return error;
}

int emu_source_filters_set(const struct backend_source_filter *filters, size_t count)
{
	int error = 0;

	emu.sources.generation++;
	/* A filter's ports go first, so that their packets are never dropped. */
	for (const struct backend_source_filter *each = filters; each < filters + count; each++) {
		for (size_t i = 0; i < each->count && !error; i++)
			error = emu_trie_add(&emu.sources, each->ifindexes[i], &each->source);
		error = error ?: emu_trie_add(&emu.sources, EMU_FILTERED_SOURCES, &each->source);
	}
	if (error)
		return error;
	EMU_SHARED(emu.state->filters_sources) = count;
	emu_trie_sweep(&emu.sources);
	return 0;
}
