// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Which plane each large flow should cross, for a controller that sees them all.
 *
 * Flows are the edges of a bipartite graph, from sending leaves to receiving ones, and a choice of
 * planes without collisions is a colouring of its edges. The present choice is repaired, so flows
 * that collide with none stay unless they are in the way:
 *
 * 1. Flows are lifted off overfull lanes until the rest fit.
 * 2. Each goes to a plane with room at both ends. If the two ends have room only in different
 *    planes, flows swap between these two along an alternating path, as in Kőnig's proof. So equal
 *    flows on equal links never collide unless a leaf has more of them than links.
 * 3. What fits nowhere goes where it strains the lanes least.
 * 4. Moves that turn out to gain little are taken back.
 *
 * A flow that has paused is not moved, and others take its room only if they find no other.
 */
#ifndef WEFT_FLOW_PLAN_H
#define WEFT_FLOW_PLAN_H

#include "core/lanes.h"

/* Zeroed for a new flow, and then kept from plan to plan. */
struct weft_flow_history {
	double last, average, variance; /* of its measured rate */
	double wanted;		/* what it was lately taken to want, while it was held back */
	double room;		/* its highest demand, which it may come back to */
	double pace;		/* its average when nothing last held it back, or 0 */
	uint32_t free_readings; /* in a row, in which nothing held it back */
	double moves;		/* how often it has been moved lately */
	bool known, paused;
};

struct weft_large_flow {
	uint32_t source, destination; /* leaves */
	uint32_t plane;		      /* the one that it crosses now */
	uint32_t priority;	      /* its job's: see priority.h */
	struct weft_planes allowed;   /* where it may be moved */
	double rate;		      /* measured */
	double max_rate;	      /* of the fastest link that it could have */
	bool rate_is_old;	      /* the last plan had the same reading */
	/*
	 * If not 0, it names the flows from one NIC to another that all fit on one link. They
	 * cannot collide with each other, so they are planned as one.
	 */
	uint64_t bundle;
	/* By direction: what names its sender's NIC and its receiver's, if it has a bundle. */
	uint64_t nics[2];
	struct weft_flow_history history;

	/* Results */
	double demand;
	uint32_t planned;
	bool displaced;	 /* weft_give_priority() has changed its plane */
	bool makes_room; /* it was moved for another flow's sake */
	bool joins;	 /* it was moved to the rest of its bundle */
	bool crowded;	 /* it is still on an overfull lane */
};

/* The last estimate found that nothing holds it back, so it moves only to make room. */
static inline bool weft_flow_runs_freely(const struct weft_large_flow *flow)
{
	return flow->history.free_readings;
}

/* It is allowed there, both lanes are alive, and it would cross into no exclusive colour. */
bool weft_flow_may_use(const struct weft_lanes *lanes, const struct weft_large_flow *flow,
		       uint32_t plane);

/*
 * Sets each flow's demand. Senders slow down when they collide, so a flow on a full lane is taken
 * to want more than it has. The lanes' loads are all other traffic. False if there is no memory.
 */
bool weft_estimate_demands(const struct weft_lanes *lanes, struct weft_large_flow *flows,
			   size_t count);

/* Adds the demands to the lanes' loads, where they are planned. False if there is no memory. */
bool weft_plan_flows(struct weft_lanes *lanes, struct weft_large_flow *flows, size_t count);

#endif
