// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Keeps the large flows of a job with priority apart from all others.
 *
 * Queues are first in, first out, so only a link of its own protects a flow. And a job's flows come
 * in bursts at line rate that end together, so what counts is how many share a link, and not their
 * average rates. From the highest priority down:
 *
 * 1. At each leaf, the flows get as few to a link as they can while one plane is left for those of
 *    lower priority, if there are any.
 * 2. If they could cover half of a leaf's planes, they take no more than that needs, and the same
 *    ones at every leaf.
 * 3. The lanes that they cross are closed to lower flows. One that has no other shares the lanes of
 *    the lowest priority.
 */
#ifndef WEFT_PRIORITY_H
#define WEFT_PRIORITY_H

#include "core/flow_plan.h"

#define WEFT_MAX_PRIORITY 7

/*
 * For before weft_plan_flows(). It changes the flows' planes and narrows where they may go, so that
 * the plan keeps to it. False if there is no memory.
 */
bool weft_give_priority(const struct weft_lanes *lanes, struct weft_large_flow *flows,
			size_t count);

#endif
