// SPDX-License-Identifier: GPL-2.0-or-later
/* A token bucket: a burst goes at once, and after that one for each interval. */
#ifndef WEFT_PACE_H
#define WEFT_PACE_H

#include <stdbool.h>
#include <stdint.h>

/* Zeroed before first use. */
struct weft_pace {
	uint64_t full_at_ms;
};

/* Takes a token, if there is one. */
static inline bool weft_pace_take(struct weft_pace *pace, uint64_t now_ms, uint64_t interval_ms,
				  uint32_t burst)
{
	uint64_t full_at_ms = (pace->full_at_ms > now_ms ? pace->full_at_ms : now_ms) + interval_ms;

	if (full_at_ms - now_ms > interval_ms * burst)
		return false;
	pace->full_at_ms = full_at_ms;
	return true;
}

/*
 * Each write of a path set costs zebra, the kernel and the shim. So after a burst, all sets
 * together get about 100 writes a second for changes of load, and none waits for as long as a
 * second.
 */
static inline uint32_t weft_set_interval_ms(uint64_t path_sets)
{
	return path_sets < 75 ? (uint32_t)path_sets * 10 : 750;
}

#endif
