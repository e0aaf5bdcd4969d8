// SPDX-License-Identifier: GPL-2.0-or-later
/* When a bucket that is waiting to move may do so. The eBPF program and the daemon both ask. */
#ifndef WEFT_EMU_GAP_H
#define WEFT_EMU_GAP_H

#include "asic-shim/emu/layout.h"

/* After this long, a flow has started afresh and nothing of it is queued anywhere. */
#define EMU_LONG_IDLE_NS 1000000000ULL
/* The longest gap fades with a time constant of 2^29 ns, about half a second. */
#define EMU_GAP_FADE_BITS 29
#define EMU_MAX_NOTED_GAP_NS 100000000U
/* Until a flow is this old, it may not have shown the pause between two of its bursts. */
#define EMU_YOUNG_NS 250000000U

WEFT_INLINE void emu_note_gap(struct emu_bucket *bucket, uint64_t now_ns)
{
	uint64_t gap_ns = now_ns - bucket->last_used_ns, longest_ns = bucket->longest_gap_ns;

	/* Another CPU has just overtaken this packet. */
	if ((int64_t)gap_ns < 0)
		return;
	if (gap_ns >> EMU_GAP_FADE_BITS) {
		bucket->young_ns = EMU_YOUNG_NS;
		return;
	}
	if (bucket->young_ns)
		bucket->young_ns = bucket->young_ns > gap_ns ? bucket->young_ns - gap_ns : 0;
	longest_ns -= longest_ns * gap_ns >> EMU_GAP_FADE_BITS;
	if (gap_ns > EMU_MAX_NOTED_GAP_NS)
		gap_ns = EMU_MAX_NOTED_GAP_NS;
	bucket->longest_gap_ns = gap_ns > longest_ns ? gap_ns : longest_ns;
}

/*
 * The gap after which a bucket cannot overtake its own packets. The local queue is known exactly,
 * but a remote one only by late reports. So the gap must also be one of the flow's longer ones: the
 * pause between two bursts, rather than a hiccup inside one. A young flow is taken to have long
 * ones.
 */
WEFT_INLINE uint64_t emu_careful_gap_ns(const struct emu_bucket *bucket, uint64_t move_gap_ns,
					const struct emu_nexthop *from,
					const struct emu_port_queue *queue)
{
	uint64_t gap_ns = move_gap_ns + from->remote_delay_ns + queue->last_latency_ns;
	uint32_t longest_ns = bucket->young_ns ? EMU_MAX_NOTED_GAP_NS : bucket->longest_gap_ns;

	if (queue->timed_packets && queue->last_ingress_ns < bucket->last_used_ns)
		gap_ns = move_gap_ns + EMU_LONG_IDLE_NS;
	return gap_ns > longest_ns / 2 ? gap_ns : longest_ns / 2;
}

/*
 * The next hop for a packet at now_ns. A bucket without packets has only its parent's
 * last_used_ns, and its flows may have gone on there since, so that shows no gap.
 */
WEFT_INLINE uint32_t emu_bucket_nexthop(const struct emu_bucket *bucket, uint64_t gap_ns,
					uint64_t now_ns)
{
	uint32_t nexthop = EMU_SHARED(bucket->nexthop), target = EMU_SHARED(bucket->target);

	if (nexthop == target || now_ns >= bucket->deadline_ns)
		return target;
	return bucket->packets && now_ns >= bucket->last_used_ns + gap_ns ? target : nexthop;
}

#endif
