// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Telling whether one direction of a link loses packets, from the counters at its two ends.
 *
 * The counters are never read at the same moment, so their difference is not the loss. But if the
 * sender's is read first, it is at least what has been lost so far. If the receiver's is read
 * first, it is at most that. A later "at least" above an earlier "at most" is proof of loss,
 * however long the queues are, and however late either end runs.
 *
 * One such proof makes the link a suspect. A second, about other packets, makes it lossy: a single
 * burst is over before draining could help. It is cleared once enough packets have crossed it for
 * long enough, and each relapse doubles that time.
 */
#ifndef WEFT_CORE_LOSS_H
#define WEFT_CORE_LOSS_H

#include <stdbool.h>
#include <stdint.h>

/* Packets, since each counter began. */
struct weft_loss_sample {
	uint64_t sent, received;
};

/* Zeroed before first use. */
struct weft_loss {
	uint32_t ppm; /* 0 unless the link is lossy */
	bool suspect; /* or lossy */

	/* Private */
	uint64_t proved_ms, cleared_ms, clean_packets;
	unsigned int relapses;
	struct weft_loss_counts {
		bool started, has_ceiling, has_peak, has_onset;
		uint64_t last_sent, last_ms;
		double ceiling; /* the most loss so far that would be no cause for concern */
		double noise;
		struct weft_loss_sample base, onset, peak, proof;
	} counts;
};

/* The receiver's counter was read first. */
void weft_loss_at_most(struct weft_loss *loss, struct weft_loss_sample sample, uint64_t now_ms);

/* The sender's counter was read first. */
void weft_loss_at_least(struct weft_loss *loss, struct weft_loss_sample sample, uint64_t now_ms);

/* Call it often, with or without samples. */
void weft_loss_age(struct weft_loss *loss, uint64_t now_ms);

/* The receiver may have counted this many too often, which is then no sign of noisy counters. */
static inline void weft_loss_doubt(struct weft_loss *loss, uint64_t packets)
{
	loss->counts.peak.received += packets;
}

/* A counter has started over, or the link has been down. The verdict stands. */
static inline void weft_loss_restart(struct weft_loss *loss)
{
	loss->counts = (struct weft_loss_counts){ 0 };
}

#endif
