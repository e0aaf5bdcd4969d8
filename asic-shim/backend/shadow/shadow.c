// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "asic-shim/backend/shadow/shadow.h"
#include "daemon/system.h"

/* A length has only its lowest byte set, so it orders rightly as memory on any machine. */
int shadow_compare_routes(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct backend_route_key));
}

struct shadow shadow = {
	.ports.compare = index_compare_u32,
	.routes.compare = shadow_compare_routes,
	.groups.compare = index_compare_u32,
	.changed_routes.compare = shadow_compare_routes,
	.changed_groups.compare = index_compare_u32,
	.rerouted_sets.compare = index_compare_u32,
};

static struct index sets = { .compare = index_compare_u32 };

struct shadow_set *shadow_set_hold(uint32_t id)
{
	struct shadow_set *set = index_find_or_add(&sets, &id, struct shadow_set);

	set->references++;
	return set;
}

void shadow_set_release(struct shadow_set *set)
{
	if (--set->references)
		return;
	free(set->routed);
	index_delete(&sets, set);
}

bool shadow_has_changes(void)
{
	return shadow.classifier_changed || shadow.changed_routes.count ||
	       shadow.changed_groups.count || shadow.rerouted_sets.count;
}

void shadow_touch_route(struct shadow_route *route)
{
	if (!index_find(&shadow.changed_routes, route))
		index_add(&shadow.changed_routes, route);
}

void shadow_touch_group(struct backend_group *group)
{
	if (!index_find(&shadow.changed_groups, group))
		index_add(&shadow.changed_groups, group);
}

void shadow_reroute(struct shadow_set *set)
{
	if (!index_find(&shadow.rerouted_sets, set))
		index_add(&shadow.rerouted_sets, shadow_set_hold(set->id));
}

void shadow_settle(void)
{
	struct backend_group *group;
	struct shadow_route *route;
	struct shadow_set *set;

	shadow.classifier_changed = false;
	index_each (&shadow.changed_routes, route) {
		index_remove(&shadow.changed_routes, route);
		if (route->removed)
			index_delete(&shadow.routes, route);
	}
	index_each (&shadow.changed_groups, group) {
		index_remove(&shadow.changed_groups, group);
		if (group->destroyed)
			shadow_group_free(group);
	}
	index_each (&shadow.rerouted_sets, set) {
		index_remove(&shadow.rerouted_sets, set);
		shadow_set_release(set);
	}
}

void shadow_set_bypass(bool bypass)
{
	shadow.classifier_changed |= shadow.bypass != bypass;
	shadow.bypass = bypass;
}

int shadow_port_set(const struct backend_port *port)
{
	struct shadow_port *known =
		index_find_or_add(&shadow.ports, &port->ifindex, struct shadow_port);

	shadow.classifier_changed |= known->table != port->table;
	known->table = port->table;
	return 0;
}

void shadow_port_remove(uint32_t ifindex)
{
	struct shadow_port *port = index_find(&shadow.ports, &ifindex);

	if (!port)
		return;
	index_delete(&shadow.ports, port);
	shadow.classifier_changed = true;
}

int shadow_port_set_class(uint32_t ifindex, struct backend_port_class port_class)
{
	struct shadow_port *port = index_find(&shadow.ports, &ifindex);

	if (!port)
		return -ENODEV;
	port->port_class = port_class;
	shadow.classifier_changed = true;
	return 0;
}

int shadow_rules_set(const struct weft_rule *rules, size_t count)
{
	memcpy(shadow.rules, rules, count * sizeof(*rules));
	shadow.rule_count = count;
	shadow.classifier_changed = true;
	return 0;
}

int shadow_stations_set(const struct backend_station *stations, size_t count)
{
	free(shadow.stations);
	shadow.stations = must_calloc(count + 1, sizeof(*stations));
	memcpy(shadow.stations, stations, count * sizeof(*stations));
	shadow.station_count = count;
	shadow.classifier_changed = true;
	return 0;
}

static void leave_set(struct shadow_route *route)
{
	if (!route->set)
		return;
	LIST_REMOVE(route, set_link);
	shadow_set_release(route->set);
	route->set = NULL;
}

int shadow_route_set(const struct backend_route_key *key, const struct backend_route *route)
{
	struct shadow_route *known = index_find_or_add(&shadow.routes, key, struct shadow_route);

	leave_set(known);
	known->route = *route;
	known->removed = false;
	if (route->action == BACKEND_ACTION_PATH_SET) {
		known->set = shadow_set_hold(route->path_set);
		LIST_INSERT_HEAD(&known->set->routes, known, set_link);
	}
	shadow_touch_route(known);
	return 0;
}

void shadow_route_remove(const struct backend_route_key *key)
{
	struct shadow_route *route = index_find(&shadow.routes, key);

	if (!route)
		return;
	leave_set(route);
	route->removed = true;
	shadow_touch_route(route);
}
