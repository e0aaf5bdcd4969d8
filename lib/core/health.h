// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One end's part in watching a link. It judges what comes to it, by the neighbour's counters and by
 * its own count of damaged packets, and takes the neighbour's word for the other direction.
 */
#ifndef WEFT_CORE_HEALTH_H
#define WEFT_CORE_HEALTH_H

#include "core/channel.h"

/* A port's counters, taken at the wire. What its own queues drop counts as neither sent nor lost.
 */
struct weft_frames {
	uint64_t sent, received;
	uint64_t damaged;  /* and so not received */
	uint64_t doubtful; /* among the received, and perhaps counted there twice */
};

/* Zeroed before first use, but for the epoch. */
struct weft_health {
	uint64_t epoch;
	struct weft_frames frames; /* the latest */

	/* Private */
	struct weft_loss by_counts, by_errors, by_fec;
	uint64_t fec_blocks, fec_ms;
	struct weft_channel_header theirs, unmatched;
	uint64_t heard_ms, compared_ms, received_when_heard;
	uint16_t live_readings;
	bool has_unmatched;
	uint64_t echo_epoch;
	struct weft_loss_sample echo;
	uint64_t test_from, test_packets;
	uint64_t packets, counted_ms, busy_ms;
};

/* The link has been down, so the counts from before say nothing. */
void weft_health_restart(struct weft_health *health);

/*
 * Call this ten times a second, or at least twice while the link is idle. frames is NULL if there
 * are none. It must have just been read if the header is to be sent.
 */
void weft_health_tick(struct weft_health *health, const struct weft_frames *frames,
		      uint64_t now_ms);

/* Call this once a second while the link is up, if it has forward error correction. */
void weft_health_take_fec(struct weft_health *health, uint64_t uncorrected_blocks,
			  uint64_t speed_bytes_per_s, uint64_t now_ms);
/* Fills in the header's part. with_counts says that the link has two ends, and a tick came first.
 */
void weft_health_write(const struct weft_health *health, struct weft_channel_header *header,
		       bool with_counts);

/* frames was read after the datagram came. It is NULL unless the link has two ends. */
void weft_health_take(struct weft_health *health, const struct weft_channel_header *header,
		      const struct weft_frames *frames, uint64_t now_ms);

/*
 * How many test packets to send, so that the neighbour has enough to judge by. They go halfway to
 * the next tick: beside a datagram, they would blur its counts.
 */
unsigned int weft_health_test_packets(struct weft_health *health, uint64_t now_ms);

/* For some seconds it has carried hardly any packets, and neither end has had a doubt. */
bool weft_health_is_idle(const struct weft_health *health, uint64_t now_ms);
bool weft_health_is_heard(const struct weft_health *health, uint64_t now_ms);
bool weft_health_is_compared(const struct weft_health *health, uint64_t now_ms);

/* Each is 0 unless that direction is lossy. */
uint32_t weft_health_sent_ppm(const struct weft_health *health, uint64_t now_ms);
uint32_t weft_health_received_ppm(const struct weft_health *health);

#endif
