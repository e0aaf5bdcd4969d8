// SPDX-License-Identifier: GPL-2.0-or-later
#include <arpa/inet.h>
#include <string.h>
#include <linux/rtnetlink.h>

#include "asic-shim/advice/advice.h"
#include "asic-shim/agent/addresses.h"
#include "asic-shim/fib/routes.h"
#include "asic-shim/fib/sets.h"
#include "core/community.h"
#include "daemon/index.h"
#include "daemon/system.h"

#define MAX_SUBNETS 1024
#define REST_PER_WALK 100

/* How good an address is to probe, from the worst to the best. */
enum rank {
	HOST_ROUTE,
	ROUTER_ID,
	CONFIGURED,
};

struct reflector {
	uint64_t origin;
	enum rank rank;
	struct weft_address address;
};

static struct index reflectors = { .compare = index_compare_u64 };
static struct weft_prefix subnets[MAX_SUBNETS];
static size_t subnet_count;
static uint64_t walked_digest, rested_ns;

static const Weft__Probing *probing(void)
{
	return advice_in_force() ? advice_in_force()->probing : NULL;
}

static void propose(const struct weft_address *address, uint32_t path_set, enum rank rank)
{
	const struct set *set = sets_find(path_set);
	struct reflector *best;

	if (!set || (probing()->family && probing()->family != address->family))
		return;
	if (rank == HOST_ROUTE && address->family == WEFT_IPV4 &&
	    ntohl(address->words[0]) == weft_router_of_origin(set->wanted->origin))
		rank = ROUTER_ID;

	best = index_find_or_add(&reflectors, &set->wanted->origin, struct reflector);
	if (!best->address.family || rank > best->rank ||
	    (rank == best->rank && memcmp(address, &best->address, sizeof(*address)) < 0)) {
		best->rank = rank;
		best->address = *address;
	}
}

static void visit(const struct backend_route_key *key, const struct backend_route *route)
{
	const struct weft_address *address = &key->prefix.address;
	bool link_local = address->family == WEFT_IPV6 && IN6_IS_ADDR_LINKLOCAL(address->words);

	if (route->action == BACKEND_ACTION_CONNECTED && !link_local && subnet_count < MAX_SUBNETS)
		subnets[subnet_count++] = key->prefix;
	else if (route->path_set && key->table == RT_TABLE_MAIN && probing() &&
		 key->prefix.length == 8 * weft_address_size(address))
		propose(address, route->path_set, HOST_ROUTE);
}

static uint64_t digest_inputs(void)
{
	uint64_t digest =
		weft_hash_step(routes_writes() + 1, probing() ? probing()->family + 1 : 0);

	for (size_t i = 0; probing() && i < probing()->n_reflectors; i++)
		digest = weft_hash_bytes(digest, probing()->reflectors[i].data,
					 probing()->reflectors[i].len);
	return digest;
}

void addresses_forget(void)
{
	index_delete_all(&reflectors);
	subnet_count = walked_digest = 0;
}

void addresses_refresh(void)
{
	uint64_t digest = digest_inputs(), started_cpu_ns;

	if (digest == walked_digest || monotonic_ns() < rested_ns)
		return;
	started_cpu_ns = process_cpu_ns();
	addresses_forget();
	routes_each(visit);
	for (size_t i = 0; probing() && i < probing()->n_reflectors; i++) {
		struct weft_address address;

		weft_address_read(&address, probing()->reflectors[i]);
		propose(&address, routes_path_set_to(RT_TABLE_MAIN, &address), CONFIGURED);
	}
	walked_digest = digest;
	rested_ns = monotonic_ns() + REST_PER_WALK * (process_cpu_ns() - started_cpu_ns);
}

const struct weft_address *addresses_reflector(uint64_t origin)
{
	const struct reflector *found = index_find(&reflectors, &origin);

	return found ? &found->address : NULL;
}

void addresses_report(struct report *report, Weft__Snapshot *snapshot)
{
	snapshot->n_subnets = subnet_count;
	snapshot->subnets = report_alloc(report, subnet_count, sizeof(*snapshot->subnets));
	for (size_t i = 0; i < subnet_count; i++) {
		Weft__Prefix message = weft_prefix_message(&subnets[i]);

		snapshot->subnets[i] = report_copy(report, &message, sizeof(message));
	}
}
