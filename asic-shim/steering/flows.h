// SPDX-License-Identifier: GPL-2.0-or-later
/* The back end's flows: their rates, their ageing, and the place where each should be. */
#ifndef WEFT_SHIM_FLOWS_H
#define WEFT_SHIM_FLOWS_H

#include "asic-shim/group.h"
#include "asic-shim/steering/decisions.h"
#include "asic-shim/steering/loads.h"

struct flow {
	struct backend_flow seen;
	struct rate rate;
	uint64_t origin;
	bool is_new; /* since the last sample */

	/* Who chose seen.place, and why. */
	Weft__Placer placer;
	char reason[LEASE_TEXT_SIZE];
	/* NULL unless there is one, and it is accepted. */
	const struct flow_decision *decision;

	/* Private */
	uint32_t own_class_id; /* the agent's choice, to return to */
	uint64_t gap_ns, force_ns, deadline_ns;
	uint64_t spared_until_ns;
};

struct flow_totals {
	size_t count;
	size_t on_ports; /* outside `color auto`, and not yet back with their hash */
	uint64_t new_queue_pairs;
};

extern struct flow_totals flow_totals;

/* How long a flow of a `color auto` class keeps its entry, and so its colour, while it is idle. */
void flows_configure(uint64_t idle_ns);
/* Takes in new flows, measures all, and removes the idle. */
void flows_sample(void);
/* After that, and after any change of the advice or the decisions. */
void flows_steer(void);
void flows_close(void);

static inline bool flow_is_automatic(const struct flow *flow)
{
	return flow->seen.rule_class_id == BACKEND_CLASS_AUTO;
}

/* Gives NULL after the last. *cursor starts at 0. */
const struct flow *flows_next(size_t *cursor);
/* The group among whose live members a decision may choose, or NULL. */
const struct group *flow_choices(const struct flow *flow);

#endif
