// SPDX-License-Identifier: GPL-2.0-or-later
/* A three-stage Clos fabric and the traffic offered to it. Rates are in units of one whole link. */
#ifndef WEFT_SIM_SCENARIO_H
#define WEFT_SIM_SCENARIO_H

#include <stdio.h>

#include "core/random.h"

#define LINK_BYTES_PER_S 50e9 /* 400G */
#define TICK_MS 100
#define TICKS_PER_S (1000 / TICK_MS)

enum pattern {
	PATTERN_MICE,	     /* countless small flows between 30% of the pairs of leaves */
	PATTERN_PERMUTATION, /* each NIC sends at line rate to one other */
	PATTERN_PAIR,	     /* line-rate flows from the first leaf to the last */
	PATTERN_COLLIDE,     /* the same from the first two leaves */
};

struct options {
	uint32_t leaves, spines;
	uint32_t faults;	 /* links that have lost one to three of their four lanes */
	uint32_t pinned_percent; /* of links, which are 70% full of traffic that cannot be moved */
	enum pattern pattern;
	uint32_t load_percent;	/* mice: the busiest leaf's traffic, of its links when whole */
	uint32_t flows;		/* otherwise: NICs on each sending leaf; 0 for one per spine */
	uint32_t open_loop;	/* senders do not slow down, and links drop the excess */
	uint32_t gapless;	/* large flows never pause, so they cannot be moved in order */
	uint32_t transit_ms;	/* an announcement takes between this and twice this to arrive */
	uint32_t buckets;	/* in each group */
	uint32_t queue_pairs;	/* of each NIC, of which one at random sends in each tick */
	uint32_t samples_per_s; /* from each leaf; 0 for a counter on every flow instead */
	uint32_t counter_ms;	/* how often counters are refreshed; 0 is every tick */
	uint32_t redirects;	/* on each leaf */
	uint32_t force_ms;
	uint32_t rank_step; /* between successive leaves, as if others lay between them */
	uint32_t seconds;
	uint32_t seed;
};

struct link {
	double speed;
	double pinned;
};

struct pair {
	uint32_t source, destination;
	double demand;
};

struct flow {
	uint32_t pair;
	uint32_t hash;
};

struct scenario {
	struct options options;
	size_t link_count, pair_count, flow_count; /* no flows means mice */
	struct link *links;
	struct pair *pairs; /* sorted by source */
	struct flow *flows; /* each NIC's are together */
};

static inline size_t uplink(const struct scenario *scenario, size_t leaf, size_t spine)
{
	return leaf * scenario->options.spines + spine;
}

static inline size_t downlink(const struct scenario *scenario, size_t leaf, size_t spine)
{
	return scenario->link_count / 2 + uplink(scenario, leaf, spine);
}

/* Zeroed. Ends the program if there is no memory. */
void *allocate(size_t count, size_t size);

void scenario_build(struct scenario *scenario, const struct options *options);
void scenario_free(struct scenario *scenario);

/* The most that could be delivered if each leaf's own links were the only limit. */
double scenario_capacity(const struct scenario *scenario);

/* No routing has a less loaded busiest link: the worst of the leaves, each balanced on its own. */
double scenario_lower_bound(const struct scenario *scenario);

/* The load that `demand` brings a leaf's links to, if it levels them. They start at `first`. */
double scenario_water_level(const struct scenario *scenario, size_t first, double demand);

/* The linear program for the least loaded busiest link, in CPLEX LP format. */
void scenario_write_lp(const struct scenario *scenario, FILE *file);

#endif
