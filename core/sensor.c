// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/sensor.h"

/* A counter is not read at the very time we say, and clipping at 100% would bias the mean. */
#define MAX_UTILIZATION_PERCENT 125

#define NOISE_HALF_LIFE_MS 2000
/* With the default smoothing, this puts the band at about four standard deviations. */
#define NOISE_TO_BAND 25
#define MAX_NOISE_BAND 0.2
/* Of a link's speed. */
#define OVERLOAD_STEP 0.2

const struct weft_sensor_config weft_sensor_defaults = {
	.factors = {
		[WEFT_FACTOR_UTILIZATION] = { .weight_percent = 80 },
		[WEFT_FACTOR_QUEUE] = { .weight_percent = 50 },
		[WEFT_FACTOR_LATENCY] = { .weight_percent = 50 },
	},
	.half_life_ms = 250,
	.stale_ms = 3000,
	.announce_ms = 1000,
	.dead_band_permille = 10,
};

/* A slow port's queue is a matter of a few packets, and a fast port's of microseconds. */
static double scale(enum weft_factor factor, const struct weft_factor_config *config, double value,
		    double speed_bytes_per_s)
{
	double low = fmax(4096, speed_bytes_per_s * 2e-6);
	double high = fmax(32768, speed_bytes_per_s * 40e-6);

	if (config->high > config->low) {
		low = (double)config->low;
		high = (double)config->high;
	} else if (factor == WEFT_FACTOR_UTILIZATION) {
		low = 0;
		high = 100;
	} else if (factor == WEFT_FACTOR_LATENCY) {
		/* The time to send those queues, and an allowance for the pipeline itself. */
		low = low / speed_bytes_per_s * 1e9 + 20e3;
		high = high / speed_bytes_per_s * 1e9 + 200e3;
	}
	return (value - low) / (high - low);
}

static double weight_of(const struct weft_sensor_config *config, enum weft_factor factor)
{
	return weft_clamp(config->factors[factor].weight_percent / 100.0, 0, 1);
}

static bool is_fresh(const struct weft_sensor *sensor, const struct weft_sensor_config *config,
		     uint64_t now_ms)
{
	return sensor->valid && now_ms - sensor->good_ms <= config->stale_ms;
}

/* Noise is movement that turns back from one sample to the next. A change of load does not. */
static void track_noise(struct weft_sensor *sensor, double change, double elapsed_ms)
{
	double reversal = change * sensor->trend < 0 ? fmin(fabs(change), fabs(sensor->trend)) : 0;

	sensor->noise += weft_recency(elapsed_ms, NOISE_HALF_LIFE_MS) * (reversal - sensor->noise);
	sensor->trend = change;
}

static void absorb(struct weft_sensor *sensor, const struct weft_sensor_config *config,
		   const struct weft_sample *sample, uint64_t now_ms)
{
	double elapsed_ms = (double)(now_ms - sensor->last_ms);
	double speed = (double)sample->speed_bytes_per_s;
	double sent = (double)(sample->sent_bytes - sensor->last.sent_bytes);
	double raw[WEFT_FACTOR_COUNT] = {
		fmin(sent / (speed * elapsed_ms / 1000) * 100, MAX_UTILIZATION_PERCENT),
		(double)sample->queue_bytes,
		(double)sample->latency_ns,
	};
	bool fresh = is_fresh(sensor, config, now_ms);
	double recency = fresh ? weft_recency(elapsed_ms, config->half_life_ms) : 1;
	double headroom = 1;

	for (int i = 0; i < WEFT_FACTOR_COUNT; i++)
		sensor->measured[i] += recency * (raw[i] - sensor->measured[i]);

	for (int i = 0; i < WEFT_FACTOR_COUNT; i++) {
		/* A queue is clipped before the average, or one spike would linger for seconds. */
		bool is_rate = i == WEFT_FACTOR_UTILIZATION;
		double value = is_rate ? sensor->measured[i] : raw[i];
		double factor = weft_clamp(scale(i, &config->factors[i], value, speed), 0, 1);

		sensor->factors[i] += (is_rate ? 1 : recency) * (factor - sensor->factors[i]);
		headroom *= 1 - weight_of(config, i) * sensor->factors[i];
	}

	track_noise(sensor, fresh ? 1 - headroom - sensor->congestion : 0, elapsed_ms);
	sensor->congestion = 1 - headroom;
	sensor->good_ms = now_ms;
	sensor->valid = true;
}

static bool is_frozen(const struct weft_sample *last, const struct weft_sample *sample)
{
	return sample->queue_bytes && sample->queue_bytes == last->queue_bytes &&
	       sample->sent_bytes == last->sent_bytes && sample->latency_ns == last->latency_ns;
}

void weft_sensor_sample(struct weft_sensor *sensor, const struct weft_sensor_config *config,
			const struct weft_sample *sample, uint64_t now_ms)
{
	if (sensor->started && now_ms == sensor->last_ms)
		return;

	if (sensor->started && now_ms - sensor->last_ms <= config->stale_ms &&
	    sample->speed_bytes_per_s && sample->sent_bytes >= sensor->last.sent_bytes &&
	    !is_frozen(&sensor->last, sample))
		absorb(sensor, config, sample, now_ms);

	sensor->started = true;
	sensor->last = *sample;
	sensor->last_ms = now_ms;
}

struct weft_congestion weft_sensor_read(const struct weft_sensor *sensor,
					const struct weft_sensor_config *config, uint64_t now_ms)
{
	if (!is_fresh(sensor, config, now_ms))
		return (struct weft_congestion){ 0 };
	return weft_congestion_of(sensor->congestion);
}

/*
 * All degrees of overload lie within the widest band, and a value that was caught on its way up
 * would hide them for good. This works upwards only, so noise soon stops causing announcements.
 */
static bool is_more_overloaded(const struct weft_sensor_config *config, struct weft_congestion now,
			       struct weft_congestion announced)
{
	return weft_sensor_load(config, now) >
	       fmax(weft_sensor_load(config, announced), 1) + OVERLOAD_STEP;
}

bool weft_sensor_announce(struct weft_sensor *sensor, const struct weft_sensor_config *config,
			  struct weft_random *random, uint64_t now_ms)
{
	struct weft_congestion now = weft_sensor_read(sensor, config, now_ms);
	double noise_band = fmin(sensor->noise * NOISE_TO_BAND, MAX_NOISE_BAND) * 1000;
	double band = fmax(config->dead_band_permille, noise_band);
	double change = fabs((double)now.permille - sensor->announced.permille);

	if (is_more_overloaded(config, now, sensor->announced))
		band = config->dead_band_permille;

	/* The second test fails if the clock stepped back. */
	if (now_ms < sensor->announce_at_ms &&
	    sensor->announce_at_ms - now_ms <= config->announce_ms)
		return false;

	/* An idle port ends at exactly zero, and not wherever the band last caught it. */
	if (now.present == sensor->announced.present && change <= band &&
	    (now.permille || !sensor->announced.permille))
		return false;

	sensor->announced = now;
	sensor->announce_at_ms = now_ms + config->announce_ms -
				 weft_random_below(random, config->announce_ms / 4 + 1);
	return true;
}

double weft_sensor_load(const struct weft_sensor_config *config, struct weft_congestion congestion)
{
	double value = weft_congestion_fraction(congestion);
	double full = weight_of(config, WEFT_FACTOR_UTILIZATION);
	double worst = 1 - (1 - full) * (1 - weight_of(config, WEFT_FACTOR_QUEUE)) *
				   (1 - weight_of(config, WEFT_FACTOR_LATENCY));

	if (value <= full)
		return value > 0 ? value / full : 0;
	return 1 + (value < worst ? (value - full) / (worst - full) : 1);
}
