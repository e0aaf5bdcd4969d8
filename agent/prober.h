// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Sends the probes, and takes their answers. Each colour has a UDP port of its own, by which the
 * data path knows what to keep on it.
 */
#ifndef WEFT_AGENT_PROBER_H
#define WEFT_AGENT_PROBER_H

#include <event2/event.h>

#include "agent/paths.h"

struct prober_counters {
	uint64_t unsent;
	uint64_t flawed[WEFT_STAMP_FLAWS];
};

extern struct prober_counters prober_counters;

void prober_open(struct event_base *base);

void prober_follow(const Weft__Snapshot *snapshot);
/* For the advice, and valid until the next snapshot. NULL if it sends no probes. */
Weft__Probing *prober_describe(void);

#endif
