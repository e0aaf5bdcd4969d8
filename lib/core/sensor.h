// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Sensing: from a port's raw counters to its congestion, and when to tell others of it.
 *
 * Each measure becomes a factor f that runs from 0 at its low threshold to 1 at its high one. Each
 * takes away its weight's part of what the others have left:
 *
 *	1 - congestion = (1 - w1 * f1) * (1 - w2 * f2) * ...
 *
 * So any one moves the result alone, and a back end that lacks one needs no other weights.
 * Utilisation weighs less than 100% because it saturates: a link with one line-rate flow and a
 * link with two differ only in their queues.
 */
#ifndef WEFT_SENSOR_H
#define WEFT_SENSOR_H

#include "core/congestion.h"
#include "core/pace.h"
#include "core/random.h"

enum weft_factor {
	WEFT_FACTOR_UTILIZATION, /* percent of the port's speed */
	WEFT_FACTOR_QUEUE,	 /* bytes */
	WEFT_FACTOR_LATENCY,	 /* nanoseconds */
	WEFT_FACTOR_PAUSE,	 /* percent of the time that the neighbour has paused the port */
	WEFT_FACTOR_ECN,	 /* percent of its packets that the port has marked */
	WEFT_FACTOR_COUNT,
};

struct weft_factor_config {
	uint32_t weight_percent;
	/* Unless high is above low, both follow from the port's speed. */
	uint64_t low, high;
};

struct weft_sensor_config {
	struct weft_factor_config factors[WEFT_FACTOR_COUNT];
	uint32_t half_life_ms; /* 0 for no smoothing */
	uint32_t stale_ms;
	uint32_t announce_ms;
	uint32_t dead_band_permille;
};

extern const struct weft_sensor_config weft_sensor_defaults;

struct weft_sample {
	uint64_t speed_bytes_per_s; /* 0 if unknown, which leaves the sensor without a value */
	uint64_t sent_bytes;	    /* a counter of what left the queue */
	uint64_t queue_bytes;
	uint64_t latency_ns; /* typical since the last sample; 0 if none was measured */
	double paused_percent;
	uint64_t sent_packets, marked_packets; /* counters */
};

/* Recency-weighted. */
struct weft_sensor_means {
	double measured[WEFT_FACTOR_COUNT]; /* in each factor's own unit, to show to an operator */
	double factors[WEFT_FACTOR_COUNT];
};

/* A large change that may yet turn out to last. */
struct weft_surge {
	int direction; /* 0 if there is none */
	double from;
	uint64_t since_ms;
	struct weft_pace pace;
};

/* Zeroed before first use. */
struct weft_sensor {
	struct weft_sensor_means means;
	struct weft_congestion announced;

	/* Private */
	struct weft_sample last;
	uint64_t last_ms, good_ms, announce_at_ms;
	bool started, valid;
	struct weft_surge surge;
	double congestion, trend, noise, noise_band, last_jump;
	double level, level_ms; /* the mean since the load last changed by more than its noise */
	bool hasty;		/* what was announced came from a short mean */
};

/*
 * Samples may come at any pace, but no faster than the counters are refreshed. One that cannot be
 * compared with the last (the counter wrapped or was reset, the clock stepped) is only a new
 * starting point. Nor does one count in which a queue stands and nothing at all has changed.
 */
void weft_sensor_sample(struct weft_sensor *sensor, const struct weft_sensor_config *config,
			const struct weft_sample *sample, uint64_t now_ms);

/* The value now. Absent if no sample has counted for stale_ms. */
struct weft_congestion weft_sensor_read(const struct weft_sensor *sensor,
					const struct weft_sensor_config *config, uint64_t now_ms);

/*
 * Call at every sampling time, with or without a sample. True if sensor->announced has changed
 * and must be sent, which happens at most once in announce_ms, less up to a quarter of jitter.
 * Only a surge, which is a large change that lasts, waits neither for that nor for the average.
 *
 * A change within the dead band is not announced. A port whose samples are noisy announces their
 * mean since the last clear change, and has a wider band, so that steady bursty traffic causes no
 * UPDATEs either. A growing overload is always announced.
 */
bool weft_sensor_announce(struct weft_sensor *sensor, const struct weft_sensor_config *config,
			  struct weft_random *random, uint64_t now_ms);

/*
 * The other way: the load, as a multiple of a link's speed, that a congestion stands for. Above 1
 * it is a guess from the queue and the delay, which reaches 2 when both are at their worst.
 */
double weft_sensor_load(const struct weft_sensor_config *config, struct weft_congestion congestion);

#endif
