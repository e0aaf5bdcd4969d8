// SPDX-License-Identifier: GPL-2.0-or-later
/* Plans the entries of tenants and classes, or as much of them as the tables have room for. */
#include <stdlib.h>
#include <sys/param.h>

#include "asic-shim/backend/sonic/plan.h"
#include "daemon/text.h"

static struct problem unmatchable, not_physical, no_path_set, no_room[SONIC_TABLE_COUNT];

static size_t count_port_ranges(void)
{
	struct index ranges = { .compare = index_compare_u32 };
	size_t count;

	for (const struct weft_rule *rule = shadow.rules; rule < shadow.rules + shadow.rule_count;
	     rule++) {
		uint32_t ends = rule->udp_source_port.low << 16 | rule->udp_source_port.high;

		if ((rule->fields & (WEFT_FIELD_UDP_PORT | UNMATCHABLE)) == WEFT_FIELD_UDP_PORT &&
		    rule->udp_source_port.low != rule->udp_source_port.high)
			index_find_or_add(&ranges, &ends, uint32_t);
	}
	count = ranges.count;
	index_delete_all(&ranges);
	return count;
}

/* For the caller to free. NULL if they fit. */
static char *why_no_room(const struct plan *plan, const struct sonic_table *table)
{
	if (plan->too_deep)
		return text_format("prefixes with different paths are nested over %d deep",
				   MAX_DEPTH);
	if (!plan->steers)
		return NULL;
	if (plan->extent == EVERYTHING && count_port_ranges() > SONIC_MAX_PORT_RANGES)
		return text_format("they have %zu port ranges, and a chip may hold only %d",
				   count_port_ranges(), SONIC_MAX_PORT_RANGES);
	if (plan->count <= MIN(plan->limit, table->room))
		return NULL;
	return text_format("they need %zu ACL entries, and %s %zu", plan->count,
			   plan->limit < table->room ? "max-acl-entries is"
						     : "the table has room for",
			   MIN(plan->limit, table->room));
}

/* zebra tells the shim the next hops only of routes that have a path set. */
static void check_tenants_routes(const struct plan *plan)
{
	for (size_t i = 0; i < plan->destinations.count; i++) {
		const struct shadow_route *route = plan->destinations.at[i].route;

		if (route->route.action != BACKEND_ACTION_KERNEL || !route->key.prefix.length)
			continue;
		for (size_t rule = 0; rule < plan->tenant_rules; rule++)
			if (shadow.rules[rule].table == route->key.table)
				problem_raise(
					&no_path_set,
					"a tenant cannot reach %s: on SONiC that takes a path "
					"set, and there are none under \"observe\"",
					text_of_prefix(&route->key.prefix).text);
	}
}

static void fill(struct plan *plan, size_t room)
{
	plan->redirects_left = 0;
	sonic_bands_fill(plan);
	if (plan->extent != SOME_ROUTES || plan->count >= room)
		return;
	plan->redirects_left = room - plan->count;
	sonic_bands_fill(plan);
}

static void plan_family(struct plan *plan, struct sonic_table *table)
{
	static const char *const losses[] = {
		[EVERYTHING] = "traffic ignores its classes and pins",
		[NO_CLASSES] = "tenants lack some of their remote routes",
		[SOME_ROUTES] = "tenants reach no other switch",
		[FENCE_ONLY] = "tenants keep their old fence, and new ones are not kept apart",
	};
	const char *loss = NULL;
	char *why = NULL, *lack;

	plan->family = table->family;
	plan->destinations = sonic_destinations_list(table->family);
	check_tenants_routes(plan);
	for (plan->extent = shadow.bypass ? FENCE_ONLY : EVERYTHING; plan->extent <= FENCE_ONLY;
	     plan->extent++) {
		fill(plan, MIN(plan->limit, table->room));
		lack = why_no_room(plan, table);
		if (!lack)
			break;
		free(why);
		why = lack;
		loss = losses[plan->extent];
	}
	if (why)
		problem_raise(&no_room[table - sonic_tables], "IPv%u %s: %s", table->family, loss,
			      why);
	table->fence_is_too_large = plan->extent > FENCE_ONLY;
	for (size_t i = 0; !table->fence_is_too_large && plan->steers && i < plan->count; i++)
		sonic_entry_plan(table, &plan->entries[i]);
	free(why);
	free(plan->destinations.at);
}

static bool has_tenant(const struct shadow_port *port)
{
	for (size_t i = 0; i < sonic_filter_count; i++)
		if (sonic_filter_admits(&sonic_filters[i], port))
			return true;
	return false;
}

/* Returns whether any packet can get a class. */
static bool list_ports(struct plan *plan)
{
	const struct shadow_port *port;
	bool drops_default = shadow_drops_default_class(), any = false;

	index_each (&shadow.ports, port) {
		const struct sonic_port *known = index_find(&sonic_ports, port);
		bool classified =
			drops_default || port->port_class.class_id ||
			((shadow.rule_count || sonic_filter_count) && !port->port_class.skip_rules);

		if (!classified || !known)
			continue;
		if (known->physical)
			plan->ports[plan->port_count++] =
				(struct ingress){ port, known->name,
						  !sonic_is_next_hop_port(port->ifindex), false };
		else if (known->bundle || port->port_class.class_id || has_tenant(port))
			problem_raise(&not_physical,
				      "packets from %s ignore classes, pins and tenants: "
				      "it is not in CONFIG_DB's PORT table",
				      known->name);
		any |= known->physical;
	}
	return any;
}

/* The tables are bound to every port, so that a port that gets a class changes only entries. */
static char *physical_ports(void)
{
	const struct sonic_port *port;
	const char *comma = "";
	struct text text;

	text_open(&text);
	index_each (&sonic_ports, port)
		if (port->physical) {
			fprintf(text.file, "%s%s", comma, port->name);
			comma = ",";
		}
	return text_close(&text);
}

void sonic_plan(size_t max_entries)
{
	struct plan plan = {
		.ports = must_calloc(shadow.ports.count, sizeof(*plan.ports)),
		.port_lists.compare = sonic_compare_names,
		.entries = must_calloc(max_entries, sizeof(*plan.entries)),
		.limit = max_entries,
	};
	struct sonic_table *table;
	bool classifies;
	char **list;

	problem_clear(&unmatchable);
	problem_clear(&not_physical);
	problem_clear(&no_path_set);
	sonic_actions_reset();
	for (size_t i = 0; i < shadow.rule_count; i++) {
		if (shadow.rules[i].table)
			plan.tenant_rules = i + 1;
		if (shadow.rules[i].fields & UNMATCHABLE)
			problem_raise(&unmatchable, "SONiC cannot match a queue pair or a VNI, so "
						    "the classes that do are left out");
	}
	classifies = (!shadow.bypass || plan.tenant_rules) && list_ports(&plan);
	sonic_tables_configure(physical_ports(),
			       classifies || (!shadow.bypass && sonic_samples_are_watched()));
	sonic_each_table (table) {
		problem_clear(&no_room[table - sonic_tables]);
		table->fence_is_too_large = false;
		sonic_entries_unplan(table, SONIC_FOR_CLASS);
		if (classifies)
			plan_family(&plan, table);
	}
	index_each (&plan.port_lists, list)
		sonic_forget(&plan.port_lists, list);
	free(plan.ports);
	free(plan.entries);
}
