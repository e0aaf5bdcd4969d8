// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The rate of a flow or a port, from packet samples, from a byte counter, or from both.
 *
 * A counter is exact, but a switch may refresh it only once a second. Samples are prompt, but few.
 * So the counter stands unless the samples clearly contradict it.
 */
#ifndef WEFT_METER_H
#define WEFT_METER_H

#include <stdbool.h>
#include <stdint.h>

/* A rate from under four samples says little. */
#define WEFT_METER_MAX_ERROR 0.5

/* Zeroed before first use. */
struct weft_meter {
	uint32_t
		counter_half_life_ms; /* may be set, to smooth a counter for longer than a flow's */

	double bytes_per_s;
	double error;	  /* its standard deviation, as a part of it */
	uint64_t lag_ms;  /* about how long a change takes to show */
	uint64_t used_ms; /* when the flow was last seen to send */
	uint64_t updated_ms;
	/* Over some ten seconds, for a flow whose bursts have too few samples each. */
	double lasting_bytes, lasting_samples, lasting_span_ms;

	/* Private */
	double new_bytes, new_samples, sampled_bytes, samples, span_ms;
	bool has_counter, has_count;
	uint64_t counter, last_counter, counted_ms;
	double counted_bytes_per_s;
};

/* Whether its samples show it to average at least that over many bursts. */
bool weft_meter_lasts_above(const struct weft_meter *meter, double bytes_per_s);

/* A sampled packet that stands for this many bytes. */
void weft_meter_sample(struct weft_meter *meter, uint64_t bytes);

/* The flow's counter. If it goes down, or is not given before an update, it starts afresh. */
void weft_meter_count(struct weft_meter *meter, uint64_t counter);

/* Call about every 100 ms. counter_period_ms is 0 for a counter that is read afresh. */
void weft_meter_update(struct weft_meter *meter, uint32_t counter_period_ms, uint64_t now_ms);

#endif
