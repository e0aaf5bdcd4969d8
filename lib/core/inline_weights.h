// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Weights for a switch that takes them inside each route, as SONiC does. A chip may spend an entry
 * on each unit of weight, so their sum is kept small. New weights are a new group, which may rehash
 * every flow, so a correction for load is written only for a clear gain, and seldom.
 */
#ifndef WEFT_INLINE_WEIGHTS_H
#define WEFT_INLINE_WEIGHTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* They travel in 8 bits, as one more than they are. */
#define WEFT_INLINE_MAX_WEIGHT 254
#define WEFT_INLINE_INTERVAL_MS 10000
/* By this factor a correction must lower the oversubscription. */
#define WEFT_INLINE_DEAD_BAND 1.05

/*
 * The exact ratio if it fits in that sum, or else the smallest that is nearly as good as any. A sum
 * of 0 is chosen by the number of members. Zero stays zero, and nothing else becomes zero.
 */
void weft_inline_fit(const uint64_t *wanted, size_t count, uint32_t max_sum, uint64_t *fitted);

bool weft_inline_is_worth_writing(const uint64_t *wanted, const uint64_t *fitted,
				  const uint64_t *written, size_t count);

#endif
