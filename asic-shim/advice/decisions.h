// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The controller's decisions. Each is checked against the configuration and the paths of the moment
 * for as long as it is in force, and not only when it comes.
 */
#ifndef WEFT_SHIM_ADVICE_DECISIONS_H
#define WEFT_SHIM_ADVICE_DECISIONS_H

#include "asic-shim/advice/lease.h"
#include "daemon/report.h"

struct class_decision {
	uint32_t sequence, table, class_id;
	const Weft__ClassDecision *message;
};

struct flow_decision {
	uint64_t id;
	const Weft__FlowDecision *message;
	const char *refusal; /* "there is no such flow", until the placer finds it */
};

extern struct lease decisions_lease;
extern uint64_t decisions_refused;

/* Takes the message over. One that is out of bounds is refused whole. NULL ends them all. */
void decisions_take(Weft__AgentMessage *message);
/* Ends them if their time is up, and brings the back end into line with those of classes. */
void decisions_refresh(void);
/*
 * Without a flow table, the class that takes the place of a `color auto`. A colour brings its own
 * fallback, and moves every flow at once. Where either is not safe, only the large flows follow the
 * decision.
 */
uint32_t decisions_stand_in(uint32_t sequence, uint32_t table);

/* Counts what was refused of the latest message. Call it after the flows have been checked. */
void decisions_count_refusals(void);

/* Each gives NULL if there is none such. */
const struct class_decision *decisions_for_class(uint32_t sequence, uint32_t table);
struct flow_decision *decisions_for_flow(uint64_t id);

Weft__LeaseState *decisions_describe(struct report *report, uint32_t value, const char *reason);
void decisions_report(struct report *report, Weft__Snapshot *snapshot);

#endif
