// SPDX-License-Identifier: GPL-2.0-or-later
/* The switches that report: the latest telemetry of each, and what we have decided for it. */
#ifndef WEFT_CONTROLLER_SWITCHES_H
#define WEFT_CONTROLLER_SWITCHES_H

#include "core/causes.h"
#include "core/flow_plan.h"
#include "daemon/index.h"
#include "protocol/fabric.h"

#define MAX_SWITCHES 4096
/* How long a switch may take to carry a decision out, and how long it is then spared another. */
#define OBEY_MS 4000
#define SPARE_MS 10000

/* The two planners account for different parts of a link's load. */
enum planner {
	PLANNER_FLOWS,
	PLANNER_TENANTS,
	PLANNER_COUNT,
};

struct link_state {
	struct weft_floor unexplained[PLANNER_COUNT][2];
};

struct flow_state {
	struct weft_flow_history history;
	struct weft_steadiness steadiness;
	uint32_t ifindex;      /* leased to this link, or 0 */
	uint32_t home_ifindex; /* where it was before it gave way to a job with priority */
	const char *reason;
	bool crowded;
	bool rate_is_old;    /* a plan has been made from this report */
	uint64_t ordered_ms; /* when it was told to move, until it has */
	uint64_t spared_until_ms;
	uint64_t busy_ms; /* when it was last moved, or not idle */
};

struct class_state {
	uint32_t color; /* leased to this colour, or 0 */
	char reason[FABRIC_MAX_TEXT + 1];
	uint64_t ordered_ms, spared_until_ms;
	uint64_t needed_ms; /* when it last would not have fitted on some colour */
};

struct reporter {
	char name[FABRIC_MAX_NAME + 1];
	struct weft_sender sender;

	/* NULL once it has fallen silent. The states run parallel to its lists. */
	Weft__Fabric__Telemetry *report;
	struct link_state *links;
	struct flow_state *flows;
	struct class_state *classes;

	bool decided; /* something has changed since its last lease */
	uint64_t leased_ms;

	bool is_missed; /* the history says that it has stopped reporting */
	uint64_t hour_began_ms;
	uint32_t events_this_hour;
};

struct switches {
	/* If set, it is given the answers to questions. */
	void (*take_hop)(const char *name, const Weft__Fabric__Hop *hop);
	struct index all; /* of struct reporter, by name */
	uint64_t outcomes[FABRIC_OUTCOME_COUNT];
	uint64_t refused; /* past MAX_SWITCHES */
};

extern struct switches switches;

/* True if a link's state or speed has changed, so that the plan should not wait. */
bool switches_receive(const char *name, const void *data, size_t size, uint64_t now_ms);

/* Drops the reports that are older than age_ms, and forgets a switch after 10 silent minutes. */
void switches_expire(uint64_t age_ms, uint64_t now_ms);
/* With keep_readings, what has been learnt of the flows' rates stays. */
void switches_forget_decisions(bool keep_readings);
void switches_free(void);

/* The colour that we have leased to the flow's class, or 0. */
uint32_t leased_color(const struct reporter *reporter, const Weft__Fabric__Flow *flow);

/* The colour's name on that switch, or else its number, which is put in the buffer. */
const char *color_name(const Weft__Fabric__Telemetry *report, uint32_t number, char buffer[16]);
const Weft__Fabric__Color *color_find(const Weft__Fabric__Telemetry *report, uint32_t number);

#endif
