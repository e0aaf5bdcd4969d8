// SPDX-License-Identifier: GPL-2.0-or-later
/* One round of placement: which flows are held, and whose turn it is to move. */
#include <stdlib.h>

#include "core/pace.h"
#include "core/place_units.h"

/* News of a move takes up to two announcements, as the first may catch it half way, and this. */
#define SMOOTHING_AND_TRANSIT_MS 500
/* A flow's size outlasts the pauses between a job's iterations. */
#define SIZE_HALF_LIFE_MS 10000
/* Of its uplink's speed. Well below a large flow's, so that none is held and freed by turns. */
#define TRICKLE (WEFT_LARGE_FLOW / 4)
/* A move that has found no gap in this long is called off, and others get their turn. */
#define GAP_WAIT_MS 1000
#define NO_GAP_REST_MS 10000
/* The rest doubles from the third move on. After it, one move is forgiven in each of these. */
#define FREE_MOVES 2
#define MAX_MOVES 10
#define FORGIVE_MS 30000
/* A flow that has been silent this long, while its sender has not, has probably ended. */
#define ENDED_MS 3000
#define RANKED_CONTESTS 2
#define CONTEST_CHANCE 0.5
#define MAX_WAITS 3
#define LESSER_SHARE 0.4
#define HANG_BACK_CHANCE 0.67
/* Of its demand. */
#define HELD_BACK 0.7
/* Paths tried in one round, which bounds its time. */
#define MAX_STEPS 200000
/* Others' part of a link, from which a sender's stray flow is in their way. */
#define IN_THE_WAY 0.15

uint32_t weft_place_remote_age_ms(const struct weft_sensor_config *sensing,
				  uint32_t counter_period_ms, size_t path_sets)
{
	return fmin(2.0 * sensing->announce_ms + SMOOTHING_AND_TRANSIT_MS + counter_period_ms +
			    weft_set_interval_ms(path_sets),
		    UINT32_MAX);
}

static bool is_large(const struct weft_place_flow *flow)
{
	return flow->meter.error <= WEFT_METER_MAX_ERROR &&
	       flow->meter.bytes_per_s >=
		       WEFT_LARGE_FLOW * (double)weft_flow_member(flow)->port->speed_bytes_per_s;
}

/* A flow may be held before its first round, if the last shim placed it. */
static void release_if_trickling(const struct weft_placer *placer, struct weft_place_flow *flow)
{
	double speed = (double)weft_flow_member(flow)->port->speed_bytes_per_s;

	if (!flow->busy_ms || flow->meter.bytes_per_s >= TRICKLE * speed)
		flow->busy_ms = placer->now_ms;
	if (placer->trickle_ms && placer->now_ms - flow->busy_ms >= placer->trickle_ms)
		flow->held = false;
}

static void follow_up(const struct weft_placer *placer, struct weft_place_flow *flow)
{
	uint64_t patience_ms = (uint64_t)GAP_WAIT_MS + placer->wait_ms + placer->counter_period_ms;

	/* A flow that is idle moves with its next packet. */
	if (placer->now_ms - flow->meter.used_ms > GAP_WAIT_MS)
		flow->ordered_ms = placer->now_ms;
	if (flow->wanted == flow->member || placer->now_ms - flow->ordered_ms < patience_ms)
		return;
	flow->wanted = flow->member;
	flow->reason = WEFT_MOVE_NO_GAP;
	flow->stuck_until_ms = flow->rest.until_ms = placer->now_ms + NO_GAP_REST_MS;
}

/* Brings those that matter to the front of the list, and returns how many they are. */
static size_t select_flows(const struct weft_placer *placer, struct weft_place_flow **flows,
			   size_t count)
{
	double kept = 1 - weft_recency((double)placer->elapsed_ms, SIZE_HALF_LIFE_MS);
	size_t selected = 0;

	for (size_t i = 0; i < count; i++) {
		struct weft_place_flow *flow = flows[i];

		flow->reason = WEFT_MOVE_NONE;
		flow->size_bytes_per_s =
			fmax(flow->size_bytes_per_s * kept, flow->meter.bytes_per_s);
		flow->held &= !flow->fixed && weft_member_usable(flow->group, flow->wanted);
		if (!weft_member_usable(flow->group, flow->member)) {
			flow->held = false;
			continue;
		}
		release_if_trickling(placer, flow);
		if (flow->held)
			follow_up(placer, flow);
		if (flow->held || is_large(flow)) {
			flows[i] = flows[selected];
			flows[selected++] = flow;
		}
	}
	return selected;
}

static double claim_to_slot(const struct weft_place_flow *flow)
{
	return flow->fixed ? 0 : flow->size_bytes_per_s * (flow->held ? WEFT_LARGER_FLOW : 1);
}

static int strongest_claim_first(const void *left, const void *right)
{
	double a = claim_to_slot(*(struct weft_place_flow *const *)left);
	double b = claim_to_slot(*(struct weft_place_flow *const *)right);

	return (a < b) - (a > b);
}

static void hold_largest(const struct weft_placer *placer, struct weft_place_flow **flows,
			 size_t count)
{
	if (count > placer->slots)
		qsort(flows, count, sizeof(*flows), strongest_claim_first);
	for (size_t i = 0; i < count; i++) {
		if (!flows[i]->held) {
			flows[i]->wanted = flows[i]->member;
			/* Until the next announcement, the readings are of the job before. */
			flows[i]->history.turn_ms = placer->now_ms + placer->sensing->announce_ms;
		}
		flows[i]->held = i < placer->slots && !flows[i]->fixed;
	}
}

/* How long the effect of a move takes to show in the rates of the flows that it touches. */
static uint64_t settling_ms(const struct weft_placer *placer, const struct weft_unit *unit)
{
	return placer->wait_ms + unit->lag_ms;
}

static bool stays_behind(const struct weft_placer *placer, const struct weft_place_flow *flow)
{
	return !flow->held || placer->now_ms - flow->meter.used_ms > ENDED_MS ||
	       placer->now_ms < flow->stuck_until_ms;
}

static void send_flows(const struct weft_placer *placer, const struct weft_unit *unit,
		       enum weft_move_reason reason)
{
	for (size_t i = 0; i < unit->count; i++) {
		struct weft_place_flow *flow = unit->flows[i];
		struct weft_place_port *from = weft_flow_member(flow)->port,
				       *to = weft_unit_member(unit)->port;

		if (flow->wanted == unit->member || stays_behind(placer, flow))
			continue;
		from->changed_ms = placer->now_ms;
		from->link.rate -= flow->meter.bytes_per_s / from->link.speed;
		to->link.rate += flow->meter.bytes_per_s / to->link.speed;
		flow->wanted = unit->member;
		flow->reason = reason;
		flow->ordered_ms = placer->now_ms;
	}
}

static void start_rest(struct weft_place_rest *rest, uint64_t now_ms, uint64_t least_ms)
{
	uint64_t forgiven = now_ms > rest->until_ms ? (now_ms - rest->until_ms) / FORGIVE_MS : 0;

	rest->moves = forgiven < rest->moves ? rest->moves - forgiven : 0;
	rest->moves += rest->moves < MAX_MOVES;
	rest->until_ms =
		now_ms + (least_ms << (rest->moves > FREE_MOVES ? rest->moves - FREE_MOVES : 0));
}

static void move(const struct weft_placer *placer, struct weft_unit *unit, uint16_t to,
		 enum weft_move_reason reason)
{
	weft_unit_load(unit, -1);
	unit->member = to;
	unit->movable = false;
	weft_unit_load(unit, 1);
	send_flows(placer, unit, reason);

	for (size_t i = 0; i < unit->count; i++)
		start_rest(&unit->flows[i]->rest, placer->now_ms, settling_ms(placer, unit));
	unit->history.turn_ms = placer->now_ms + placer->wait_ms + placer->sensing->announce_ms;
}

/* Whether we move this time, or give the leaf that we collide with the time to. Where contests are
 * quick, chance parts two leaves sooner than a second wait by rank. */
static bool wins_contest(struct weft_placer *placer, struct weft_place_history *history, bool quick)
{
	bool wins;

	/* Neighbours in rank differ the first time, and any two of four in a row at least once. */
	if (history->contests < RANKED_CONTESTS && !(quick && history->waits))
		wins = (history->contests++ ? placer->rank ^ placer->rank >> 1 : placer->rank) & 1;
	else
		wins = history->waits >= MAX_WAITS ||
		       weft_random_unit(&placer->random) < CONTEST_CHANCE;
	history->waits = wins ? 0 : history->waits + 1;
	return wins;
}

static bool is_crowded_beyond(const struct weft_unit *unit)
{
	const struct weft_place_link *link = &weft_unit_member(unit)->link;

	return link->full && weft_unit_crowds(unit, link);
}

/* Flows that share an uplink need not fill it, if a link further on holds them back. */
static bool is_crowded_here(const struct weft_unit *unit, bool gathering)
{
	const struct weft_place_member *member = weft_unit_member(unit);

	return (member->port->link.full || member->link.full || gathering) &&
	       weft_unit_crowds(unit, &member->port->link);
}

static bool is_held_back(const struct weft_unit *unit)
{
	return is_crowded_beyond(unit) || unit->bytes_per_s < HELD_BACK * unit->demand_bytes_per_s;
}

/* For a chain that escapes another leaf's flow. 0 if it may go now. */
static uint64_t back_off_ms(struct weft_placer *placer, const struct weft_chain *chain)
{
	struct weft_unit *unit = chain->units[0];
	struct weft_place_history *history = &unit->history;
	/* A sender that has been slowed down needs no news to tell that the rival has gone. */
	bool quick = weft_unit_member(unit)->squeezed_rate > 0;

	if (placer->now_ms > history->contest_ms + placer->wait_ms + 3ULL * placer->remote_age_ms)
		history->contests = history->waits = 0;
	history->contest_ms = placer->now_ms;

	/* A trade that ends two collisions gains even if one rival moves too. */
	if (chain->length > 1 && is_held_back(chain->units[1]))
		return 0;
	/* One that disturbs a healthy flow hangs back, in case the rival has a cheaper way out. */
	if (chain->length > 1 && weft_random_unit(&placer->random) < HANG_BACK_CHANCE)
		return placer->wait_ms + placer->remote_age_ms / 2;
	/* A rival that has most of the link, and has let its turn go by, may not have noticed us.
	 */
	if (history->waits && weft_unit_member(unit)->link.rate < LESSER_SHARE) {
		history->waits = 0;
		return 0;
	}
	if (wins_contest(placer, history, quick && !placer->wait_ms))
		return 0;
	/* The rival's move may have to wait for a gap before there is anything to see. */
	return placer->wait_ms + placer->remote_age_ms / (quick ? 2 : 1);
}

static void relieve(struct weft_placer *placer, struct weft_unit *unit,
		    enum weft_move_reason reason)
{
	struct weft_chain chain = weft_chain_find(placer, unit);
	uint64_t wait_ms =
		chain.length && reason == WEFT_MOVE_REMOTE ? back_off_ms(placer, &chain) : 0;

	if (wait_ms) {
		unit->history.turn_ms = placer->now_ms + wait_ms;
		return;
	}
	for (size_t i = 0; i < chain.length; i++)
		move(placer, chain.units[i], chain.members[i], i ? WEFT_MOVE_TRADE : reason);
	/* The rival may have moved too, so the contest lasts through the winner's rest. */
	if (chain.length && reason == WEFT_MOVE_REMOTE)
		unit->history.contest_ms = unit->rest->until_ms;
}

static bool is_in_the_way(const struct weft_place_link *link, const struct weft_place_flow *flow)
{
	return link->full &&
	       link->rate + link->others - flow->meter.bytes_per_s / link->speed > IN_THE_WAY;
}

static bool has_stray_in_the_way(const struct weft_placer *placer, const struct weft_unit *unit)
{
	for (size_t i = 0; i < unit->count; i++) {
		const struct weft_place_flow *flow = unit->flows[i];
		const struct weft_place_member *member = weft_flow_member(flow);

		if (member != weft_unit_member(unit) && !stays_behind(placer, flow) &&
		    (is_in_the_way(&member->port->link, flow) ||
		     is_in_the_way(&member->link, flow)))
			return true;
	}
	return false;
}

static bool is_free(const struct weft_placer *placer, const struct weft_unit *unit)
{
	return unit->movable && placer->now_ms >= unit->rest->until_ms;
}

static void steer(struct weft_placer *placer, struct weft_unit *units, size_t count)
{
	struct weft_unit *unit, *end = units + count;

	for (unit = units; unit < end; unit++) {
		bool gather = unit->movable && has_stray_in_the_way(placer, unit);

		if (is_free(placer, unit) && is_crowded_here(unit, gather))
			relieve(placer, unit, WEFT_MOVE_LOCAL);
		if (gather && unit->movable)
			send_flows(placer, unit, WEFT_MOVE_GATHER);
	}
	for (unit = units; unit < end; unit++)
		if (is_free(placer, unit) && placer->now_ms >= unit->history.turn_ms &&
		    is_crowded_beyond(unit))
			relieve(placer, unit, WEFT_MOVE_REMOTE);
}

/* So that no unit is always the first to move, or always too late for the round's steps. */
static void shuffle(struct weft_placer *placer, struct weft_unit *units, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct weft_unit *other = &units[weft_random_below(&placer->random, i + 1)];
		struct weft_unit swapped = *other;

		*other = units[i];
		units[i] = swapped;
	}
}

bool weft_place(struct weft_placer *placer, struct weft_place_flow **flows, size_t count,
		uint64_t now_ms)
{
	struct weft_unit *units;

	placer->elapsed_ms = now_ms - placer->now_ms;
	placer->now_ms = now_ms;
	placer->round++;
	placer->steps_left = MAX_STEPS;

	count = select_flows(placer, flows, count);
	if (!count)
		return true;
	hold_largest(placer, flows, count);
	units = calloc(count, sizeof(*units));
	if (!units)
		return false;

	count = weft_units_form(placer, flows, count, units);
	shuffle(placer, units, count);
	weft_units_weigh(placer, units, count);
	steer(placer, units, count);

	for (const struct weft_unit *unit = units; unit < units + count; unit++)
		for (size_t i = 0; i < unit->count; i++)
			unit->flows[i]->history = unit->history;
	free(units);
	return true;
}
