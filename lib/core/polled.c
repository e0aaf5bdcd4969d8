// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdbool.h>

#include "core/polled.h"

/* A counter that has stood still this long belongs to an idle port. */
#define IDLE_PERIODS 2

uint64_t weft_polled_read(struct weft_polled *counter, uint64_t value, uint64_t period_ns,
			  uint64_t now_ns)
{
	uint64_t elapsed_ns = now_ns - counter->read_ns, still_ns = now_ns - counter->stepped_ns;
	bool is_idle = value == counter->value && still_ns > IDLE_PERIODS * period_ns;

	if (!counter->read_ns || value < counter->value || is_idle) {
		counter->rate_per_ns = 0;
	} else if (value != counter->value) {
		if (still_ns > IDLE_PERIODS * period_ns + elapsed_ns)
			still_ns = elapsed_ns > period_ns ? elapsed_ns : period_ns;
		counter->rate_per_ns = (double)(value - counter->value) / (double)still_ns;
	}
	if (value != counter->value)
		counter->stepped_ns = counter->read_ns ? now_ns : 0;
	counter->value = value;
	counter->smooth += counter->rate_per_ns * (double)elapsed_ns;
	counter->read_ns = now_ns;
	return (uint64_t)counter->smooth;
}
