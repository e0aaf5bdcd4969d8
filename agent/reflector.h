// SPDX-License-Identifier: GPL-2.0-or-later
/* Answers STAMP probes, from other agents or from any sender. */
#ifndef WEFT_AGENT_REFLECTOR_H
#define WEFT_AGENT_REFLECTOR_H

#include <event2/event.h>

#include "core/stamp.h"

struct reflector_counters {
	uint64_t answered;
	uint64_t over_rate;
	uint64_t unsent;
	uint64_t flawed[WEFT_STAMP_FLAWS];
};

extern struct reflector_counters reflector_counters;

/* False, after a line in the log, if it cannot listen there. */
bool reflector_open(struct event_base *base);

#endif
