// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Moves flows in the back end. A flow table waits for gaps and drops dead places by itself. Plain
 * redirects do neither, so here the shim does both for them.
 */
#ifndef WEFT_SHIM_PLACE_REDIRECTS_H
#define WEFT_SHIM_PLACE_REDIRECTS_H

#include "asic-shim/place/flows.h"

/*
 * Moves the flow in the first gap that is long enough, or at the deadline, which is 0 for now.
 * Call it in each round until the flow is in its place.
 */
void redirects_move(struct flow *flow, struct backend_place target, uint64_t gap_ns,
		    uint64_t deadline_ns);

/* Returns to its hash each flow whose redirect the back end has lost. */
void redirects_forget_lost(void);

/* Call this before a flow is freed. */
void redirects_forget(struct flow *flow);

/* Leaves the back end as it is. */
void redirects_close(void);
/* At the end of a sync: takes on the flows that the last shim had placed. */
void redirects_inherit(void);

/* The route to this prefix has changed, or with NULL anything that decides a flow's path set. */
void redirects_note_change(const Weft__Prefix *prefix);

/* Ahead of each commit: ends the redirects whose flows may no longer take their next hops. */
void redirects_review(void);

/* The group that a flow would use if it were kept in that class, or with 0 in none. May be NULL. */
struct group *redirects_group(const struct flow *flow, uint32_t class_id);

#endif
