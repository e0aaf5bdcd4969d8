// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The flow planner's working state: which flows lie on which lanes. Private to core/.
 *
 * A piece is a flow, or a bundle that moves as one. It loads its source's uplink lane and its
 * destination's downlink lane in the plane flow->planned. While it is lifted it loads neither.
 */
#ifndef WEFT_FLOW_BOARD_H
#define WEFT_FLOW_BOARD_H

#include <sys/queue.h>

#include "core/flow_bundle.h"

/* Rates are measured with some error, so a lane counts as overfull only past this. */
#define BOARD_FILL 1.05

/* Arrays of two are indexed by enum weft_direction. */
struct piece {
	struct weft_large_flow *flow;
	LIST_ENTRY(piece) on_lane[2];
	double fill[2]; /* above BOARD_FILL if its leaf has more traffic than capacity */
	bool lifted;
	bool in_chain;
};

LIST_HEAD(piece_list, piece);

struct board {
	struct weft_lanes *lanes;
	struct piece_list *on_lane; /* for each lane */
	double *reserved;	    /* for each lane: what flows that have paused will want back */
	uint64_t steps_left;	    /* bounds the search for chains */
};

static inline struct weft_lane *piece_lane(const struct board *board, const struct piece *piece,
					   enum weft_direction end, uint32_t plane)
{
	return flow_lane(board->lanes, piece->flow, end, plane);
}

/* What would still fit on that lane. Negative if it is overfull. */
static inline double piece_room(const struct board *board, const struct piece *piece,
				enum weft_direction end, uint32_t plane)
{
	const struct weft_lane *lane = piece_lane(board, piece, end, plane);

	return piece->fill[end] * lane->capacity - lane->load;
}

static inline bool flow_plane_is_exclusive(const struct weft_lanes *lanes,
					   const struct weft_large_flow *flow, uint32_t plane)
{
	return flow_lane(lanes, flow, WEFT_UP, plane)->exclusive ||
	       flow_lane(lanes, flow, WEFT_DOWN, plane)->exclusive;
}

/* Whether that plane would take the flow into or out of an exclusive colour. */
static inline bool flow_crosses_exclusive(const struct weft_lanes *lanes,
					  const struct weft_large_flow *flow, uint32_t plane)
{
	return lanes->colors[plane] != lanes->colors[flow->plane] &&
	       (flow_plane_is_exclusive(lanes, flow, plane) ||
		flow_plane_is_exclusive(lanes, flow, flow->plane));
}

static inline bool piece_may_use(const struct board *board, const struct piece *piece,
				 uint32_t plane)
{
	return weft_flow_may_use(board->lanes, piece->flow, plane);
}

void weft_board_put(struct board *board, struct piece *piece, uint32_t plane);
void weft_board_lift(struct board *board, struct piece *piece);

/* Puts a lifted piece down by swapping others out of its way. False if it finds no way to. */
bool weft_board_put_by_swaps(struct board *board, struct piece *piece);

#endif
