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
 */
#ifndef WEFT_FLOW_PLAN_H
#define WEFT_FLOW_PLAN_H

#include "core/lanes.h"

struct weft_large_flow {
	uint32_t source, destination; /* leaves */
	uint32_t plane;		      /* the one that it crosses now */
	struct weft_planes allowed;   /* where it may be moved */
	double rate;		      /* measured */
	double max_rate;	      /* of the fastest link that it could have */
	double demand;		      /* from the last plan, or 0 */

	/* Results */
	uint32_t planned;
	bool makes_room; /* it was moved for another flow's sake */
	bool crowded;	 /* it is still on an overfull lane */
};

/*
 * Sets each flow's demand. Senders slow down when they collide, so a flow on a full lane is taken
 * to want more than it has. The lanes' loads are all other traffic. False if there is no memory.
 */
bool weft_estimate_demands(const struct weft_lanes *lanes, struct weft_large_flow *flows,
			   size_t count);

/* Adds the demands to the lanes' loads, where they are planned. False if there is no memory. */
bool weft_plan_flows(struct weft_lanes *lanes, struct weft_large_flow *flows, size_t count);

#endif
