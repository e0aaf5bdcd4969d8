// SPDX-License-Identifier: GPL-2.0-or-later
/* The latest probes of one path, and the delay and loss that they show. */
#ifndef WEFT_PROBES_H
#define WEFT_PROBES_H

#include "core/stamp.h"

#define WEFT_PROBE_TIMEOUT_NS 500000000ULL
/* Loss is taken over this many probes, and delay over this many answers. */
#define WEFT_LOSS_PROBES 64
#define WEFT_DELAY_PROBES 16
/* There is room for the probes that loss is taken over, and as many that are still under way. */
#define WEFT_KEPT_PROBES 128

/* Zeroed before first use. */
struct weft_probes {
	uint64_t sent, answered, lost;

	/* Private */
	uint64_t settled; /* the earlier ones are answered or lost */
	struct weft_probe {
		uint64_t sent_ns;
		int64_t forward_ns;
		uint32_t round_trip_ns;
		bool answered;
	} latest[WEFT_KEPT_PROBES];
};

struct weft_path_quality {
	uint32_t probes, lost;
	uint32_t answers; /* without any, the delays mean nothing */
	uint64_t round_trip_ns;
	/* It includes the difference between the two clocks, which is the same on every path. */
	int64_t forward_ns;
};

/* Times are by the clock that the packets carry. */
static inline uint32_t weft_probes_next_sequence(const struct weft_probes *probes)
{
	return (uint32_t)probes->sent;
}

void weft_probes_note_sent(struct weft_probes *probes, uint64_t sent_ns);
enum weft_stamp_flaw weft_probes_take_answer(struct weft_probes *probes,
					     const struct weft_stamp_answer *answer,
					     uint64_t arrived_ns);

/* It first counts the overdue probes as lost. */
struct weft_path_quality weft_probes_read(struct weft_probes *probes, uint64_t now_ns);

#endif
