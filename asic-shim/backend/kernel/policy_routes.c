// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Marks that send a packet to one next hop. Each has a table with only a default route, which the
 * kernel deletes when the link dies. The mark has replaced that of the packet's class and tenant,
 * so further ip rules then take the packet to their tables.
 *
 * With src_valid_mark, rp_filter looks up the source with the same mark, as if from the next hop's
 * port. The default route would fail that check, so such lookups skip these rules.
 */
#include <errno.h>
#include <string.h>
#include <linux/rtnetlink.h>

#include "asic-shim/backend/kernel/handover.h"
#include "daemon/system.h"

#define MAX_IP_RULES 4

int kernel_compare_policy_keys(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct kernel_policy_key));
}

static struct index routes = { .compare = kernel_compare_policy_keys };

/* The marks that are ours. The notes have the last shim's too, until the sweep. */
static uint8_t ours[KERNEL_MAX_POLICY_ROUTES];
static struct problem refused;

static uint32_t number_bits(void)
{
	return kernel_marks.allowed ^ kernel_marks.policy;
}

static uint32_t position_of(uint32_t mark)
{
	return kernel_mark_number(mark, number_bits()) - 1;
}

static void set_taken(uint32_t mark, bool taken)
{
	kernel_notes->policy_marks[position_of(mark)] = ours[position_of(mark)] = taken;
}

bool kernel_policy_route_exists(uint32_t mark)
{
	return mark & kernel_marks.policy && position_of(mark) < sizeof(ours) &&
	       ours[position_of(mark)];
}

void kernel_policy_routes_sweep(void)
{
	memcpy(kernel_notes->policy_marks, ours, sizeof(ours));
}

static size_t list_ip_rules(const struct kernel_policy_route *route,
			    struct kernel_ip_rule rules[MAX_IP_RULES])
{
	const struct kernel_fallback *fallback = &route->key.fallback;
	uint32_t tables[MAX_IP_RULES], count = 0;

	if (*route->port_name)
		tables[count++] = 0;
	tables[count++] = kernel_table_of_mark(route->mark);
	if (fallback->class_table)
		tables[count++] = fallback->class_table;
	if (fallback->tenant_table || fallback->drops)
		tables[count++] = fallback->tenant_table;
	for (uint32_t i = 0; i < count; i++)
		rules[i] = (struct kernel_ip_rule){ .priority = fallback->priority,
						    .mark = route->mark,
						    .table = tables[i],
						    .step = i };
	if (*route->port_name)
		memcpy(rules[0].exempt_port, route->port_name, LINK_NAME_SIZE);
	return count;
}

static bool add_ip_rules(const struct kernel_policy_route *route)
{
	struct kernel_ip_rule rules[MAX_IP_RULES];
	size_t count = list_ip_rules(route, rules);

	for (size_t i = 0; i < count; i++)
		if (kernel_ip_rule_add(rules[i]))
			return false;
	return true;
}

/* An IPv6 gateway serves both families. */
static void add_routes(struct kernel_policy_route *route)
{
	struct kernel_nexthop *nexthop = route->nexthop;
	uint32_t table = kernel_table_of_mark(route->mark);
	int error = kernel_nexthop_install(nexthop, &nexthop->address)
			    ?: kernel_default_route_add(table, WEFT_IPV4, nexthop->id);

	if (!error && nexthop->address.gateway.family == WEFT_IPV6)
		error = kernel_default_route_add(table, WEFT_IPV6, nexthop->id);
	route->installed = !error;
	if (error && error != -ENETDOWN)
		problem_raise(&refused, "the kernel refuses a route to a single next hop: %s",
			      netlink_reason());
}

static void destroy(struct kernel_policy_route *route)
{
	struct kernel_ip_rule rules[MAX_IP_RULES];
	size_t count = list_ip_rules(route, rules);

	for (size_t i = 0; i < count; i++)
		kernel_ip_rule_delete(rules[i]);
	kernel_default_route_delete(kernel_table_of_mark(route->mark), WEFT_IPV4);
	kernel_default_route_delete(kernel_table_of_mark(route->mark), WEFT_IPV6);
	kernel_nexthop_release(route->nexthop);
	set_taken(route->mark, false);
	index_delete(&routes, route);
}

static struct kernel_policy_route *create(const struct kernel_policy_key *key)
{
	const uint8_t *taken = kernel_notes->policy_marks;
	const uint8_t *vacant = memchr(taken, false, sizeof(ours));
	const struct link *link = links_find(key->nexthop.ifindex);
	struct kernel_policy_route *route;

	if (!vacant || vacant - taken + 1 >= kernel_mark_room(number_bits()))
		return NULL;
	route = must_calloc(1, sizeof(*route));
	route->key = *key;
	/* Only probes are dropped, and the switch's own packets meet no rp_filter. */
	if (link && !key->fallback.drops)
		memcpy(route->port_name, link->name, LINK_NAME_SIZE);
	/* Numbers start at 1: a mark of a single bit is the likeliest to be someone else's too. */
	route->mark = kernel_marks.policy | kernel_mark_of(vacant - taken + 1, number_bits());
	kernel_mark_use(route->mark);
	route->nexthop = kernel_nexthop_hold(&key->nexthop);
	set_taken(route->mark, true);
	index_add(&routes, route);
	if (add_ip_rules(route))
		return route;
	destroy(route);
	return NULL;
}

struct kernel_policy_route *kernel_policy_route_hold(const struct kernel_policy_key *key)
{
	struct kernel_policy_route *route = index_find(&routes, key) ?: create(key);

	/* Its link may have been down since it was last used. */
	if (route && (!route->references++ || !route->installed))
		add_routes(route);
	return route;
}

void kernel_policy_route_release(struct kernel_policy_route *route)
{
	if (route)
		route->references--;
}

void kernel_policy_routes_audit(void)
{
	struct kernel_policy_route *route;

	problem_clear(&refused);
	index_each (&routes, route) {
		if (!route->references)
			destroy(route);
		else
			add_routes(route);
	}
}
