// SPDX-License-Identifier: GPL-2.0-or-later
/* Routes, and the hints that shorten the search for one. */
#include <errno.h>
#include <string.h>
#include <bpf/bpf.h>

#include "asic-shim/backend/emu/emu.h"
#include "asic-shim/backend/emu/route_filter.h"

_Static_assert((int)EMU_ACTION_KERNEL == WEFT__ACTION__ACTION_KERNEL &&
		       (int)EMU_ACTION_PATH_SET == WEFT__ACTION__ACTION_PATH_SET &&
		       (int)EMU_ACTION_CONNECTED == WEFT__ACTION__ACTION_CONNECTED &&
		       (int)EMU_ACTION_DROP == WEFT__ACTION__ACTION_DROP,
	       "actions are stored as the protocol numbers them");

/* How many routes there are of each length, in IPv4 and IPv6. */
static uint32_t route_counts[2][EMU_ROUTE_LENGTHS];
/* How many have each bit of the filter. A count that reaches its top stays there. */
static uint8_t filter_counts[EMU_FILTER_BITS];

void emu_routes_close(void)
{
	memset(route_counts, 0, sizeof(route_counts));
	memset(filter_counts, 0, sizeof(filter_counts));
}

static void count_in_filter(const struct emu_route_key *key, int change)
{
	uint32_t bit = emu_filter_bit(key);
	uint64_t *word = &emu.route_filter[bit / 64], mask = 1ULL << bit % 64;

	if (filter_counts[bit] < UINT8_MAX)
		filter_counts[bit] += change;
	EMU_SHARED(*word) = filter_counts[bit] ? *word | mask : *word & ~mask;
}

static void count_route(const struct emu_route_key *key, int change)
{
	bool ipv6 = key->address.family == WEFT_IPV6;
	uint8_t longest = 0;

	count_in_filter(key, change);
	route_counts[ipv6][key->length] += change;
	if (route_counts[ipv6][key->length] > 1)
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
		count_route(&stored, 1);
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
		count_route(&stored, -1);
}
