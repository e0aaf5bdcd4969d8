// SPDX-License-Identifier: GPL-2.0-or-later
/* The forwarding model, run on the tables in memory. */
#include <netinet/in.h>

#include "asic-shim/backend/shadow/shadow.h"

struct shadow_choice shadow_choose(const struct shadow_port *port, const struct weft_rule *rule)
{
	return (struct shadow_choice){
		.table = rule && rule->table ? rule->table : port->table,
		.class_id = rule && rule->class_id ? rule->class_id : port->port_class.class_id,
	};
}

bool shadow_rule_applies(const struct shadow_port *port, const struct weft_rule *rule)
{
	return !port->port_class.skip_rules && (!rule->ifindex || rule->ifindex == port->ifindex);
}

static struct backend_group *group_of(const struct shadow_set *set, uint32_t class_id)
{
	struct backend_group *group, *fallback = NULL;

	LIST_FOREACH (group, &set->groups, set_link) {
		if (group->class_id == class_id)
			return group;
		if (group->class_id == WEFT_DEFAULT_CLASS)
			fallback = group;
	}
	return fallback;
}

struct shadow_outcome shadow_outcome(const struct shadow_set *set, uint32_t class_id)
{
	struct shadow_outcome outcome = { 0 };

	for (int standbys = 0; standbys <= BACKEND_MAX_STANDBYS; standbys++) {
		struct backend_group *group = group_of(set, class_id);

		outcome.may_use_default = !group || group->class_id == WEFT_DEFAULT_CLASS;
		if (group && group->live && !outcome.group)
			outcome.group = group;
		if (!group || !group->has_standby)
			break;
		class_id = group->standby_class_id;
	}
	return outcome;
}

bool shadow_drops_default_class(void)
{
	const struct backend_group *group;

	index_each (&shadow.groups, group) {
		struct shadow_outcome outcome;

		if (group->class_id != WEFT_DEFAULT_CLASS || group->live)
			continue;
		outcome = shadow_outcome(group->set, WEFT_DEFAULT_CLASS);
		if (!outcome.group && !outcome.may_use_default)
			return true;
	}
	return false;
}

static const struct weft_rule *find_rule(const struct shadow_port *port, struct weft_flow flow)
{
	flow.fields |= WEFT_FIELD_DSCP | (flow.protocol == IPPROTO_UDP ? WEFT_FIELD_UDP_PORT : 0);
	for (size_t i = 0; i < shadow.rule_count && !port->port_class.skip_rules; i++)
		if (weft_rule_matches(&shadow.rules[i], &flow))
			return &shadow.rules[i];
	return NULL;
}

const struct shadow_route *shadow_find_route(uint32_t table, const struct weft_address *address)
{
	size_t size = weft_address_size(address);
	struct backend_route_key key = { .table = table };

	for (uint32_t length = 8 * size + 1; length--;) {
		const struct shadow_route *route;

		weft_prefix_from_bytes(&key.prefix, address->words, size, length);
		route = index_find(&shadow.routes, &key);
		if (route && !route->removed)
			return route;
	}
	return NULL;
}

static struct backend_group *trace_set(const struct shadow_set *set, struct backend_trace *trace)
{
	struct shadow_outcome outcome = shadow_outcome(set, trace->class_id);

	if (outcome.group) {
		trace->group_class_id = outcome.group->class_id;
		for (size_t i = 0; i < outcome.group->count; i++)
			if (outcome.group->members[i].buckets == outcome.group->size)
				trace->nexthop = outcome.group->members[i].nexthop;
	} else if (outcome.may_use_default) {
		trace->reason = "left to zebra's route: no live member";
	} else {
		trace->dropped = true;
		trace->reason = "dropped: the class has no live member";
	}
	return outcome.group;
}

struct backend_group *shadow_trace(const struct weft_flow *flow, uint32_t table,
				   struct backend_trace *trace)
{
	const struct shadow_port any = { .table = table };
	const struct shadow_port *port = index_find(&shadow.ports, &flow->ifindex) ?: &any;
	const struct weft_rule *rule = find_rule(port, *flow);
	struct shadow_choice choice = shadow_choose(port, rule);
	const struct shadow_route *route = shadow_find_route(choice.table, &flow->destination);

	choice.class_id = choice.class_id ?: trace->class_id;
	*trace = (struct backend_trace){ .bucket = BACKEND_NO_BUCKET, .table = table };
	if (shadow.bypass) {
		trace->reason = "left to zebra's route: the route table is incomplete";
		return NULL;
	}
	trace->has_rule = rule;
	trace->rule_id = rule ? rule->id : 0;
	trace->table = choice.table;
	trace->class_id = choice.class_id;
	if (!route) {
		trace->reason = "left to the kernel: no route";
		return NULL;
	}
	trace->has_route = true;
	trace->route_length = route->key.prefix.length;
	trace->route = route->route;
	if (route->set)
		return trace_set(route->set, trace);

	trace->dropped = route->route.action == BACKEND_ACTION_DROP;
	if (route->route.action == BACKEND_ACTION_CONNECTED)
		trace->nexthop = (struct weft_nexthop){ route->route.ifindex, flow->destination };
	else
		trace->reason = trace->dropped ? "dropped: the route says so"
					       : "left to zebra's route: it has no path set";
	return NULL;
}
