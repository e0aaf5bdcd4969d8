// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Placement. Weights share out many small flows, but cannot part two large ones that hash to one
 * link. The placer holds each large flow on one member of its group, so that no reweight disturbs
 * it, and moves it when that clearly relieves a full link. It never looks at the weights.
 *
 * A move may reorder its flow once, and a collision slows two flows for as long as they run. So a
 * flow moves at once for a clear gain, and waits longer before each further move.
 *
 * Our own uplinks are known at first hand. Links beyond the neighbour are known by old readings,
 * which the leaf that we collide with has too. If both moved they would meet again, so they take
 * turns: twice by their ranks, and then by chance.
 *
 * Each structure is zeroed before first use, and is kept from one round to the next.
 */
#ifndef WEFT_PLACEMENT_H
#define WEFT_PLACEMENT_H

#include "core/buckets.h"
#include "core/meter.h"
#include "core/sensor.h"

#define WEFT_PLACE_ROUND_MS 100
/* A flow is large from this part of its uplink's speed. */
#define WEFT_LARGE_FLOW 0.04
/* When the slots are all taken, a flow must be this much larger than one that it displaces. */
#define WEFT_LARGER_FLOW 2

/* Private: a link as the placer sees it. Loads are multiples of its speed. */
struct weft_place_link {
	double speed;
	double rate;   /* of our large flows, as measured */
	double demand; /* of the same, if nothing held them back */
	double limit;  /* the most of that demand that can reach it */
	double others; /* all other traffic */
	bool full, queued;
};

struct weft_place_port {
	uint64_t speed_bytes_per_s;
	double utilization;		   /* from 0 to 1 */
	struct weft_congestion congestion; /* from weft_sensor_read */

	/* Private */
	struct weft_place_link link;
	struct weft_unit *units;
	uint64_t round, search, changed_ms;
	double variance, unexplained;
};

struct weft_place_member {
	struct weft_place_port *port;  /* NULL unless flows may take it, and its speed is known */
	struct weft_congestion remote; /* beyond the neighbour, from weft_quality_read */
	uint64_t remote_bytes_per_s;   /* the Link Bandwidth received, or 0 */

	/* Private */
	struct weft_place_link link;
	double peak_rate, squeezed_rate, sensed;
	uint64_t peak_ms, squeezed_ms, rose_ms;
};

struct weft_place_group {
	size_t count;
	struct weft_place_member *members;

	uint64_t round; /* Private */
};

enum weft_move_reason {
	WEFT_MOVE_NONE,
	WEFT_MOVE_LOCAL,  /* off a full uplink */
	WEFT_MOVE_REMOTE, /* off a path that is full further on */
	WEFT_MOVE_TRADE,  /* to make room for such a move */
	WEFT_MOVE_GATHER, /* to the uplink of its sender's other flows */
	WEFT_MOVE_NO_GAP, /* called off: back to where it still is */
};

/* Private: what is remembered of a flow, or of flows that move together. */
struct weft_place_history {
	double demand_bytes_per_s;
	uint64_t contest_ms, turn_ms;
	uint8_t contests, waits;
};

/* Private: each flow's own, so that a new job does not pay for the moves of its sender's last. */
struct weft_place_rest {
	uint64_t until_ms;
	uint8_t moves;
};

/* Or a bucket, where those can be counted and set. */
struct weft_place_flow {
	struct weft_place_group *group;
	uint16_t member; /* the one that it takes now */
	bool fixed;	 /* someone else decides, so it is only counted */
	uint64_t sender; /* stands for its source address and the port that it comes in by */
	uint64_t sender_bytes_per_s; /* that port's speed, or 0 */
	struct weft_meter meter;

	/* Results. Clear held if the flow may no longer take wanted. */
	bool held;
	uint16_t wanted;
	enum weft_move_reason reason; /* if wanted has changed in this round */

	/* Private */
	struct weft_place_history history;
	struct weft_place_rest rest;
	double size_bytes_per_s;
	uint64_t busy_ms, ordered_ms, stuck_until_ms;
	bool apart; /* its sender has outrun its port's speed */
};

struct weft_placer {
	const struct weft_sensor_config *sensing; /* taken to be the same across the fabric */
	size_t slots;				  /* how many flows may be held */
	uint32_t counter_period_ms;
	uint32_t remote_age_ms; /* the longest that a move takes to show in remote readings */
	uint32_t wait_ms;	/* how long a move waits for a gap before it is forced */
	uint32_t trickle_ms;	/* how long a flow that only trickles stays held, or 0 for ever */
	uint32_t rank;		/* among the leaves, in an order that they all know */
	struct weft_random random;

	/* Private */
	uint64_t now_ms, elapsed_ms, round, search;
	uint64_t steps_left;
};

/* What remote_age_ms is, for a fabric that senses like this. */
uint32_t weft_place_remote_age_ms(const struct weft_sensor_config *sensing,
				  uint32_t counter_period_ms, size_t path_sets);

/* A pause shows only in counters that are refreshed in time. Otherwise waiting gains nothing. */
static inline uint32_t weft_place_wait_ms(uint32_t force_ms, uint32_t counter_period_ms)
{
	return counter_period_ms < force_ms ? force_ms : 0;
}

/*
 * One round, with the meters, ports and members up to date. It reorders the list. False if there
 * is no memory, and then nothing moves.
 */
bool weft_place(struct weft_placer *placer, struct weft_place_flow **flows, size_t count,
		uint64_t now_ms);

#endif
