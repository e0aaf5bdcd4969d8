// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "core/arrays.h"
#include "core/place_units.h"

/* Below this part of its size, a flow is taken to have paused. */
#define PAUSED 0.1
/* Averages over different times can add up to more than a link's speed, but not to this. */
#define OUTRUN 1.6

static int by_sender(const void *left, const void *right)
{
	const struct weft_place_flow *a = *(struct weft_place_flow *const *)left;
	const struct weft_place_flow *b = *(struct weft_place_flow *const *)right;

	return COMPARE(a->sender, b->sender)
		       ?: COMPARE((uintptr_t)a->group, (uintptr_t)b->group)
				  ?: COMPARE(a->fixed, b->fixed);
}

/* Clears what the last round summed up, and returns the speed of the ports that are new to this. */
static double begin_group(const struct weft_placer *placer, struct weft_place_group *group)
{
	double new_speed = 0;

	if (group->round == placer->round)
		return 0;
	group->round = placer->round;

	for (struct weft_place_member *member = group->members;
	     member < group->members + group->count; member++) {
		struct weft_place_port *port = member->port;

		if (!port)
			continue;
		member->link = (struct weft_place_link){
			.speed = (double)(member->remote_bytes_per_s ?: port->speed_bytes_per_s),
		};
		member->link.limit = (double)port->speed_bytes_per_s / member->link.speed;
		if (port->round == placer->round)
			continue;
		port->round = placer->round;
		port->link = (struct weft_place_link){ .speed = (double)port->speed_bytes_per_s,
						       .limit = INFINITY };
		port->units = NULL;
		port->variance = 0;
		new_speed += port->link.speed;
	}
	return new_speed;
}

static bool is_sending(const struct weft_place_flow *flow)
{
	return flow->meter.bytes_per_s > PAUSED * flow->size_bytes_per_s;
}

/* The flows are in order of sender. */
static bool senders_fit(const struct weft_placer *placer, struct weft_place_flow *const *flows,
			size_t count)
{
	const struct weft_place_flow *counted = NULL;
	double room = 0;

	for (size_t i = 0; i < count; i++) {
		room += begin_group(placer, flows[i]->group);
		if (is_sending(flows[i]) && (!counted || counted->sender != flows[i]->sender)) {
			counted = flows[i];
			room -= (double)counted->sender_bytes_per_s;
		}
	}
	return room >= 0;
}

static bool sender_fits_every_path(const struct weft_place_flow *flow)
{
	double speed = (double)flow->sender_bytes_per_s;

	for (size_t i = 0; i < flow->group->count; i++) {
		const struct weft_place_member *member = &flow->group->members[i];

		if (member->port && speed > fmin(member->port->link.speed, member->link.speed))
			return false;
	}
	return speed > 0;
}

static double max_rate(const struct weft_place_flow *flow)
{
	double fastest = 0;

	for (size_t i = 0; i < flow->group->count; i++)
		if (flow->group->members[i].port)
			fastest = fmax(fastest, flow->group->members[i].port->link.speed);
	return flow->sender_bytes_per_s ? fmin(fastest, (double)flow->sender_bytes_per_s) : fastest;
}

/* The unit is where its fastest flow is, and has that one's history. */
static void sum_up(struct weft_unit *unit)
{
	const struct weft_place_flow *lead = unit->flows[0];
	bool waiting = false;

	for (size_t i = 0; i < unit->count; i++) {
		const struct weft_place_flow *flow = unit->flows[i];

		unit->bytes_per_s += flow->meter.bytes_per_s;
		waiting |= flow->held && flow->wanted != flow->member && is_sending(flow);
		if ((COMPARE(flow->held, lead->held)
			     ?: COMPARE(flow->meter.bytes_per_s, lead->meter.bytes_per_s)) > 0)
			lead = flow;
	}
	unit->group = lead->group;
	unit->member = weft_flow_member(lead) - lead->group->members;
	unit->movable = lead->held && !waiting && is_sending(lead);
	unit->max_bytes_per_s = max_rate(lead);
	unit->lag_ms = lead->meter.lag_ms;
	unit->history = lead->history;
	unit->rest = &lead->rest;
}

/* A speed can be wrong, and flows that were gathered by it could never show that again. */
static bool outruns_its_port(struct weft_place_flow *const *flows, size_t count)
{
	double rate = 0, variance = 0;
	bool apart = false;

	for (size_t i = 0; i < count; i++) {
		rate += flows[i]->meter.bytes_per_s;
		variance += pow(flows[i]->meter.bytes_per_s * flows[i]->meter.error, 2);
		apart |= flows[i]->apart;
	}
	apart |= rate - 3 * sqrt(variance) > OUTRUN * (double)flows[0]->sender_bytes_per_s;
	for (size_t i = 0; i < count; i++)
		flows[i]->apart = apart;
	return apart;
}

size_t weft_units_form(struct weft_placer *placer, struct weft_place_flow **flows, size_t count,
		       struct weft_unit *units)
{
	struct weft_unit *unit = units;
	bool together;

	qsort(flows, count, sizeof(*flows), by_sender);
	together = senders_fit(placer, flows, count);

	for (size_t first = 0; first < count; first += unit++->count) {
		*unit = (struct weft_unit){ .flows = flows + first, .count = 1 };
		if (together && !flows[first]->fixed && sender_fits_every_path(flows[first]))
			while (first + unit->count < count &&
			       !by_sender(&flows[first], &flows[first + unit->count]))
				unit->count++;
		if (unit->count > 1 && outruns_its_port(unit->flows, unit->count))
			unit->count = 1;
		sum_up(unit);
	}
	return unit - units;
}
