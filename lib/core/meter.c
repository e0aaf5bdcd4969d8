// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/congestion.h"
#include "core/meter.h"

/* Long enough to span the gaps between a collective's bursts. */
#define HALF_LIFE_MS 150
/* A flow with few samples is averaged for longer, until it has about this many. */
#define WANTED_SAMPLES 30
#define MAX_HALF_LIFE_MS 1000
#define LASTING_HALF_LIFE_MS 10000
/* Samples overrule the counter when they are off by this many standard deviations. */
#define CONTRADICTION 3
/* A flow's first samples may have come at any time in the round before it was noticed. */
#define FIRST_SPAN_MS 100

void weft_meter_sample(struct weft_meter *meter, uint64_t bytes)
{
	meter->new_bytes += (double)bytes;
	meter->new_samples++;
}

void weft_meter_count(struct weft_meter *meter, uint64_t counter)
{
	meter->counter = counter;
	meter->has_counter = true;
}

bool weft_meter_lasts_above(const struct weft_meter *meter, double bytes_per_s)
{
	return meter->lasting_samples * WEFT_METER_MAX_ERROR * WEFT_METER_MAX_ERROR >= 1 &&
	       meter->lasting_bytes * 1000 >= bytes_per_s * meter->lasting_span_ms;
}

static void average_samples(struct weft_meter *meter, double elapsed_ms, uint64_t now_ms)
{
	double half_life_ms = weft_clamp(M_LN2 * WANTED_SAMPLES * meter->span_ms / meter->samples,
					 HALF_LIFE_MS, MAX_HALF_LIFE_MS);
	double kept = 1 - weft_recency(elapsed_ms, half_life_ms);
	double lasting = 1 - weft_recency(elapsed_ms, LASTING_HALF_LIFE_MS);

	meter->lasting_bytes = meter->lasting_bytes * lasting + meter->new_bytes;
	meter->lasting_samples = meter->lasting_samples * lasting + meter->new_samples;
	meter->lasting_span_ms = meter->lasting_span_ms * lasting + elapsed_ms;
	meter->sampled_bytes = meter->sampled_bytes * kept + meter->new_bytes;
	meter->samples = meter->samples * kept + meter->new_samples;
	meter->span_ms = meter->span_ms * kept + elapsed_ms;
	if (meter->new_samples > 0)
		meter->used_ms = now_ms;
	meter->new_bytes = meter->new_samples = 0;
	meter->lag_ms = (uint64_t)(2 * half_life_ms);
}

static void read_counter(struct weft_meter *meter, uint32_t period_ms, uint64_t now_ms)
{
	double elapsed_ms = (double)(now_ms - meter->counted_ms), rate;
	bool advanced = meter->counter != meter->last_counter;

	if (!meter->has_counter || !meter->counted_ms || meter->counter < meter->last_counter ||
	    now_ms <= meter->counted_ms) {
		meter->has_count = false;
		meter->last_counter = meter->counter;
		/* A slow counter's first step covers an unknown part of a period. */
		meter->counted_ms =
			meter->has_counter && (meter->counter || !period_ms) ? now_ms : 0;
		return;
	}
	if (period_ms && !advanced && elapsed_ms < 1.5 * period_ms)
		return;
	if (period_ms)
		elapsed_ms =
			advanced ? fmax(round(elapsed_ms / period_ms), 1) * period_ms : period_ms;

	rate = (double)(meter->counter - meter->last_counter) * 1000 / elapsed_ms;
	meter->counted_bytes_per_s +=
		(rate - meter->counted_bytes_per_s) *
		(meter->has_count
			 ? weft_recency(elapsed_ms, meter->counter_half_life_ms ?: HALF_LIFE_MS)
			 : 1);
	meter->has_count = true;
	meter->last_counter = meter->counter;
	meter->counted_ms = advanced || !period_ms ? now_ms : meter->counted_ms + period_ms;
	if (advanced)
		meter->used_ms = now_ms;
}

static bool is_contradicted(const struct weft_meter *meter)
{
	double expected;

	if (meter->samples < 1)
		return false;
	expected = meter->counted_bytes_per_s * meter->span_ms / 1000 * meter->samples /
		   meter->sampled_bytes;
	/* A fading sum varies half as much as a plain count. */
	return fabs(meter->samples - expected) > CONTRADICTION * sqrt(fmax(expected, 1) / 2);
}

void weft_meter_update(struct weft_meter *meter, uint32_t counter_period_ms, uint64_t now_ms)
{
	bool started = meter->updated_ms && now_ms > meter->updated_ms;

	average_samples(meter, started ? (double)(now_ms - meter->updated_ms) : FIRST_SPAN_MS,
			now_ms);
	read_counter(meter, counter_period_ms, now_ms);
	meter->updated_ms = now_ms;
	meter->has_counter = false;

	if (!meter->has_count || (counter_period_ms && is_contradicted(meter))) {
		meter->bytes_per_s = meter->sampled_bytes * 1000 / meter->span_ms;
		meter->error = 1 / sqrt(fmax(meter->samples, 1));
	} else {
		meter->bytes_per_s = meter->counted_bytes_per_s;
		meter->error = 0;
	}
	if (meter->has_count && !counter_period_ms)
		meter->lag_ms = 2ULL * HALF_LIFE_MS;
}
