// SPDX-License-Identifier: GPL-2.0-or-later
/* Neighbours, rules and routes. */
#include <errno.h>
#include <string.h>
#include <bpf/bpf.h>

#include "asic-shim/emu/emu.h"

_Static_assert((int)EMU_ACTION_KERNEL == WEFT__ACTION__ACTION_KERNEL &&
		       (int)EMU_ACTION_PATH_SET == WEFT__ACTION__ACTION_PATH_SET &&
		       (int)EMU_ACTION_CONNECTED == WEFT__ACTION__ACTION_CONNECTED &&
		       (int)EMU_ACTION_DROP == WEFT__ACTION__ACTION_DROP,
	       "actions are stored as the protocol numbers them");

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

/* How many routes there are of each length, in IPv4 and IPv6. */
static uint32_t route_counts[2][EMU_ROUTE_LENGTHS];

void emu_routes_close(void)
{
	memset(route_counts, 0, sizeof(route_counts));
}

static void count_route(const struct weft_prefix *prefix, int change)
{
	bool ipv6 = prefix->address.family == WEFT_IPV6;
	uint8_t longest = 0;

	route_counts[ipv6][prefix->length] += change;
	if (route_counts[ipv6][prefix->length] > 1)
		return;
	for (size_t length = 0; length < EMU_ROUTE_LENGTHS; length++) {
		if (route_counts[ipv6][length])
			longest = length + 1;
		EMU_SHARED(emu.state->shorter_route[ipv6][length + 1]) = longest;
	}
}

static struct emu_route_key route_key(const struct backend_route_key *key)
{
	return (struct emu_route_key){
		.length = key->prefix.length,
		.table = key->table,
		.address = key->prefix.address,
	};
}

static struct emu_route route_entry(const struct backend_route_key *key,
				    const struct backend_route *route)
{
	return (struct emu_route){
		.action = route->action,
		.length = key->prefix.length,
		.target = route->action == WEFT__ACTION__ACTION_CONNECTED ? route->ifindex
									  : route->path_set,
	};
}

int emu_route_set(const struct backend_route_key *key, const struct backend_route *route)
{
	struct emu_route_key stored = route_key(key);
	struct emu_route entry = route_entry(key, route);
	int error = bpf_map_update_elem(emu.routes_fd, &stored, &entry, BPF_NOEXIST);

	if (error == -EEXIST)
		return bpf_map_update_elem(emu.routes_fd, &stored, &entry, BPF_EXIST);
	if (!error)
		count_route(&key->prefix, 1);
	return error == -E2BIG ? -ENOSPC : error;
}

bool emu_route_repair(const struct backend_route_key *key, const struct backend_route *route)
{
	struct emu_route_key stored = route_key(key);
	struct emu_route wanted = route_entry(key, route), found;

	if (!bpf_map_lookup_elem(emu.routes_fd, &stored, &found) &&
	    !memcmp(&found, &wanted, sizeof(found)))
		return false;
	bpf_map_update_elem(emu.routes_fd, &stored, &wanted, BPF_ANY);
	return true;
}

void emu_route_remove(const struct backend_route_key *key)
{
	struct emu_route_key stored = route_key(key);

	if (!bpf_map_delete_elem(emu.routes_fd, &stored))
		count_route(&key->prefix, -1);
}
