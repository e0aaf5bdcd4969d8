// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>

#include "core/flow_board.h"

/* A move must gain this part of what ending a collision with an equal flow would gain. */
#define MIN_GAIN 0.1
/* Each recent move adds this, so that noise cannot keep a flow moving. A collision still can. */
#define PENALTY_PER_MOVE 0.2
#define MIN_GAIN_CAP 0.7
#define STEPS_PER_FLOW 500
#define MIN_STEPS 1000000

bool weft_flow_may_use(const struct weft_lanes *lanes, const struct weft_large_flow *flow,
		       uint32_t plane)
{
	return weft_planes_have(&flow->allowed, plane) &&
	       flow_lane(lanes, flow, WEFT_UP, plane)->capacity > 0 &&
	       flow_lane(lanes, flow, WEFT_DOWN, plane)->capacity > 0 &&
	       !flow_crosses_exclusive(lanes, flow, plane);
}

/* How full the piece's lanes at one end would be, if that leaf's traffic were spread evenly. */
static double even_fill(const struct board *board, const struct piece *piece,
			enum weft_direction end)
{
	double load = 0, capacity = 0;

	for (uint32_t plane = 0; plane < board->lanes->planes; plane++) {
		const struct weft_lane *lane = piece_lane(board, piece, end, plane);

		if (weft_planes_have(&piece->flow->allowed, plane) || plane == piece->flow->plane) {
			load += lane->load;
			capacity += lane->capacity;
		}
	}
	return BOARD_FILL * (load > capacity && capacity > 0 ? load / capacity : 1);
}

static int overfull_ends(const struct board *board, const struct piece *piece)
{
	return (piece_room(board, piece, WEFT_UP, piece->flow->planned) < 0) +
	       (piece_room(board, piece, WEFT_DOWN, piece->flow->planned) < 0);
}

/* The strain that a lifted piece would add. */
static double cost(const struct board *board, const struct piece *piece, uint32_t plane)
{
	double sum = 0;

	for (int end = WEFT_UP; end <= WEFT_DOWN; end++) {
		const struct weft_lane *lane = piece_lane(board, piece, end, plane);

		sum += weft_lane_strain(lane, lane->load + piece->flow->demand, BOARD_FILL) -
		       weft_lane_strain(lane, lane->load, BOARD_FILL);
	}
	return sum;
}

static double least_gain(const struct weft_large_flow *flow)
{
	double part = fmin(MIN_GAIN + PENALTY_PER_MOVE * flow->history.moves, MIN_GAIN_CAP);

	return flow->demand > 0 ? part * flow->demand * flow->demand / flow->max_rate : 0;
}

static bool has_choice(const struct board *board, const struct piece *piece)
{
	for (uint32_t plane = 0; plane < board->lanes->planes; plane++)
		if (plane != piece->flow->plane && piece_may_use(board, piece, plane))
			return true;
	return false;
}

/* One that collides at both ends goes first, as a single move then ends two collisions. */
static void lift_colliding(struct board *board, struct piece *pieces, size_t count)
{
	for (int ends = 2; ends; ends--)
		for (struct piece *piece = pieces; piece < pieces + count; piece++)
			if (!piece->lifted && !weft_flow_runs_freely(piece->flow) &&
			    overfull_ends(board, piece) >= ends && has_choice(board, piece))
				weft_board_lift(board, piece);
}

static double *reserved_on(const struct board *board, const struct piece *piece,
			   enum weft_direction end, uint32_t plane)
{
	return &board->reserved[piece_lane(board, piece, end, plane) - board->lanes->all];
}

static double unreserved_room(const struct board *board, const struct piece *piece,
			      enum weft_direction end, uint32_t plane)
{
	return piece_room(board, piece, end, plane) - *reserved_on(board, piece, end, plane);
}

/* Prefers its own plane, and then the one with most room once all paused flows have resumed. */
static bool put_where_it_fits(struct board *board, struct piece *piece, bool own_only)
{
	uint32_t own = piece->flow->plane, best = WEFT_MAX_PLANES;
	uint32_t last = own_only ? own + 1 : board->lanes->planes;
	double most = -INFINITY;

	for (uint32_t plane = own_only ? own : 0; plane < last; plane++) {
		double room = fmin(piece_room(board, piece, WEFT_UP, plane),
				   piece_room(board, piece, WEFT_DOWN, plane));

		if (room < piece->flow->demand || !piece_may_use(board, piece, plane))
			continue;
		room = fmin(unreserved_room(board, piece, WEFT_UP, plane),
			    unreserved_room(board, piece, WEFT_DOWN, plane));
		if (room > most || plane == own) {
			best = plane;
			most = plane == own ? INFINITY : room;
		}
	}
	if (best < WEFT_MAX_PLANES)
		weft_board_put(board, piece, best);
	return !piece->lifted;
}

static void put_lifted_down(struct board *board, struct piece *pieces, size_t count)
{
	struct piece *end = pieces + count, *piece;

	for (piece = pieces; piece < end; piece++)
		if (piece->lifted)
			put_where_it_fits(board, piece, true);
	for (piece = pieces; piece < end; piece++)
		if (piece->lifted)
			put_where_it_fits(board, piece, false);
	for (piece = pieces; piece < end; piece++)
		if (piece->lifted && !put_where_it_fits(board, piece, false))
			weft_board_put_by_swaps(board, piece);
	for (piece = pieces; piece < end; piece++)
		if (piece->lifted)
			weft_board_put(board, piece, piece->flow->plane);
}

static bool is_strained(const struct board *board, const struct piece *piece)
{
	for (int end = WEFT_UP; end <= WEFT_DOWN; end++) {
		const struct weft_lane *lane = piece_lane(board, piece, end, piece->flow->planned);

		if (lane->load > BOARD_FILL * lane->capacity)
			return true;
	}
	return false;
}

static void move_to_cheapest(struct board *board, struct piece *piece)
{
	uint32_t best = piece->flow->planned;
	double least;

	weft_board_lift(board, piece);
	least = cost(board, piece, best) - least_gain(piece->flow);
	for (uint32_t plane = 0; plane < board->lanes->planes; plane++) {
		double here =
			piece_may_use(board, piece, plane) ? cost(board, piece, plane) : least;

		if (here < least) {
			least = here;
			best = plane;
		}
	}
	weft_board_put(board, piece, best);
}

static void undo_if_little_gain(struct board *board, struct piece *piece)
{
	const struct weft_large_flow *flow = piece->flow;
	uint32_t planned = flow->planned;
	double gain;

	weft_board_lift(board, piece);
	gain = cost(board, piece, flow->plane) - cost(board, piece, planned);
	weft_board_put(board, piece, gain > least_gain(flow) ? planned : flow->plane);
}

static double total_strain(const struct weft_lanes *lanes)
{
	double sum = 0;

	for (size_t i = 0; i < weft_lane_count(lanes); i++)
		sum += weft_lane_strain(&lanes->all[i], lanes->all[i].load, BOARD_FILL);
	return sum;
}

static void plan(struct board *board, struct piece *pieces, size_t count)
{
	struct piece *end = pieces + count, *piece;
	double before = total_strain(board->lanes), worthwhile = INFINITY;

	for (piece = pieces; piece < end; piece++) {
		piece->fill[WEFT_UP] = even_fill(board, piece, WEFT_UP);
		piece->fill[WEFT_DOWN] = even_fill(board, piece, WEFT_DOWN);
		piece->flow->makes_room = !is_strained(board, piece);
	}
	lift_colliding(board, pieces, count);
	put_lifted_down(board, pieces, count);
	for (piece = pieces; piece < end; piece++)
		if (!weft_flow_runs_freely(piece->flow) && is_strained(board, piece))
			move_to_cheapest(board, piece);
	for (piece = pieces; piece < end; piece++) {
		if (piece->flow->planned != piece->flow->plane)
			undo_if_little_gain(board, piece);
		if (piece->flow->planned != piece->flow->plane)
			worthwhile = fmin(worthwhile, least_gain(piece->flow));
	}

	/* Every plan lowers the strain, so with steady traffic the moves come to an end. */
	if (before - total_strain(board->lanes) <= worthwhile)
		for (piece = pieces; piece < end; piece++) {
			weft_board_lift(board, piece);
			weft_board_put(board, piece, piece->flow->plane);
		}
	for (piece = pieces; piece < end; piece++) {
		piece->flow->makes_room &= piece->flow->planned != piece->flow->plane;
		piece->flow->crowded = is_strained(board, piece);
	}
}

static int largest_first(const void *a, const void *b)
{
	const struct weft_large_flow *x = ((const struct piece *)a)->flow;
	const struct weft_large_flow *y = ((const struct piece *)b)->flow;

	if (x->demand != y->demand)
		return x->demand < y->demand ? 1 : -1;
	return (x > y) - (x < y);
}

static void fill_board(struct board *board, struct piece *pieces, struct aggregate *aggregates,
		       size_t count)
{
	for (size_t i = 0; i < count; i++)
		pieces[i].flow = &aggregates[i].flow;
	qsort(pieces, count, sizeof(*pieces), largest_first);
	for (struct piece *piece = pieces; piece < pieces + count; piece++) {
		const struct weft_large_flow *flow = piece->flow;

		weft_board_put(board, piece, flow->plane);
		for (int end = WEFT_UP; end <= WEFT_DOWN; end++)
			*reserved_on(board, piece, end, flow->plane) +=
				fmax(flow->history.room - flow->demand, 0);
	}
}

static void copy_to_members(const struct aggregate *aggregate)
{
	const struct weft_large_flow *whole = &aggregate->flow;
	struct weft_large_flow *flow;

	for_each_member (flow, &aggregate->bundle) {
		flow->planned = whole->planned;
		flow->makes_room = whole->makes_room && flow->planned != flow->plane;
		flow->joins = whole->planned == whole->plane && flow->planned != flow->plane;
		flow->crowded = whole->crowded;
		flow->history.moves += flow->planned != flow->plane;
	}
}

bool weft_plan_flows(struct weft_lanes *lanes, struct weft_large_flow *flows, size_t count)
{
	struct piece *pieces = calloc(count + 1, sizeof(*pieces));
	struct aggregate *aggregates = calloc(count + 1, sizeof(*aggregates));
	struct board board = {
		.lanes = lanes,
		.on_lane = calloc(weft_lane_count(lanes) + 1, sizeof(*board.on_lane)),
		.reserved = calloc(weft_lane_count(lanes) + 1, sizeof(*board.reserved)),
		.steps_left = MIN_STEPS + STEPS_PER_FLOW * count,
	};
	struct bundles bundles;
	bool allocated = weft_bundles_init(&bundles, flows, count) && pieces && aggregates &&
			 board.on_lane && board.reserved &&
			 weft_bundles_gather(&bundles, lanes, aggregates, &count);

	if (allocated) {
		fill_board(&board, pieces, aggregates, count);
		plan(&board, pieces, count);
		for (size_t i = 0; i < count; i++)
			copy_to_members(&aggregates[i]);
	}
	weft_bundles_free(&bundles);
	free(pieces);
	free(aggregates);
	free(board.on_lane);
	free(board.reserved);
	return allocated;
}
