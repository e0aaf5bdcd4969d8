// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A counter that a chip refreshes only once in a period. Read more often, it would show bursts with
 * silence between. This one runs on smoothly, at the rate of the last step.
 */
#ifndef WEFT_POLLED_H
#define WEFT_POLLED_H

#include <stdint.h>

/* Zeroed before first use. */
struct weft_polled {
	uint64_t value, stepped_ns, read_ns;
	double rate_per_ns, smooth;
};

uint64_t weft_polled_read(struct weft_polled *counter, uint64_t value, uint64_t period_ns,
			  uint64_t now_ns);

/* The next value is only a new starting point. */
static inline void weft_polled_restart(struct weft_polled *counter)
{
	counter->read_ns = 0;
}

#endif
