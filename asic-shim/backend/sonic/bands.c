// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Rules, port classes and routes, multiplied out into ACL entries. From the highest priority down:
 * destinations that are never routed, forged sources, each rule in its order, and the ports' own
 * classes. Each rule has a band of priorities. At the top of a band are the exceptions: local
 * destinations, which the rules from there down would otherwise steer or drop.
 */
#include <netinet/in.h>
#include <string.h>

#include "asic-shim/backend/sonic/plan.h"
#include "core/rules.h"
#include "daemon/text.h"

#define each_ingress(plan, each) \
	for ((each) = (plan)->ports; (each) < (plan)->ports + (plan)->port_count; (each)++)

static void add(struct plan *plan, struct sonic_request entry)
{
	/* Ranges are scarce and need their room proved. The tenant's last rule has none. */
	entry.in_fence &= entry.match.source_port.low == entry.match.source_port.high;
	if (plan->extent == FENCE_ONLY && !entry.in_fence)
		return;
	if (plan->count < plan->limit)
		plan->entries[plan->count] = entry;
	plan->count++;
	plan->steers |= strcmp(entry.action, SONIC_FORWARD) != 0;
}

/* The lowest priority of a rule's band. The ports' classes are at WEFT_MAX_RULES. */
static uint32_t band_of(size_t position)
{
	return 1 + (WEFT_MAX_RULES - position) * DEPTHS;
}

/* False if no packet is left. */
static bool narrow(struct weft_acl_match *match, const struct weft_prefix *destination)
{
	if (!match->destination.length || weft_prefix_covers(&match->destination, destination))
		match->destination = *destination;
	return weft_prefix_covers(destination, &match->destination);
}

static bool is_redirect(const struct sonic_action *action)
{
	return action && action != sonic_action_forward() && action != sonic_action_drop();
}

/* Without its entry, a packet takes the tenant's route around this one, or else is dropped. */
static bool must_leave_out(struct plan *plan, const struct sonic_step *step)
{
	if (plan->extent != SOME_ROUTES || !is_redirect(step->action))
		return false;
	if (is_redirect(step->outer_action) || !plan->redirects_left)
		return true;
	plan->redirects_left--;
	return false;
}

static void take_step(const struct sonic_step *step, void *context)
{
	struct plan *plan = context;
	struct sonic_request entry = plan->model;
	uint32_t depth = step->depth + plan->for_tenant;

	if ((step->prefix && !narrow(&entry.match, step->prefix)) || must_leave_out(plan, step))
		return;
	/* Below a tenant is its fence, and below the ports' classes is ordinary routing. */
	if (!step->prefix && (plan->for_tenant ? step->action == sonic_action_drop()
					       : entry.rule_position == WEFT_MAX_RULES &&
							 step->action == sonic_action_forward()))
		return;
	entry.priority += depth;
	entry.action = step->action->field;
	entry.in_fence = plan->for_tenant && step->action == sonic_action_forward();
	plan->too_deep |= depth > MAX_DEPTH && plan->extent != FENCE_ONLY;
	add(plan, entry);
}

static struct sonic_lookup lookup_of(const struct plan *plan, const struct ingress *ingress,
				     const struct weft_rule *rule)
{
	struct sonic_lookup lookup = { .choice = shadow_choose(ingress->port, rule) };

	if (plan->extent != EVERYTHING)
		lookup.choice.class_id = WEFT_DEFAULT_CLASS;
	lookup.is_tenant = lookup.choice.table != ingress->port->table;
	/* Between switches, a guess could send a packet round in a loop. */
	lookup.may_guess = ingress->faces_hosts && !lookup.is_tenant;
	return lookup;
}

static bool are_alike(struct sonic_lookup a, struct sonic_lookup b)
{
	return a.choice.table == b.choice.table && a.choice.class_id == b.choice.class_id &&
	       a.is_tenant == b.is_tenant && a.may_guess == b.may_guess;
}

/* Takes the pending ports that are like the model, or all of them, and returns their names. */
static const char *take_ports(struct plan *plan, const struct ingress *model,
			      const struct weft_rule *rule)
{
	const char *comma = "";
	struct ingress *each;
	struct text text;

	text_open(&text);
	each_ingress (plan, each) {
		if (!each->pending || (model && !are_alike(lookup_of(plan, model, rule),
							   lookup_of(plan, each, rule))))
			continue;
		fprintf(text.file, "%s%s", comma, each->name);
		comma = ",";
		each->pending = false;
	}
	return *(char **)sonic_intern(&plan->port_lists, text_close(&text), sizeof(char *));
}

/* Adds it for the pending ports, if there are any. */
static void add_for_pending(struct plan *plan, struct sonic_request entry)
{
	entry.ports = take_ports(plan, NULL, NULL);
	if (*entry.ports)
		add(plan, entry);
}

static struct weft_acl_match match_of(const struct weft_rule *rule)
{
	if (!rule)
		return (struct weft_acl_match){ 0 };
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

static bool applies(const struct ingress *ingress, const struct weft_rule *rule)
{
	return !rule || shadow_rule_applies(ingress->port, rule);
}

/* Without a rule, this is for the packets that match none. */
static void add_rule(struct plan *plan, const struct weft_rule *rule, size_t position)
{
	struct sonic_request fence = { .rule_position = position,
				       .match = match_of(rule),
				       .priority = band_of(position) };
	struct ingress *each;

	plan->model = fence;
	fence.action = SONIC_DROP;
	fence.in_fence = true;
	each_ingress (plan, each)
		each->pending = applies(each, rule) && lookup_of(plan, each, rule).is_tenant;
	add_for_pending(plan, fence);

	each_ingress (plan, each)
		each->pending = applies(each, rule);
	each_ingress (plan, each) {
		struct sonic_lookup lookup = lookup_of(plan, each, rule);

		if (!each->pending)
			continue;
		plan->model.ports = take_ports(plan, each, rule);
		plan->for_tenant = lookup.is_tenant;
		sonic_destinations_walk(&plan->destinations, &lookup, take_step, plan);
	}
}

/* Those that the walks since the last call have found, for the packets of that rule or for all. */
static void add_exceptions(struct plan *plan, const struct weft_rule *rule, size_t position)
{
	const struct backend_route_key *last = NULL;

	for (size_t i = 0; i < plan->destinations.count; i++) {
		const struct backend_route_key *key = &plan->destinations.at[i].route->key;
		struct sonic_request entry = { .rule_position = WEFT_MAX_RULES,
					       .match = match_of(rule),
					       .priority = band_of(position) + DEPTHS - 1,
					       .action = SONIC_FORWARD,
					       .in_fence = rule };
		bool needed = plan->destinations.at[i].needed;
		struct ingress *each;

		plan->destinations.at[i].needed = false;
		if (!needed || !narrow(&entry.match, &key->prefix) ||
		    (last && last->table == key->table &&
		     weft_prefix_covers(&last->prefix, &key->prefix)))
			continue;
		each_ingress (plan, each)
			each->pending = applies(each, rule) &&
					shadow_choose(each->port, rule).table == key->table;
		add_for_pending(plan, entry);
		last = key;
	}
}

static void add_unrouted(struct plan *plan)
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
	struct sonic_request entry = { .rule_position = WEFT_MAX_RULES,
				       .priority = SONIC_UNROUTED_PRIORITY,
				       .action = SONIC_FORWARD,
				       .in_fence = plan->tenant_rules };
	struct ingress *each;

	for (size_t i = 0; i < sizeof(unrouted) / sizeof(*unrouted); i++) {
		if (unrouted[i].family != plan->family)
			continue;
		weft_prefix_from_bytes(&entry.match.destination, unrouted[i].bytes,
				       plan->family == WEFT_IPV4 ? 4 : 16, unrouted[i].length);
		each_ingress (plan, each)
			each->pending = true;
		add_for_pending(plan, entry);
	}
}

static void add_filter(struct plan *plan, const struct backend_source_filter *filter)
{
	struct ingress *each;

	each_ingress (plan, each)
		each->pending = !sonic_filter_admits(filter, each->port);
	add_for_pending(plan, (struct sonic_request){ .rule_position = WEFT_MAX_RULES,
						      .match.source = filter->source,
						      .priority = SONIC_FORGED_PRIORITY,
						      .action = SONIC_DROP,
						      .in_fence = true });
}

static bool covers_all(size_t position, size_t from)
{
	const struct weft_rule *rule = &shadow.rules[position];

	if (rule->ifindex || rule->destination.address.family)
		return false;
	while (from < position && weft_rule_shadows(rule, &shadow.rules[from]))
		from++;
	return from == position;
}

/* A tenant's classes are followed by a rule for all its source, and can share its exceptions. */
static size_t end_of_run(size_t first)
{
	size_t end = first;

	for (size_t i = first + 1;
	     i < shadow.rule_count && shadow.rules[i].table == shadow.rules[first].table; i++)
		if (covers_all(i, first))
			end = i;
	return end;
}

static void add_rules(struct plan *plan, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++)
		if (!(shadow.rules[i].fields & UNMATCHABLE) &&
		    weft_rule_fits_family(&shadow.rules[i], plan->family))
			add_rule(plan, &shadow.rules[i], i);
}

void sonic_bands_fill(struct plan *plan)
{
	plan->count = 0;
	plan->steers = plan->too_deep = false;
	add_unrouted(plan);
	for (size_t i = 0; i < sonic_filter_count; i++)
		if (sonic_filters[i].source.address.family == plan->family)
			add_filter(plan, &sonic_filters[i]);
	for (size_t first = 0, last; first < plan->tenant_rules; first = last + 1) {
		last = end_of_run(first);
		add_rules(plan, plan->extent == EVERYTHING ? first : last, last + 1);
		add_exceptions(plan, &shadow.rules[last], first);
	}
	if (plan->extent != EVERYTHING)
		return;
	add_rules(plan, plan->tenant_rules, shadow.rule_count);
	add_rule(plan, NULL, WEFT_MAX_RULES);
	add_exceptions(plan, NULL, plan->tenant_rules);
}
