// SPDX-License-Identifier: GPL-2.0-or-later
/* Disjoint sets of numbers. parents[n] is the parent of n, and a root is its own. */
#ifndef WEFT_UNION_FIND_H
#define WEFT_UNION_FIND_H

#include <stdint.h>

/* Puts each in a set of its own, and returns parents. */
static inline uint32_t *weft_union_init(uint32_t *parents, uint32_t count)
{
	for (uint32_t n = 0; n < count; n++)
		parents[n] = n;
	return parents;
}

/* The lowest of its set. */
static inline uint32_t weft_union_find(uint32_t *parents, uint32_t n)
{
	while (parents[n] != n)
		n = parents[n] = parents[parents[n]];
	return n;
}

static inline void weft_union_join(uint32_t *parents, uint32_t a, uint32_t b)
{
	uint32_t first = weft_union_find(parents, a), second = weft_union_find(parents, b);

	parents[first > second ? first : second] = first > second ? second : first;
}

#endif
