// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Damping of a link that keeps going down, in the manner of RFC 2439. Each flap adds 1 to a penalty
 * that decays. Five flaps 5 s apart hold the link out, as do four at once.
 */
#ifndef WEFT_CORE_FLAPS_H
#define WEFT_CORE_FLAPS_H

#include "core/congestion.h"

#define WEFT_FLAP_HALF_LIFE_MS 15000
#define WEFT_FLAP_SUPPRESS 3.2
#define WEFT_FLAP_REUSE 1.0
/* So a link is held for at most a minute after its last flap. */
#define WEFT_FLAP_MAX_PENALTY 16.0

/* Among lossy links, one that flaps counts as losing this much. */
#define WEFT_FLAP_LOSS_PPM 10000U

/* Zeroed before first use. */
struct weft_flaps {
	unsigned int count; /* since the link was last steady */
	uint64_t held_until_ms;

	/* Private */
	double penalty;
	uint64_t last_ms;
};

static inline bool weft_flaps_hold(const struct weft_flaps *flaps, uint64_t now_ms)
{
	return now_ms < flaps->held_until_ms;
}

static inline void weft_flaps_note(struct weft_flaps *flaps, uint64_t now_ms)
{
	double left = flaps->penalty *
		      (1 - weft_recency((double)(now_ms - flaps->last_ms), WEFT_FLAP_HALF_LIFE_MS));

	flaps->count = left < WEFT_FLAP_REUSE / 2 ? 1 : flaps->count + 1;
	flaps->penalty = fmin(left + 1, WEFT_FLAP_MAX_PENALTY);
	flaps->last_ms = now_ms;
	if (flaps->penalty >= WEFT_FLAP_SUPPRESS || weft_flaps_hold(flaps, now_ms))
		flaps->held_until_ms = now_ms + (uint64_t)(log2(flaps->penalty / WEFT_FLAP_REUSE) *
							   WEFT_FLAP_HALF_LIFE_MS);
}

#endif
