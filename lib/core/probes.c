// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "core/probes.h"

/* The slowest are left out of the mean, as a busy CPU at either end delays a few. */
#define TRIMMED_PART 8

static struct weft_probe *probe_at(struct weft_probes *probes, uint64_t number)
{
	return &probes->latest[number % WEFT_KEPT_PROBES];
}

static void settle_one(struct weft_probes *probes)
{
	probes->lost += !probe_at(probes, probes->settled++)->answered;
}

/* A probe from the future, after the clock has been set back, is overdue too. */
static bool is_overdue(const struct weft_probe *probe, uint64_t now_ns)
{
	return now_ns - probe->sent_ns > WEFT_PROBE_TIMEOUT_NS;
}

void weft_probes_note_sent(struct weft_probes *probes, uint64_t sent_ns)
{
	if (probes->sent - probes->settled == WEFT_KEPT_PROBES - WEFT_LOSS_PROBES)
		settle_one(probes);
	*probe_at(probes, probes->sent++) = (struct weft_probe){ .sent_ns = sent_ns };
}

enum weft_stamp_flaw weft_probes_take_answer(struct weft_probes *probes,
					     const struct weft_stamp_answer *answer,
					     uint64_t arrived_ns)
{
	uint32_t age = weft_probes_next_sequence(probes) - answer->sequence;
	struct weft_probe *probe = probe_at(probes, answer->sequence);
	uint64_t elapsed_ns = arrived_ns - probe->sent_ns;
	uint64_t held_ns = answer->answered_ns - answer->received_ns;

	if (!age || age > probes->sent)
		return WEFT_STAMP_UNSOLICITED;
	if (age > WEFT_KEPT_PROBES)
		return WEFT_STAMP_STALE;
	if (answer->token != weft_stamp_token(probe->sent_ns))
		return WEFT_STAMP_UNSOLICITED;
	if (probe->answered)
		return WEFT_STAMP_REPEATED;
	if (probes->sent - age < probes->settled || is_overdue(probe, arrived_ns))
		return WEFT_STAMP_STALE;

	probe->answered = true;
	probe->forward_ns = (int64_t)(answer->received_ns - probe->sent_ns);
	/* A reflector's clock may be coarse, or step. */
	probe->round_trip_ns = elapsed_ns - (held_ns <= elapsed_ns ? held_ns : 0);
	probes->answered++;
	return WEFT_STAMP_GOOD;
}

static int ascending(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

static int64_t trimmed_mean(int64_t *values, size_t count)
{
	size_t kept = count - (count + TRIMMED_PART - 2) / TRIMMED_PART;
	uint64_t above_lowest = 0;

	qsort(values, count, sizeof(*values), ascending);
	for (size_t i = 0; i < kept; i++)
		above_lowest += ((uint64_t)values[i] - (uint64_t)values[0]) / kept;
	return (int64_t)((uint64_t)values[0] + above_lowest);
}

struct weft_path_quality weft_probes_read(struct weft_probes *probes, uint64_t now_ns)
{
	int64_t forward_ns[WEFT_DELAY_PROBES], round_trip_ns[WEFT_DELAY_PROBES];
	struct weft_path_quality quality = { 0 };

	while (probes->settled < probes->sent &&
	       (probe_at(probes, probes->settled)->answered ||
		is_overdue(probe_at(probes, probes->settled), now_ns)))
		settle_one(probes);

	for (uint64_t number = probes->sent; number-- && quality.probes < WEFT_LOSS_PROBES;) {
		const struct weft_probe *probe = probe_at(probes, number);

		if (number < probes->settled) {
			quality.probes++;
			quality.lost += !probe->answered;
		}
		if (probe->answered && quality.answers < WEFT_DELAY_PROBES) {
			forward_ns[quality.answers] = probe->forward_ns;
			round_trip_ns[quality.answers++] = probe->round_trip_ns;
		}
	}
	if (quality.answers) {
		quality.forward_ns = trimmed_mean(forward_ns, quality.answers);
		quality.round_trip_ns = trimmed_mean(round_trip_ns, quality.answers);
	}
	return quality;
}
