// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <string.h>

#include "core/congestion.h"
#include "core/inline_weights.h"
#include "core/table.h"

/* A Tomahawk 3 takes any size to the first. NVIDIA's SAI scales every group to the second. */
#define SMALL_SUM 128
#define LARGE_SUM 512
#define SUM_PER_MEMBER 8
/* Weights come from 24-bit floats, so a smaller error than this is no error. */
#define EXACT (1 + 1e-6)
#define NEARLY 1.01

/* Stops at the first table that is good enough, and returns the best that it has seen. */
static double walk_until(struct weft_table_walk *walk, const uint64_t *wanted, size_t count,
			 uint32_t max_sum, double enough)
{
	double best = INFINITY;

	for (weft_table_walk_start(walk, wanted, count);; weft_table_walk_step(walk)) {
		for (size_t i = 0; i < count; i++)
			if (walk->counts[i] > WEFT_INLINE_MAX_WEIGHT)
				return best;
		best = fmin(best, weft_table_walk_oversubscription(walk));
		if (best <= enough || walk->size >= max_sum)
			return best;
	}
}

void weft_inline_fit(const uint64_t *wanted, size_t count, uint32_t max_sum, uint64_t *fitted)
{
	struct weft_table_walk walk;
	size_t weighted = 0;
	double best;

	memset(fitted, 0, count * sizeof(*fitted));
	for (size_t i = 0; i < count; i++)
		weighted += wanted[i] != 0;
	if (!weighted)
		return;
	if (!max_sum)
		max_sum = weft_clamp(SUM_PER_MEMBER * (double)weighted, SMALL_SUM, LARGE_SUM);
	best = walk_until(&walk, wanted, count, max_sum, EXACT);
	if (best > EXACT)
		walk_until(&walk, wanted, count, max_sum, best * NEARLY);
	memcpy(fitted, walk.counts, count * sizeof(*fitted));
}

bool weft_inline_is_worth_writing(const uint64_t *wanted, const uint64_t *fitted,
				  const uint64_t *written, size_t count)
{
	double after = weft_oversubscription(fitted, wanted, count);
	uint64_t fitted_sum = 0, written_sum = 0;

	for (size_t i = 0; i < count; i++) {
		fitted_sum += fitted[i];
		written_sum += written[i];
	}
	/* Without this, the last of a correction would stay for good once its cause has gone. */
	if (after <= EXACT && fitted_sum < written_sum)
		return true;
	return weft_oversubscription(written, wanted, count) > after * WEFT_INLINE_DEAD_BAND;
}
