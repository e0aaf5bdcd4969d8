// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/sensor.h"

/* A counter is not read at the very time we say, and clipping at 100% would bias the mean. */
#define MAX_UTILIZATION_PERCENT 125

#define LEAST_QUEUE_BYTES 4096

/* Senders that heed pauses and marks keep both far below this. */
#define WORST_PUSHBACK_PERCENT 20
#define NOISE_HALF_LIFE_MS 2000
/* With the default smoothing, this puts the band at about four standard deviations. */
#define NOISE_TO_BAND 25
#define MAX_NOISE_BAND 0.2
/* That is for samples this long. Longer ones have less noise, and their steps are real. */
#define NOISY_SAMPLE_MS 100
/* The estimate of the noise is itself noisy, so the band shrinks more slowly than it grows. */
#define BAND_HALF_LIFE_MS 30000
#define BAND_GROWTH 1.5

/* The level is a mean over at most this long. */
#define LEVEL_SPAN_MS 10000
/* From here on it has half the noise of one reading, or less. */
#define HALF_NOISE_MS 2000
/* By now it is well known, and what was announced in haste is put right, once. */
#define SETTLED_MS 8000

/* Up to this much congestion is the switches' own talk, on a link that is otherwise idle. */
#define IDLE_CONGESTION 0.005

/* A surge is a change of this much beyond the noise, which lasts for this many half-lives. */
#define SURGE 0.35
#define SURGE_HALF_LIVES 0.7
/* Its start and its end go at once. Bursts that keep coming are averaged like any other load. */
#define SURGE_BURST 2
#define ANNOUNCEMENTS_PER_SURGE 8ULL
/* Of a link's speed. */
#define OVERLOAD_STEP 0.2

const struct weft_sensor_config weft_sensor_defaults = {
	.factors = {
		[WEFT_FACTOR_UTILIZATION] = { .weight_percent = 80 },
		[WEFT_FACTOR_QUEUE] = { .weight_percent = 50 },
		[WEFT_FACTOR_LATENCY] = { .weight_percent = 50 },
		[WEFT_FACTOR_PAUSE] = { .weight_percent = 50 },
		[WEFT_FACTOR_ECN] = { .weight_percent = 50 },
	},
	.half_life_ms = 250,
	.stale_ms = 3000,
	.announce_ms = 250,
	.dead_band_permille = 10,
};

/* A slow port's queue is a matter of a few packets, and a fast port's of microseconds. */
static double scale(enum weft_factor factor, const struct weft_factor_config *config, double value,
		    double speed_bytes_per_s)
{
	double low = fmax(LEAST_QUEUE_BYTES, speed_bytes_per_s * 2e-6);
	double high = fmax(32768, speed_bytes_per_s * 40e-6);

	if (config->high > config->low) {
		low = (double)config->low;
		high = (double)config->high;
	} else if (factor == WEFT_FACTOR_UTILIZATION) {
		low = 0;
		high = 100;
	} else if (factor == WEFT_FACTOR_PAUSE || factor == WEFT_FACTOR_ECN) {
		low = 0;
		high = WORST_PUSHBACK_PERCENT;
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

static double widest_band(double elapsed_ms)
{
	return MAX_NOISE_BAND * sqrt(fmin(NOISY_SAMPLE_MS / elapsed_ms, 1));
}

/* Noise is movement that turns back from one sample to the next. A change of load does not. */
static void track_noise(struct weft_sensor *sensor, double change, double elapsed_ms)
{
	double reversal = change * sensor->trend < 0 ? fmin(fabs(change), fabs(sensor->trend)) : 0;

	sensor->noise += weft_recency(elapsed_ms, NOISE_HALF_LIFE_MS) * (reversal - sensor->noise);
	sensor->trend = change;
	sensor->noise_band =
		fmax(fmin(sensor->noise * NOISE_TO_BAND, widest_band(elapsed_ms)),
		     sensor->noise_band * (1 - weft_recency(elapsed_ms, BAND_HALF_LIFE_MS)));
}

/*
 * All degrees of overload lie within the widest band, and a value that was caught on its way up
 * would hide them for good. This works upwards only, so noise soon stops causing announcements.
 */
static bool is_more_overloaded(const struct weft_sensor *sensor,
			       const struct weft_sensor_config *config)
{
	return weft_sensor_load(config, weft_congestion_of(sensor->congestion)) >
	       fmax(weft_sensor_load(config, sensor->announced), 1) + OVERLOAD_STEP;
}

static void track_level(struct weft_sensor *sensor, const struct weft_sensor_config *config,
			bool fresh, double elapsed_ms)
{
	double offset = sensor->congestion - sensor->level;
	bool jumped = fabs(offset) >= sensor->noise_band;

	/* Slow noise shows only as jumps that undo each other. */
	if (jumped && offset * sensor->last_jump < 0 && sensor->level_ms < LEVEL_SPAN_MS)
		sensor->noise_band =
			fmin(sensor->noise_band * BAND_GROWTH, widest_band(elapsed_ms));
	if (jumped)
		sensor->last_jump = offset;

	/* An idle port ends at exactly zero, and not wherever the band last caught it. */
	if (jumped || !fresh || is_more_overloaded(sensor, config) ||
	    !weft_congestion_of(sensor->congestion).permille)
		sensor->level_ms = 0;

	sensor->level_ms = fmin(sensor->level_ms, LEVEL_SPAN_MS) + elapsed_ms;
	sensor->level += elapsed_ms / sensor->level_ms * (sensor->congestion - sensor->level);
}

/* Averages the raw values into the factors, and returns the congestion that those give. */
static double blend(struct weft_sensor_means *means, const struct weft_sensor_config *config,
		    const double *raw, double speed, double recency)
{
	double headroom = 1;

	for (int i = 0; i < WEFT_FACTOR_COUNT; i++) {
		/* A queue is clipped before the average, or one spike would linger for seconds. */
		bool is_rate = i == WEFT_FACTOR_UTILIZATION;
		double value, factor;

		means->measured[i] += recency * (raw[i] - means->measured[i]);
		value = is_rate ? means->measured[i] : raw[i];
		factor = weft_clamp(scale(i, &config->factors[i], value, speed), 0, 1);
		means->factors[i] += (is_rate ? 1 : recency) * (factor - means->factors[i]);
		headroom *= 1 - weight_of(config, i) * means->factors[i];
	}
	return 1 - headroom < IDLE_CONGESTION ? 0 : 1 - headroom;
}

/* `latest` is the congestion of the last sample alone. */
static bool is_surge(struct weft_sensor *sensor, const struct weft_sensor_config *config,
		     double latest, uint64_t now_ms)
{
	struct weft_surge *surge = &sensor->surge;
	double least = SURGE + sensor->noise_band;

	if (surge->direction * (latest - surge->from) < least) {
		surge->from = sensor->congestion;
		surge->since_ms = sensor->last_ms;
		surge->direction =
			(latest - surge->from >= least) - (surge->from - latest >= least);
		return false;
	}
	if ((double)(now_ms - surge->since_ms) < SURGE_HALF_LIVES * config->half_life_ms)
		return false;
	surge->direction = 0;
	return weft_pace_take(&surge->pace, now_ms, ANNOUNCEMENTS_PER_SURGE * config->announce_ms,
			      SURGE_BURST);
}

static double marked_percent(const struct weft_sample *last, const struct weft_sample *sample)
{
	if (sample->sent_packets <= last->sent_packets ||
	    sample->marked_packets < last->marked_packets)
		return 0;
	return fmin(100 * (double)(sample->marked_packets - last->marked_packets) /
			    (double)(sample->sent_packets - last->sent_packets),
		    100);
}

static void absorb(struct weft_sensor *sensor, const struct weft_sensor_config *config,
		   const struct weft_sample *sample, uint64_t now_ms)
{
	double elapsed_ms = (double)(now_ms - sensor->last_ms);
	double speed = (double)sample->speed_bytes_per_s;
	double sent = (double)(sample->sent_bytes - sensor->last.sent_bytes);
	double paused = weft_clamp(sample->paused_percent, 0, 100);
	/* Otherwise a packet waited for the processor, and not behind others. */
	bool may_have_queued =
		sample->queue_bytes || sensor->last.queue_bytes || sent > LEAST_QUEUE_BYTES;
	double raw[WEFT_FACTOR_COUNT] = {
		/* Time that a port is paused is no more free than time that it sends. */
		fmin(sent / (speed * elapsed_ms / 1000) * 100 + paused, MAX_UTILIZATION_PERCENT),
		(double)sample->queue_bytes,
		may_have_queued ? (double)sample->latency_ns : 0,
		paused,
		marked_percent(&sensor->last, sample),
	};
	double congestion = blend(&(struct weft_sensor_means){ 0 }, config, raw, speed, 1);
	bool fresh = is_fresh(sensor, config, now_ms);
	bool surged = fresh && is_surge(sensor, config, congestion, now_ms);

	congestion = blend(&sensor->means, config, raw, speed,
			   fresh && !surged ? weft_recency(elapsed_ms, config->half_life_ms) : 1);
	track_noise(sensor, fresh ? congestion - sensor->congestion : 0, elapsed_ms);
	sensor->congestion = congestion;
	track_level(sensor, config, fresh && !surged, elapsed_ms);
	if (surged)
		sensor->announce_at_ms = now_ms;
	sensor->good_ms = now_ms;
	sensor->valid = true;
}

static bool is_frozen(const struct weft_sample *last, const struct weft_sample *sample)
{
	return sample->queue_bytes && sample->paused_percent == 0 &&
	       sample->queue_bytes == last->queue_bytes && sample->sent_bytes == last->sent_bytes &&
	       sample->latency_ns == last->latency_ns;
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

/* How far noise alone could take the level from what was announced. */
static double level_band(const struct weft_sensor *sensor, const struct weft_sensor_config *config)
{
	if (is_more_overloaded(sensor, config))
		return 0;
	/* Coming down from the peak of an overload would only make the next peak news. */
	if (weft_sensor_load(config, weft_congestion_of(sensor->level)) > 1)
		return sensor->noise_band;
	if (sensor->hasty && sensor->level_ms >= SETTLED_MS)
		return 0;
	return sensor->level_ms < HALF_NOISE_MS ? sensor->noise_band : sensor->noise_band / 2;
}

bool weft_sensor_announce(struct weft_sensor *sensor, const struct weft_sensor_config *config,
			  struct weft_random *random, uint64_t now_ms)
{
	struct weft_congestion now = is_fresh(sensor, config, now_ms)
					     ? weft_congestion_of(sensor->level)
					     : (struct weft_congestion){ 0 };
	double band = fmax(config->dead_band_permille, level_band(sensor, config) * 1000);
	double change = fabs((double)now.permille - sensor->announced.permille);

	/* The second test fails if the clock stepped back. */
	if (now_ms < sensor->announce_at_ms &&
	    sensor->announce_at_ms - now_ms <= config->announce_ms)
		return false;

	sensor->hasty &= sensor->level_ms < SETTLED_MS;
	if (now.present == sensor->announced.present && change <= band &&
	    (now.permille || !sensor->announced.permille))
		return false;

	sensor->announced = now;
	sensor->hasty = sensor->level_ms < SETTLED_MS;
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
