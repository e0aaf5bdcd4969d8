// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Two large flows that hash to one bucket would move together for ever. So a group has a few
 * slots beyond its buckets, each for the one flow with a given hash. In every other way such a
 * slot is a bucket: it has a next hop and counters, and moves in a gap of its traffic.
 *
 * Inline, because the eBPF program runs this.
 */
#ifndef WEFT_SPLIT_H
#define WEFT_SPLIT_H

#include "core/flow.h"

#define WEFT_SPLITS 8

struct weft_splits {
	uint32_t hashes[WEFT_SPLITS]; /* 0 if not in use */
};

/* The slot of a flow in a group of `size` buckets: from 0 to size + WEFT_SPLITS - 1. */
WEFT_INLINE uint32_t weft_flow_slot(const struct weft_splits *splits, uint32_t size, uint32_t hash)
{
	for (uint32_t i = 0; hash && i < WEFT_SPLITS; i++)
		if (splits->hashes[i] == hash)
			return size + i;
	return hash % size;
}

#endif
