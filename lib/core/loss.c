// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/loss.h"
#include "core/advert.h"
#include "core/congestion.h"

/* Loss up to these is let pass. A NIC does not count multicast that nothing has joined. */
#define TOLERATED_RATE ((double)WEFT_TOLERATED_PPM / WEFT_ALL_PPM)
#define TOLERATED_PER_S 0.25

#define PROOF_PACKETS 4
/* A datagram may overtake the packets in a NIC's other rings, for about this long. */
#define RING_MS 1
#define NOISE_HALF_LIFE_MS 60000

/* The packets of two proofs are at least this far apart. */
#define APART_MS 250
#define SUSPECT_MS 30000

#define HOLD_MS 10000ULL
#define MAX_RELAPSES 6
#define FORGIVE_MS 600000
/* To be cleared, a link carries enough packets to have lost this many at its old rate, */
#define CLEAN_LOSSES 30
/* or else waits this much longer. */
#define UNTESTED_MS 120000

static double lost(struct weft_loss_sample sample)
{
	return (double)(int64_t)(sample.sent - sample.received);
}

static bool is_after(struct weft_loss_sample sample, struct weft_loss_sample other)
{
	return sample.received >= other.received;
}

void weft_loss_at_most(struct weft_loss *loss, struct weft_loss_sample sample, uint64_t now_ms)
{
	struct weft_loss_counts *counts = &loss->counts;

	/* Lost packets do not come back. If they seem to, the counters are off by that much. */
	if (counts->has_peak && is_after(sample, counts->peak)) {
		counts->noise = fmax(counts->noise, lost(counts->peak) - lost(sample));
		counts->has_peak = false;
	}

	if (loss->suspect &&
	    (now_ms < loss->proved_ms + APART_MS || !is_after(sample, counts->proof)))
		return;
	if (!counts->has_ceiling || lost(sample) <= counts->ceiling) {
		counts->has_ceiling = true;
		counts->ceiling = lost(sample);
		counts->base = sample;
	}
}

static void note_proof(struct weft_loss *loss, struct weft_loss_sample sample, uint64_t now_ms)
{
	struct weft_loss_counts *counts = &loss->counts;
	double rate;

	if (!loss->suspect || !counts->has_onset)
		counts->onset = counts->base;
	rate = (lost(sample) - lost(counts->onset)) /
	       (double)(sample.sent - counts->onset.sent + 1);

	if (loss->suspect && !loss->ppm) {
		bool is_relapse = loss->cleared_ms && now_ms - loss->cleared_ms < FORGIVE_MS;

		loss->relapses = is_relapse ? loss->relapses + (loss->relapses < MAX_RELAPSES) : 0;
	}
	if (loss->suspect)
		loss->ppm = (uint32_t)ceil(weft_clamp(rate, TOLERATED_RATE, 1) * WEFT_ALL_PPM);

	loss->suspect = counts->has_onset = true;
	loss->proved_ms = now_ms;
	loss->clean_packets = 0;
	counts->proof = sample;
	counts->has_ceiling = false;
}

void weft_loss_at_least(struct weft_loss *loss, struct weft_loss_sample sample, uint64_t now_ms)
{
	struct weft_loss_counts *counts = &loss->counts;
	bool comparable = counts->started && sample.sent >= counts->last_sent;
	uint64_t packets = comparable ? sample.sent - counts->last_sent : 0;
	double elapsed_ms = comparable ? (double)(now_ms - counts->last_ms) : 0;
	double overtaken = (double)packets * RING_MS / fmax(elapsed_ms, RING_MS);
	double margin = fmax(PROOF_PACKETS, overtaken) + 2 * counts->noise;

	counts->started = true;
	counts->last_sent = sample.sent;
	counts->last_ms = now_ms;
	counts->ceiling +=
		fmax((double)packets * TOLERATED_RATE, elapsed_ms / 1000 * TOLERATED_PER_S);
	counts->noise *= 1 - weft_recency(elapsed_ms, NOISE_HALF_LIFE_MS);
	loss->clean_packets += packets;
	if (!counts->has_peak) {
		counts->has_peak = true;
		counts->peak = sample;
	}

	if (counts->has_ceiling && lost(sample) - counts->ceiling >= margin)
		note_proof(loss, sample, now_ms);
}

void weft_loss_age(struct weft_loss *loss, uint64_t now_ms)
{
	uint64_t needed_ms = SUSPECT_MS;

	if (loss->ppm) {
		bool tested =
			loss->clean_packets >= (uint64_t)CLEAN_LOSSES * WEFT_ALL_PPM / loss->ppm;

		needed_ms = (HOLD_MS << loss->relapses) + (tested ? 0 : UNTESTED_MS);
	}
	if (!loss->suspect || now_ms - loss->proved_ms < needed_ms)
		return;

	if (loss->ppm)
		loss->cleared_ms = now_ms;
	loss->suspect = false;
	loss->ppm = 0;
}
