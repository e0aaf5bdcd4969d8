// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Private to placement: what moves as one, and the load that it puts on its two links.
 *
 * A unit is one flow, or all of one sender's flows in a group. Those share the sender's link, so
 * they cannot collide with each other, while each may send at line rate in its turn and collide
 * with anyone else. Where every sender can have an uplink, they are best kept together.
 */
#ifndef WEFT_PLACE_UNITS_H
#define WEFT_PLACE_UNITS_H

#include "core/placement.h"

/* Rates are not exact, so a link is full from here on. */
#define WEFT_LINK_FULL 0.9

struct weft_unit {
	struct weft_place_flow **flows;
	size_t count;
	struct weft_place_group *group;
	uint16_t member; /* where most of it is, or is going */
	bool movable;
	double bytes_per_s, demand_bytes_per_s;
	double max_bytes_per_s;
	uint64_t lag_ms;
	struct weft_place_history history;
	const struct weft_place_rest *rest; /* its fastest flow's */
	struct weft_unit *next;		    /* on its port */
};

static inline struct weft_place_member *weft_unit_member(const struct weft_unit *unit)
{
	return &unit->group->members[unit->member];
}

static inline bool weft_member_usable(const struct weft_place_group *group, size_t member)
{
	return member < group->count && group->members[member].port;
}

/* A flow that waits for its gap already counts where it is going. */
static inline struct weft_place_member *weft_flow_member(const struct weft_place_flow *flow)
{
	return &flow->group->members[flow->held ? flow->wanted : flow->member];
}

/* Sorts the flows into units, of which there is room for as many, and returns how many. */
size_t weft_units_form(struct weft_placer *placer, struct weft_place_flow **flows, size_t count,
		       struct weft_unit *units);

/* Works out the load on each link, and each unit's demand. */
void weft_units_weigh(struct weft_placer *placer, struct weft_unit *units, size_t count);

#define WEFT_MAX_CHAIN 2

/* A move, and those that make room for it. */
struct weft_chain {
	size_t length;
	struct weft_unit *units[WEFT_MAX_CHAIN];
	uint16_t members[WEFT_MAX_CHAIN];
};

/* The shortest chain that starts with this unit and gains clearly. Its length is 0 if none does. */
struct weft_chain weft_chain_find(struct weft_placer *placer, struct weft_unit *unit);

/* Whether the unit's leaving would relieve the link by enough to be worth a move. */
bool weft_unit_crowds(const struct weft_unit *unit, const struct weft_place_link *link);

/* Adds the unit's demand to its two links, or with a sign of -1 takes it off. */
void weft_unit_load(const struct weft_unit *unit, double sign);

#endif
