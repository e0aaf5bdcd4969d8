// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The flows that the shim knows of, and their rates. A flow names its path set and its ports by
 * number, so it may outlive them.
 */
#ifndef WEFT_SHIM_PLACE_FLOWS_H
#define WEFT_SHIM_PLACE_FLOWS_H

#include "asic-shim/advice/decisions.h"
#include "asic-shim/fib/group.h"
#include "daemon/index.h"

struct flow {
	/* As a flow table gives it. Without one, samples.c and redirects.c fill it in. */
	struct backend_flow seen;
	struct weft_place_flow placed;
	double bytes_per_s; /* smoother than the meter's, for reports */
	uint64_t origin;
	bool is_new; /* since the last snapshot */

	/* Who chose seen.place, and why. */
	Weft__Placer placer;
	char reason[ADVICE_TEXT_SIZE];
	/* NULL unless there is one, and it is accepted. */
	const struct flow_decision *decision;

	/* placer.c */
	uint32_t held_ifindex; /* 0 unless the placer holds it */
	enum weft_move_reason held_because;
	uint64_t held_gap_ns;

	/* intents.c */
	bool initialized, has_own_class;
	uint32_t own_class_id; /* the agent's choice, to return to */
	uint64_t gap_ns, force_ns, deadline_ns;
	uint64_t frozen_until_ns;

	/* Without a flow table */
	struct weft_flow packet;     /* the latest sample */
	uint32_t given_class_id;     /* as the back end's rules have it */
	struct weft_nexthop nexthop; /* of its redirect, or all zero */
	struct weft_nexthop former;  /* where a forced move may have left it to finish a message */
	uint64_t sampled_bytes;	     /* in this round */
};

/* By id. */
extern struct index flows;

extern struct flow_totals {
	uint64_t new_queue_pairs;
	struct backend_flow_counters counters; /* the shim's own, without a flow table */
} flow_totals;

/* How long a flow that has a place keeps it while it is idle. */
void flows_configure(uint64_t idle_ns);
uint64_t flows_idle_ns(void);

struct flow *flows_add(const struct backend_flow *seen);

/* Brings each flow's place up to date from the flow table, and takes in its new ones. */
void flows_read_table(void);

/* Once a round: works out the rates, and hands the flows that are long idle to `forget`. */
void flows_measure(void (*forget)(struct flow *flow));

static inline bool flow_is_automatic(const struct flow *flow)
{
	return flow->seen.rule_class_id == BACKEND_CLASS_AUTO;
}

static inline bool flow_is_placed(const struct flow *flow)
{
	return flow->seen.place.class_id || flow->seen.place.ifindex;
}

/* It has too few samples to have a rate, and nobody has given it a place. */
static inline bool flow_is_barely_sampled(const struct flow *flow)
{
	return !backend->flows && flow->placed.meter.error > WEFT_METER_MAX_ERROR &&
	       !flow->nexthop.ifindex && !flow->held_ifindex && !flow->decision &&
	       !flow_is_placed(flow);
}

static inline bool same_place(struct backend_place a, struct backend_place b)
{
	return a.class_id == b.class_id && a.ifindex == b.ifindex;
}

/* These go by the agent's threshold, which is lower than the placer's. */
bool flow_is_large_now(const struct flow *flow);
/* Also on average over some seconds, so that a flow which sends in bursts counts. */
bool flow_is_large(const struct flow *flow);

/* Whether it has entered the fabric at another switch. */
bool flow_is_transit(const struct flow *flow);

#endif
