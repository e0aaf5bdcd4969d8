// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Recent kernels walk every IPv6 route, under their one lock, whenever a group that has such a
 * route changes. Changes that turn out that slow get a share of the time, and failures come first.
 */
#include <sys/param.h>

#include "asic-shim/backend/kernel/kernel.h"
#include "daemon/system.h"

#define SLOW_NS NS_PER_MS
#define REST_FACTOR 4
/* So much processor time may be spent at once. */
#define BURST_NS (50 * NS_PER_MS)
#define URGENT_BURST_NS (150 * NS_PER_MS)

static uint64_t rested_ns;

static bool has_ipv6_route(const struct shadow_set *set)
{
	const struct shadow_route *route;

	LIST_FOREACH (route, &set->routes, set_link)
		if (route->key.prefix.address.family == WEFT_IPV6)
			return true;
	return false;
}

/* The kernel itself takes out a member whose port is down, and the group with the last. */
static size_t count_left(const struct backend_group *group, bool only_unwanted)
{
	const struct kernel_group *ours = group->user;
	size_t count = 0;

	for (size_t i = 0; i < group->count; i++)
		count += ours->members[i].written &&
			 !(only_unwanted && group->members[i].buckets) &&
			 links_is_up(group->members[i].nexthop.ifindex);
	return count;
}

bool kernel_walk_must_wait(const struct backend_group *group, bool is_next)
{
	uint64_t now_ns = monotonic_ns();
	uint64_t owed_ns = (MAX(rested_ns, now_ns) - now_ns) / REST_FACTOR;

	if ((is_next && owed_ns <= BURST_NS) || !has_ipv6_route(group->set) ||
	    !count_left(group, false))
		return false;
	return owed_ns > URGENT_BURST_NS || !count_left(group, true);
}

void kernel_walk_charge(const struct backend_group *group, uint64_t cpu_ns)
{
	uint64_t started_ns = monotonic_ns() - cpu_ns;

	if (cpu_ns > SLOW_NS && has_ipv6_route(group->set))
		rested_ns = MAX(rested_ns, started_ns) + REST_FACTOR * cpu_ns;
}
