// SPDX-License-Identifier: GPL-2.0-or-later
/* What the files of the control law share. Nothing else includes this. */
#ifndef WEFT_CONTROL_STEP_H
#define WEFT_CONTROL_STEP_H

#include "core/capacity.h"
#include "core/control.h"

/* A correction is the logarithm of a factor, in whole 1/UNITs so that it comes to rest exactly. */
#define UNIT 1024.0
/* A reading this close to that of a full link is taken for one. */
#define FULL_MARGIN 0.01

struct entry {
	struct weft_nexthop nexthop;
	int32_t correction;
	float unseen;
	float leak_advantage; /* when the leak last had an effect */
	float cost;	      /* at the last step */
	int32_t basis;	      /* the correction when that cost was new */
	float needed_at_cost; /* when the correction was last called for */
	float recent;	      /* our last steps, as a part of the capacity weight */
	float proven;	      /* how much of the correction the readings have answered */
	float futile_at_cost; /* when a probe was given up, or 0 */
	float foreign;	      /* others' load beyond the best path's, at the last step */
	bool answered;	      /* the reading has followed the correction at some time */
	bool released;	      /* its cause has gone, and it is on its way back */
	uint8_t probing_steps;
	uint8_t leaking_steps;
	uint8_t absent_steps;
	uint8_t steps_since_turn;
	uint8_t caution;
	int8_t direction;
	bool turned;
};

struct weft_control {
	size_t count;
	size_t remembered;     /* lost members, which follow the present ones */
	uint8_t hurried_steps; /* that are yet to be taken */
	uint8_t steps_ahead;   /* of the regular ones */
	bool at_rest;
	struct entry entries[];
};

/* One step's inputs, and the corrections that it proposes. */
struct step {
	struct weft_control *control;
	const struct weft_control_config *config;
	const uint64_t *capacity;
	const struct weft_reading *readings;
	double limit; /* of one step */
	double range; /* between the highest correction and the lowest */
	double calm, full;
	bool any_overloaded;
	bool any_busy; /* above calm, and not overloaded */
	struct path {
		double load;	/* the congestion at its worse end */
		double foreign; /* the part of that which our own link cannot account for */
		double cost;
	} paths[WEFT_MAX_PATHS], least;
	double next[WEFT_MAX_PATHS];
};

static inline double correction_of(const struct step *step, size_t i)
{
	return step->control->entries[i].correction / UNIT;
}

/* Proposes the next corrections under `bottleneck`. */
void weft_control_bottleneck(struct step *step);

#endif
