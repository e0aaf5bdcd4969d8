// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Finds the moves that relieve a unit. A link's strain is the square of its excess demand, so the
 * least total is the most even one. If the better path's uplink is taken, the unit there moves on
 * in its turn.
 */
#include "core/place_units.h"

/* A chain must gain this part of what parting its first unit from another like it would. */
#define CLEAR_GAIN 0.3
/* Each further move in it must gain this much more. */
#define TRADE_COST 0.1
/* Readings may be out of date, and the other leaf may yet give way. */
#define REMOTE_WEIGHT 0.6
/* Among paths with room the emptiest wins, give or take this much. */
#define EMPTINESS 0.05
#define JITTER 0.01
/* Without a queue to prove a collision, this many times a unit's rate must fit where it goes. */
#define HEADROOM 1.3
/* The most that senders which slow down are measured to put on a link. */
#define EXACTLY_FULL 1.02
/* Only a move can show whether they do. A unit that has kept moving stops trying for this long. */
#define MOVES_ON_TRIAL 3
#define TRIAL_PAUSE_MS 600000

struct search {
	struct weft_placer *placer;
	struct weft_chain chain, best;
	size_t length;
	double scale; /* the first unit's size, squared */
	double best_gain;
	const struct weft_place_port *first_port;
	double first_load; /* as measured there */
	bool proven;
};

static double strain(double load)
{
	return load > 1 ? (load - 1) * (load - 1) : 0;
}

/* Of adding that demand, or with a negative one of taking it off. */
static double link_cost(const struct weft_place_link *link, double bytes_per_s)
{
	return strain(link->others + fmin(link->demand + bytes_per_s / link->speed, link->limit)) -
	       strain(link->others + fmin(link->demand, link->limit));
}

static double remote_cost(const struct weft_place_member *member, double bytes_per_s)
{
	return REMOTE_WEIGHT * link_cost(&member->link, bytes_per_s);
}

static double cost(const struct weft_place_member *member, double bytes_per_s)
{
	return link_cost(&member->port->link, bytes_per_s) + remote_cost(member, bytes_per_s);
}

bool weft_unit_crowds(const struct weft_unit *unit, const struct weft_place_link *link)
{
	return -link_cost(link, -unit->demand_bytes_per_s) >
	       CLEAR_GAIN * pow(unit->demand_bytes_per_s / link->speed, 2);
}

static bool has_room(const struct weft_place_link *link, const struct weft_unit *unit)
{
	return link->others + link->demand + HEADROOM * unit->bytes_per_s / link->speed <
	       WEFT_LINK_FULL;
}

static double measured_load(const struct weft_place_port *port)
{
	return port->link.rate + port->unexplained;
}

/* What the unit adds to that. No link carries more of one sender than its speed. */
static double measured_size(const struct weft_unit *unit, const struct weft_place_port *port)
{
	return fmin(unit->bytes_per_s / port->link.speed, 1);
}

static bool may_try(const struct weft_placer *placer, const struct weft_place_rest *rest)
{
	return rest->moves < MOVES_ON_TRIAL || placer->now_ms >= rest->until_ms + TRIAL_PAUSE_MS;
}

/*
 * Demands are guesses, and too high for senders that keep their pace. So by the measured rates too,
 * no uplink may end up worse than the first one was, unless both hold their senders back.
 */
static bool is_no_worse(const struct search *search, const struct weft_unit *unit,
			const struct weft_place_port *to)
{
	double worst = fmax(search->first_load, EXACTLY_FULL), there = measured_load(to);
	const struct weft_unit *first = search->chain.units[0];
	const struct weft_place_port *from = weft_unit_member(unit)->port;

	if (unit == first)
		return there + measured_size(unit, to) <= worst ||
		       (to->link.full && fmax(search->first_load, there) <= EXACTLY_FULL &&
			may_try(search->placer, unit->rest));

	if (to == search->first_port)
		there -= first->bytes_per_s / to->link.speed;
	return there + measured_size(unit, to) <= worst &&
	       measured_load(from) - unit->bytes_per_s / from->link.speed +
			       measured_size(first, from) <=
		       worst;
}

static void consider(struct search *search, const struct weft_place_member *member, double gain)
{
	double load = member->port->link.others + member->port->link.demand + member->link.others +
		      member->sensed;

	if (gain <= CLEAR_GAIN * search->scale)
		return;
	gain += search->scale *
		(EMPTINESS / (1 + load) + JITTER * weft_random_unit(&search->placer->random));
	if (gain > search->best_gain) {
		search->best_gain = gain;
		search->best = search->chain;
	}
}

static void extend(struct search *search, struct weft_unit *unit, double gain);

/* Each port is tried once in a search, which bounds its work. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the longest chain */
static void displace(struct search *search, struct weft_unit *unit, uint16_t to, double gain)
{
	struct weft_place_port *port = unit->group->members[to].port;
	uint16_t from = unit->member;

	if (port->search == search->placer->search)
		return;
	port->search = search->placer->search;

	unit->member = to;
	weft_unit_load(unit, 1);
	for (struct weft_unit *other = port->units; other; other = other->next)
		if (other->movable && search->placer->now_ms >= other->rest->until_ms)
			extend(search, other, gain - TRADE_COST * search->scale);
	weft_unit_load(unit, -1);
	unit->member = from;
}

/* Tries each other member for the unit, as the next move of a chain that has gained this much. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void extend(struct search *search, struct weft_unit *unit, double gain)
{
	const struct weft_place_group *group = unit->group;
	size_t start = weft_random_below(&search->placer->random, group->count);
	size_t step = search->chain.length;
	double demand = unit->demand_bytes_per_s;

	if (search->placer->steps_left < group->count)
		return;
	search->placer->steps_left -= group->count;

	gain -= cost(weft_unit_member(unit), -demand);
	weft_unit_load(unit, -1);
	search->chain.units[search->chain.length++] = unit;

	for (size_t i = 0; i < group->count; i++) {
		uint16_t to = (start + i) % group->count;
		const struct weft_place_member *member = &group->members[to];

		if (!member->port || to == unit->member ||
		    !(search->proven ||
		      (has_room(&member->port->link, unit) && has_room(&member->link, unit))))
			continue;
		/* To pass a collision on to another leaf keeps a fabric in turmoil. */
		if (search->length > 1 && remote_cost(member, demand) >= CLEAR_GAIN * search->scale)
			continue;
		search->chain.members[step] = to;
		if (search->chain.length < search->length)
			displace(search, unit, to, gain - cost(member, demand));
		else if (is_no_worse(search, unit, member->port))
			consider(search, member, gain - cost(member, demand));
	}

	search->chain.length--;
	weft_unit_load(unit, 1);
}

struct weft_chain weft_chain_find(struct weft_placer *placer, struct weft_unit *unit)
{
	struct weft_place_member *member = weft_unit_member(unit);
	struct search search = {
		.placer = placer,
		.scale = pow(unit->demand_bytes_per_s / member->port->link.speed, 2),
		.first_port = member->port,
		.first_load = measured_load(member->port),
		.proven = member->port->link.queued || member->link.queued,
	};

	while (!search.best.length && search.length++ < (search.proven ? WEFT_MAX_CHAIN : 1)) {
		member->port->search = ++placer->search;
		extend(&search, unit, 0);
	}
	return search.best;
}
