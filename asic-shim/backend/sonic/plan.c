// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Rules, port classes and routes, multiplied out into ACL entries. From the highest priority down:
 * destinations that are never steered, each rule in its order, and the ports' own classes.
 */
#include <netinet/in.h>
#include <stdlib.h>

#include "asic-shim/backend/sonic/acl.h"
#include "core/rules.h"
#include "daemon/text.h"

#define DEPTHS 32
#define UNMATCHABLE (WEFT_FIELD_DEST_QP | WEFT_FIELD_SOURCE_QP | WEFT_FIELD_VNI)

struct ingress {
	const struct shadow_port *port;
	const char *name;
	bool faces_hosts;
	bool pending;
};

struct plan {
	uint32_t family;
	struct sonic_destinations destinations;
	struct ingress *ports;
	size_t port_count;
	struct index port_lists;
	struct sonic_request model; /* of those that are being added */
	struct sonic_request *entries;
	size_t count, limit;
	bool steers, too_deep;
};

static struct problem unmatchable, foreign_table, not_physical, no_room;

static void add(struct plan *plan, struct sonic_request entry)
{
	if (plan->count < plan->limit)
		plan->entries[plan->count] = entry;
	plan->count++;
}

static void take_step(const struct sonic_step *step, void *context)
{
	struct plan *plan = context;
	struct sonic_request entry = plan->model;
	bool steers = step->action != sonic_action_forward();

	/* The ports' classes have the lowest priority, so they need no catch-all that forwards. */
	if (entry.rule_position == WEFT_MAX_RULES && !step->prefix && !steers)
		return;
	if (step->prefix && (!entry.match.destination.length ||
			     weft_prefix_covers(&entry.match.destination, step->prefix)))
		entry.match.destination = *step->prefix;
	else if (step->prefix && !weft_prefix_covers(step->prefix, &entry.match.destination))
		return;
	entry.priority += step->depth;
	entry.action = step->action->field;
	plan->steers |= steers;
	plan->too_deep |= step->depth >= DEPTHS;
	add(plan, entry);
}

static bool are_alike(const struct ingress *a, const struct ingress *b,
		      const struct weft_rule *rule)
{
	struct shadow_choice ours = shadow_choose(a->port, rule),
			     theirs = shadow_choose(b->port, rule);

	return ours.table == theirs.table && ours.class_id == theirs.class_id &&
	       a->faces_hosts == b->faces_hosts;
}

/* Takes the pending ports that are like the model, or all of them, and returns their names. */
static const char *take_ports(struct plan *plan, const struct ingress *model,
			      const struct weft_rule *rule)
{
	const char *comma = "";
	struct text text;

	text_open(&text);
	for (struct ingress *each = plan->ports; each < plan->ports + plan->port_count; each++) {
		if (!each->pending || (model && !are_alike(model, each, rule)))
			continue;
		fprintf(text.file, "%s%s", comma, each->name);
		comma = ",";
		each->pending = false;
	}
	return *(char **)sonic_intern(&plan->port_lists, text_close(&text), sizeof(char *));
}

static struct weft_acl_match match_of(const struct weft_rule *rule)
{
	return (struct weft_acl_match){
		.source = weft_masked_to_prefix(&rule->source),
		.destination = weft_masked_to_prefix(&rule->destination),
		.protocol = rule->fields & WEFT_FIELD_UDP_PORT ? IPPROTO_UDP : 0,
		.has_dscp = rule->fields & WEFT_FIELD_DSCP,
		.dscp = rule->dscp,
		.has_source_port = rule->fields & WEFT_FIELD_UDP_PORT,
		.source_port = rule->udp_source_port,
	};
}

/* Without a rule, this is for the packets that match none. */
static void add_rule(struct plan *plan, const struct weft_rule *rule, size_t position)
{
	for (struct ingress *each = plan->ports; each < plan->ports + plan->port_count; each++) {
		each->pending = !rule || shadow_rule_applies(each->port, rule);
		if (each->pending && shadow_choose(each->port, rule).table != each->port->table) {
			problem_raise(&foreign_table,
				      "SONiC cannot choose a table by address, so only "
				      "their ports' VRFs keep tenants apart");
			each->pending = false;
		}
	}
	for (struct ingress *each = plan->ports; each < plan->ports + plan->port_count; each++) {
		if (!each->pending)
			continue;
		plan->model = (struct sonic_request){
			.rule_position = position,
			.ports = take_ports(plan, each, rule),
			.priority = 1 + (WEFT_MAX_RULES - position) * DEPTHS,
		};
		if (rule)
			plan->model.match = match_of(rule);
		/* Between switches, a guess could send a packet round in a loop. */
		sonic_destinations_walk(&plan->destinations, shadow_choose(each->port, rule),
					each->faces_hosts, take_step, plan);
	}
}

/* Returns the names of one table's ports, or of all if that is 0. */
static const char *ports_of(struct plan *plan, uint32_t table)
{
	for (size_t i = 0; i < plan->port_count; i++)
		plan->ports[i].pending = !table || plan->ports[i].port->table == table;
	return take_ports(plan, NULL, NULL);
}

static void add_exception(struct plan *plan, uint32_t table, const struct weft_prefix *prefix)
{
	add(plan, (struct sonic_request){ .rule_position = WEFT_MAX_RULES,
					  .ports = ports_of(plan, table),
					  .match.destination = *prefix,
					  .priority = SONIC_EXCEPTION_PRIORITY,
					  .action = SONIC_FORWARD });
}

static void add_exceptions(struct plan *plan)
{
	static const struct {
		uint32_t family, length;
		uint8_t bytes[16];
	} unrouted[] = {
		{ WEFT_IPV4, 16, { 169, 254 } },
		{ WEFT_IPV4, 3, { 224 } },
		{ WEFT_IPV6, 10, { 0xfe, 0x80 } },
		{ WEFT_IPV6, 8, { 0xff } },
	};
	const struct backend_route_key *last = NULL;
	struct weft_prefix prefix;

	for (size_t i = 0; i < sizeof(unrouted) / sizeof(*unrouted); i++)
		if (unrouted[i].family == plan->family &&
		    weft_prefix_from_bytes(&prefix, unrouted[i].bytes,
					   plan->family == WEFT_IPV4 ? 4 : 16, unrouted[i].length))
			add_exception(plan, 0, &prefix);

	for (size_t i = 0; i < plan->destinations.count; i++) {
		const struct backend_route_key *key = &plan->destinations.at[i].route->key;

		if (!plan->destinations.at[i].needed ||
		    (last && last->table == key->table &&
		     weft_prefix_covers(&last->prefix, &key->prefix)))
			continue;
		add_exception(plan, key->table, &key->prefix);
		last = key;
	}
}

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

static void plan_family(struct plan *plan, struct sonic_table *table)
{
	uint32_t family = table->family;

	plan->family = family;
	plan->destinations = sonic_destinations_list(family);
	plan->count = 0;
	plan->steers = plan->too_deep = false;
	for (size_t i = 0; i < shadow.rule_count; i++) {
		const struct weft_rule *rule = &shadow.rules[i];

		if (rule->fields & UNMATCHABLE)
			problem_raise(&unmatchable, "SONiC cannot match a queue pair or a VNI, so "
						    "the classes that do are left out");
		else if (weft_rule_fits_family(rule, family))
			add_rule(plan, rule, i);
	}
	add_rule(plan, NULL, WEFT_MAX_RULES);
	add_exceptions(plan);

	if (plan->too_deep) {
		problem_raise(&no_room,
			      "IPv%u traffic ignores its classes and pins: prefixes "
			      "with different paths are nested over %d deep",
			      family, DEPTHS - 1);
	} else if (plan->steers && count_port_ranges() > SONIC_MAX_PORT_RANGES) {
		problem_raise(
			&no_room,
			"traffic ignores its classes and pins: they have %zu port ranges, and "
			"a chip may hold only %d",
			count_port_ranges(), SONIC_MAX_PORT_RANGES);
	} else if (plan->steers && (plan->count > plan->limit || plan->count > table->room)) {
		problem_raise(&no_room,
			      "IPv%u traffic ignores its classes and pins: they need %zu "
			      "ACL entries, and %s %zu",
			      family, plan->count,
			      plan->limit < table->room ? "max-acl-entries is"
							: "the table has room for",
			      plan->limit < table->room ? plan->limit : table->room);
	} else if (plan->steers) {
		for (size_t i = 0; i < plan->count; i++)
			sonic_entry_plan(table, &plan->entries[i]);
	}
	free(plan->destinations.at);
}

/* Returns whether any packet can get a class. */
static bool list_ports(struct plan *plan)
{
	const struct shadow_port *port;
	bool drops_default = shadow_drops_default_class(), any = false;

	index_each (&shadow.ports, port) {
		const struct sonic_port *known = index_find(&sonic_ports, port);
		bool classified = drops_default || port->port_class.class_id ||
				  (shadow.rule_count && !port->port_class.skip_rules);

		if (!classified || !known)
			continue;
		if (known->physical)
			plan->ports[plan->port_count++] =
				(struct ingress){ port, known->name,
						  !sonic_is_next_hop_port(port->ifindex), false };
		else if (known->bundle || port->port_class.class_id)
			problem_raise(&not_physical,
				      "packets from %s ignore classes and pins: "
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
	problem_clear(&foreign_table);
	problem_clear(&not_physical);
	problem_clear(&no_room);
	sonic_actions_reset();
	classifies = !shadow.bypass && list_ports(&plan);
	sonic_tables_configure(physical_ports(),
			       classifies || (!shadow.bypass && sonic_samples_are_watched()));
	sonic_each_table (table) {
		sonic_entries_unplan(table, SONIC_FOR_CLASS);
		if (classifies)
			plan_family(&plan, table);
	}
	index_each (&plan.port_lists, list)
		sonic_forget(&plan.port_lists, list);
	free(plan.ports);
	free(plan.entries);
}
