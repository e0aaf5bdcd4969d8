// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An ACL has no longest match, only priorities. A prefix needs an entry only if its action differs
 * from that of the nearest prefix around it, and that entry must outrank the outer one's.
 */
#include "asic-shim/backend/sonic/sonic.h"
#include "daemon/system.h"

/* The root, and one prefix of each length. */
#define MAX_NESTING 130

static const struct weft_prefix *prefix_at(const struct sonic_destinations *list, size_t position)
{
	return &list->at[position].route->key.prefix;
}

static bool covers(const struct shadow_route *outer, const struct shadow_route *inner)
{
	return outer->key.table == inner->key.table &&
	       weft_prefix_covers(&outer->key.prefix, &inner->key.prefix);
}

struct sonic_destinations sonic_destinations_list(uint32_t family)
{
	struct sonic_destinations list = { must_calloc(shadow.routes.count, sizeof(*list.at)), 0 };
	const struct shadow_route *route, *next_steered = NULL;

	index_each (&shadow.routes, route)
		if (!route->removed && route->key.prefix.address.family == family)
			list.at[list.count++].route = route;

	/* What lies inside a prefix comes straight after it. */
	for (size_t i = list.count; i--;) {
		route = list.at[i].route;
		if (route->set)
			next_steered = route;
		list.at[i].local = !next_steered || !covers(route, next_steered);
	}
	return list;
}

/* Leaves each path set's action in its user field, and returns the commonest. */
static struct sonic_action *judge_sets(const struct sonic_destinations *list,
				       const struct sonic_lookup *lookup)
{
	struct sonic_action *commonest = sonic_action_forward();
	uint32_t table = lookup->choice.table;

	commonest->votes = 0;
	for (size_t i = 0; i < list->count; i++)
		if (list->at[i].route->set)
			list->at[i].route->set->user = NULL;
	for (size_t i = 0; i < list->count; i++) {
		struct shadow_set *set = list->at[i].route->set;

		if (set && !set->user && list->at[i].route->key.table == table) {
			struct sonic_action *action = sonic_action_for(set, lookup);

			action->votes = 0;
			set->user = action;
		}
	}
	for (size_t i = 0; i < list->count; i++) {
		const struct shadow_route *route = list->at[i].route;
		struct sonic_action *action = route->set ? route->set->user : NULL;

		if (action && route->key.table == table && ++action->votes > commonest->votes)
			commonest = action;
	}
	return commonest;
}

/* The chip has only the port's table. That agrees with a tenant's on the connected subnets alone.
 */
static const struct sonic_action *action_of(const struct shadow_route *route,
					    const struct sonic_lookup *lookup)
{
	if (route && route->set)
		return route->set->user;
	if (lookup->is_tenant && !(route && route->route.action == BACKEND_ACTION_CONNECTED))
		return sonic_action_drop();
	return sonic_action_forward();
}

static const struct shadow_route *default_route(const struct sonic_destinations *list,
						uint32_t table)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->at[i].route->key.table == table && !prefix_at(list, i)->length)
			return list->at[i].route;
	return NULL;
}

void sonic_destinations_walk(struct sonic_destinations *list, const struct sonic_lookup *lookup,
			     sonic_step_taker *take, void *context)
{
	const struct sonic_action *commonest = judge_sets(list, lookup),
				  *forward = sonic_action_forward();
	const struct shadow_route *fallback = default_route(list, lookup->choice.table);
	struct sonic_step around[MAX_NESTING] = {
		{ .action =
			  lookup->may_guess && !fallback ? commonest : action_of(fallback, lookup) }
	};
	uint32_t depth = 0;

	take(&around[0], context);
	for (size_t i = 0; i < list->count; i++) {
		const struct shadow_route *route = list->at[i].route;
		const struct sonic_action *action;

		if (route->key.table != lookup->choice.table)
			continue;
		action = route->set || lookup->is_tenant ? action_of(route, lookup) : forward;
		while (depth && !weft_prefix_covers(around[depth].prefix, prefix_at(list, i)))
			depth--;
		if (action == around[depth].action)
			continue;
		if (list->at[i].local && action == forward) {
			list->at[i].needed = true;
			continue;
		}
		depth++;
		around[depth] = (struct sonic_step){ prefix_at(list, i), depth, action,
						     around[depth - 1].action };
		take(&around[depth], context);
	}
}
