// SPDX-License-Identifier: GPL-2.0-or-later
/* Decides which buckets of a group move, where to, and how soon. */
#ifndef WEFT_SHIM_MOVES_H
#define WEFT_SHIM_MOVES_H

#include "asic-shim/backend.h"

struct moves_goal {
	size_t members;
	const uint64_t *weights;
	/* Whether a member may keep a bucket until there is a gap to move it in. */
	const bool *usable;
	uint64_t move_gap_ns;
	uint64_t move_force_ns;
};

/* Turns buckets as they were read into buckets to write. */
void moves_plan(struct backend_bucket *buckets, size_t size, const struct moves_goal *goal,
		uint64_t now_ns);

#endif
