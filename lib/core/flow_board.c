// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/flow_board.h"

#define MAX_CHAIN 2048
/* The shortest chain is sought among this many planes with room at each end. */
#define MAX_CHOICES 4

/* The flows that swap between two planes, in order. */
struct chain {
	uint32_t planes[2];
	size_t length;
	struct piece *pieces[MAX_CHAIN];
};

/* A chain starts with a flow going to `plane`, which is full at `end`. `other` has room there. */
struct start {
	uint32_t plane, other;
	enum weft_direction end;
};

static struct piece_list *list_of(const struct board *board, const struct weft_lane *lane)
{
	return &board->on_lane[lane - board->lanes->all];
}

void weft_board_put(struct board *board, struct piece *piece, uint32_t plane)
{
	for (int end = WEFT_UP; end <= WEFT_DOWN; end++) {
		struct weft_lane *lane = piece_lane(board, piece, end, plane);

		lane->load += piece->flow->demand;
		LIST_INSERT_HEAD(list_of(board, lane), piece, on_lane[end]);
	}
	piece->flow->planned = plane;
	piece->lifted = false;
}

void weft_board_lift(struct board *board, struct piece *piece)
{
	for (int end = WEFT_UP; end <= WEFT_DOWN; end++) {
		piece_lane(board, piece, end, piece->flow->planned)->load -= piece->flow->demand;
		LIST_REMOVE(piece, on_lane[end]);
	}
	piece->lifted = true;
}

static uint32_t other_plane(const struct chain *chain, const struct piece *piece)
{
	return chain->planes[piece->flow->planned == chain->planes[0]];
}

static void swap(struct board *board, const struct chain *chain, struct piece *piece)
{
	weft_board_lift(board, piece);
	weft_board_put(board, piece, other_plane(chain, piece));
}

/* The smallest flow whose leaving would make room for the newcomer, and that fits where it goes. */
static struct piece *find_obstacle(struct board *board, const struct chain *chain,
				   const struct piece *newcomer, enum weft_direction end)
{
	uint32_t plane = newcomer->flow->planned, other = other_plane(chain, newcomer);
	struct piece *piece = LIST_FIRST(list_of(board, piece_lane(board, newcomer, end, plane)));
	double needed = -piece_room(board, newcomer, end, plane);
	struct piece *best = NULL;

	for (; piece && board->steps_left;
	     piece = LIST_NEXT(piece, on_lane[end]), board->steps_left--) {
		double demand = piece->flow->demand;

		if (!piece->in_chain && demand >= needed && piece_may_use(board, piece, other) &&
		    demand <= piece_room(board, piece, end, other) &&
		    (!best || demand < best->flow->demand))
			best = piece;
	}
	return best;
}

/* Swaps flows until all fit. False if it gets stuck, or if that takes more than `limit` flows. */
static bool follow_chain(struct board *board, struct chain *chain, struct piece *piece,
			 struct start start, size_t limit)
{
	enum weft_direction end = start.end;

	chain->planes[0] = start.plane;
	chain->planes[1] = start.other;
	chain->length = 0;
	weft_board_put(board, piece, start.plane);
	for (;; end = !end) {
		piece->in_chain = true;
		chain->pieces[chain->length++] = piece;
		if (piece_room(board, piece, end, piece->flow->planned) >= 0)
			return true;
		piece = chain->length < limit ? find_obstacle(board, chain, piece, end) : NULL;
		if (!piece)
			return false;
		swap(board, chain, piece);
	}
}

static void undo_chain(struct board *board, struct chain *chain)
{
	while (chain->length--) {
		struct piece *piece = chain->pieces[chain->length];

		piece->in_chain = false;
		if (chain->length)
			swap(board, chain, piece);
		else
			weft_board_lift(board, piece);
	}
}

static size_t planes_with_room(const struct board *board, const struct piece *piece,
			       enum weft_direction end, uint32_t planes[MAX_CHOICES])
{
	size_t count = 0;

	for (uint32_t plane = 0; plane < board->lanes->planes && count < MAX_CHOICES; plane++)
		if (piece_may_use(board, piece, plane) &&
		    piece_room(board, piece, end, plane) >= piece->flow->demand)
			planes[count++] = plane;
	return count;
}

bool weft_board_put_by_swaps(struct board *board, struct piece *piece)
{
	uint32_t ups[MAX_CHOICES], downs[MAX_CHOICES];
	size_t up_count = planes_with_room(board, piece, WEFT_UP, ups);
	size_t down_count = planes_with_room(board, piece, WEFT_DOWN, downs);
	size_t limit = MAX_CHAIN;
	struct start best = { 0 };
	struct chain chain;

	for (size_t i = 0; i < 2 * up_count * down_count && limit > 1; i++) {
		uint32_t up = ups[i / 2 % up_count], down = downs[i / 2 / up_count];
		struct start start = i % 2 ? (struct start){ down, up, WEFT_UP }
					   : (struct start){ up, down, WEFT_DOWN };

		if (follow_chain(board, &chain, piece, start, limit)) {
			best = start;
			limit = chain.length - 1;
		}
		undo_chain(board, &chain);
	}
	if (limit == MAX_CHAIN)
		return false;

	/* Ties may now break another way, as the lanes' lists are in another order. */
	if (!follow_chain(board, &chain, piece, best, MAX_CHAIN)) {
		undo_chain(board, &chain);
		return false;
	}
	for (size_t i = 0; i < chain.length; i++)
		chain.pieces[i]->in_chain = false;
	return true;
}
