// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Elephant placement. Weights share out buckets, which is enough for many small flows. With a few
 * large ones, what matters is where the few heavy buckets are, and this moves them one by one.
 *
 * A heavy bucket moves for one of three reasons:
 * - Its uplink is overloaded and another has room. All groups count towards an uplink's load.
 *   This is our own, fresh knowledge, so it is acted on at once.
 * - The path is overloaded beyond the neighbour. If the better path's uplink is taken, the bucket
 *   trades places with one there.
 * - Its group's bytes are off the weights. This never moves a flow to where it would meet as much
 *   load, or a lone flow would flee the congestion that it causes itself.
 *
 * Remote readings are old, and the leaf we collide with sees the same ones. If both moved, they
 * would meet again. So each time, a leaf either moves or waits for the other to: first by the low
 * bits of its identity, which parts neighbours with certainty, and then by chance. After a move,
 * our own estimate stands in for the readings until they have had time to show it.
 */
#ifndef WEFT_PLACEMENT_H
#define WEFT_PLACEMENT_H

#include "core/buckets.h"
#include "core/sensor.h"
#include "core/split.h"

/* Heavy buckets past this many, over all groups, stay where they are. */
#define WEFT_MAX_ELEPHANTS 1024

/* Each of these structures is zeroed before first use. */
struct weft_place_port {
	uint64_t speed_bytes_per_s;
	uint64_t sent_bytes;		   /* a counter */
	struct weft_congestion congestion; /* from weft_sensor_read */

	/* Private */
	uint64_t last_bytes, relieved_ms;
	double grouped_bytes, other_rate, load;
};

struct weft_place_member {
	uint32_t port;		       /* an index into the placer's ports */
	uint64_t weight;	       /* 0 while its port is down */
	struct weft_congestion remote; /* from weft_quality_read */
	uint64_t remote_bytes_per_s;   /* the Link Bandwidth received, or 0 */

	/* Private */
	double rate, remote_load, reported_load;
	uint64_t assumed_until_ms, wait_until_ms;
};

struct weft_place_slot {
	uint64_t bytes;	    /* a counter */
	uint32_t last_hash; /* of the latest packet */
	uint16_t current;   /* the member it forwards to, which lags the table until a gap comes */

	/* Results */
	bool placed; /* the move that it waits for is ours, and is not to be forced by default */
	bool heavy;
	float rate_bytes_per_s;

	/* Private */
	float peak_bytes_per_s;
	uint32_t seen_hash, other_hash;
	uint64_t last_bytes, hold_until_ms;
};

struct weft_place_group {
	size_t size; /* buckets; table and slots have WEFT_SPLITS more */
	uint16_t *table;
	struct weft_place_slot *slots;
	size_t member_count;
	struct weft_place_member *members;
	bool by_ratings; /* the weights come from the `sum` rule */
	struct weft_splits splits;
	void *user;

	/* Private */
	bool started;
	uint32_t contests, waits;
	uint64_t contest_ms;
};

enum weft_move_reason {
	WEFT_MOVE_LOCAL,   /* off an overloaded uplink */
	WEFT_MOVE_REMOTE,  /* off a path that is overloaded further on */
	WEFT_MOVE_TRADE,   /* to make room for such a move */
	WEFT_MOVE_WEIGHTS, /* so that bytes follow the weights */
	WEFT_MOVE_NO_GAP,  /* called off: back to where it still is */
	WEFT_MOVE_SPLIT,   /* a flow got this slot: set its next hop, and only then its hash */
	WEFT_MOVE_UNSPLIT, /* the slot's hash is 0 again */
};

struct weft_move {
	struct weft_place_group *group;
	uint32_t slot;
	uint16_t from, to; /* members */
	enum weft_move_reason reason;
};

struct weft_place_config {
	uint32_t news_ms;	  /* the longest that a move takes to show in remote readings */
	uint32_t gap_wait_ms;	  /* a move that finds no gap for this long is called off */
	uint64_t min_bytes_per_s; /* a slower bucket is never heavy */
};

extern const struct weft_place_config weft_place_defaults;

struct weft_placer {
	const struct weft_place_config *config;
	const struct weft_sensor_config *sensing; /* taken to be the same across the fabric */
	uint32_t identity;			  /* the router ID, in host order */
	struct weft_random random;		  /* seeded differently on each switch */
	struct weft_place_port *ports;
	size_t port_count;
	/* Called after each change to a group's table or splits. May be NULL. */
	void (*moved)(const struct weft_move *move, void *user);
	void *user;

	/* Private */
	uint64_t now_ms;
};

/* Call about every 100 ms, with the counters of the ports and slots brought up to date. */
void weft_place(struct weft_placer *placer, struct weft_place_group *const *groups, size_t count,
		uint64_t now_ms);

/*
 * Use in place of weft_buckets_assign when a group's weights change. Heavy buckets stay where they
 * were put if they can. Returns how many entries of the table changed.
 */
size_t weft_place_reweight(struct weft_place_group *group);

#endif
