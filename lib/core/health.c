// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "core/congestion.h"
#include "core/health.h"

#define TICK_MS 100
#define HEARD_MS 1500
/* By our two counters and the neighbour's one. The channel, BGP and BFD send fewer. */
#define IDLE_PACKETS_PER_TICK 30
#define IDLE_AFTER_MS 3000
/* Tests bring a link up to between so many packets in a tick. */
#define LEAST_TESTED_PACKETS 50
#define MOST_TESTED_PACKETS 200
/* Of the last 16. */
#define LEAST_LIVE_READINGS 12
/* The payload of a Reed-Solomon block, in 100G Ethernet and up. */
#define FEC_BLOCK_BYTES 640

static void forget_comparison(struct weft_health *health)
{
	weft_loss_restart(&health->by_counts);
	health->has_unmatched = false;
	health->echo_epoch = 0;
}

void weft_health_restart(struct weft_health *health)
{
	health->epoch++;
	forget_comparison(health);
	weft_loss_restart(&health->by_errors);
	weft_loss_restart(&health->by_fec);
}

/*
 * A datagram is a packet, so a live counter differs after each one. Some drivers refresh theirs
 * only once a second. Such a reading is known to be later than a datagram once it has changed.
 */
static bool is_later_than_unmatched(const struct weft_health *health)
{
	return __builtin_popcount(health->live_readings) >= LEAST_LIVE_READINGS ||
	       health->frames.received != health->received_when_heard;
}

static void match(struct weft_health *health, uint64_t now_ms)
{
	const struct weft_channel_header *theirs = &health->unmatched;

	if (!health->has_unmatched || !is_later_than_unmatched(health))
		return;
	health->has_unmatched = false;
	health->echo_epoch = theirs->stamp.session;
	health->echo = (struct weft_loss_sample){ health->frames.sent, theirs->received_packets };
	weft_loss_at_least(
		&health->by_counts,
		(struct weft_loss_sample){ theirs->sent_packets, health->frames.received }, now_ms);
}

static void take_frames(struct weft_health *health, const struct weft_frames *frames,
			uint64_t now_ms)
{
	if (frames->sent < health->frames.sent || frames->received < health->frames.received ||
	    frames->damaged < health->frames.damaged)
		weft_health_restart(health);
	else if (frames->doubtful > health->frames.doubtful)
		weft_loss_doubt(&health->by_counts, frames->doubtful - health->frames.doubtful);
	health->frames = *frames;
	match(health, now_ms);
}

/* One end's own count of errors leaves no doubt about the order of the readings. */
static void take_exact(struct weft_loss *loss, uint64_t good, uint64_t bad, uint64_t now_ms)
{
	weft_loss_at_least(loss, (struct weft_loss_sample){ good + bad, good }, now_ms);
	weft_loss_at_most(loss, (struct weft_loss_sample){ good + bad, good }, now_ms);
}

/* Blocks cross an idle link too, so their rate of loss is known before any packet suffers it. */
void weft_health_take_fec(struct weft_health *health, uint64_t uncorrected_blocks,
			  uint64_t speed_bytes_per_s, uint64_t now_ms)
{
	if (health->fec_ms)
		health->fec_blocks +=
			speed_bytes_per_s / FEC_BLOCK_BYTES * (now_ms - health->fec_ms) / 1000;
	health->fec_ms = now_ms;
	take_exact(&health->by_fec, health->fec_blocks, uncorrected_blocks, now_ms);
}

/* The neighbour's count tells of traffic even if none of it arrives. */
static void note_traffic(struct weft_health *health, uint64_t now_ms)
{
	uint64_t packets =
		health->frames.sent + health->frames.received + health->theirs.sent_packets;
	uint64_t ticks = (now_ms - health->counted_ms) / TICK_MS;

	if (!health->counted_ms || packets - health->packets > IDLE_PACKETS_PER_TICK * (ticks ?: 1))
		health->busy_ms = now_ms;
	health->packets = packets;
	health->counted_ms = now_ms;
}

void weft_health_tick(struct weft_health *health, const struct weft_frames *frames, uint64_t now_ms)
{
	if (frames) {
		take_frames(health, frames, now_ms);
		take_exact(&health->by_errors, frames->received, frames->damaged, now_ms);
		note_traffic(health, now_ms);
	} else {
		health->busy_ms = now_ms;
	}
	weft_loss_age(&health->by_counts, now_ms);
	weft_loss_age(&health->by_errors, now_ms);
	weft_loss_age(&health->by_fec, now_ms);
}

void weft_health_write(const struct weft_health *health, struct weft_channel_header *header,
		       bool with_counts)
{
	header->stamp.session = health->epoch;
	header->loss_ppm = weft_health_received_ppm(health);
	if (health->by_counts.suspect || health->by_errors.suspect)
		header->flags |= WEFT_CHANNEL_WANTS_TEST;
	if (!with_counts)
		return;
	header->flags |= WEFT_CHANNEL_COUNTS;
	header->sent_packets = health->frames.sent;
	header->received_packets = health->frames.received;
	header->echo_epoch = health->echo_epoch;
	header->echo = health->echo;
}

static void compare(struct weft_health *health, const struct weft_channel_header *header,
		    const struct weft_frames *frames, uint64_t now_ms)
{
	health->live_readings =
		health->live_readings << 1 | (frames->received != health->received_when_heard);
	take_frames(health, frames, now_ms);
	if (header->echo_epoch == health->epoch)
		weft_loss_at_most(&health->by_counts, header->echo, now_ms);

	health->compared_ms = now_ms;
	health->received_when_heard = frames->received;
	health->unmatched = *header;
	health->has_unmatched = true;
	match(health, now_ms);
}

void weft_health_take(struct weft_health *health, const struct weft_channel_header *header,
		      const struct weft_frames *frames, uint64_t now_ms)
{
	if (header->stamp.session != health->theirs.stamp.session) {
		forget_comparison(health);
		/* A new neighbour has all our adverts to learn. */
		health->busy_ms = now_ms;
	}
	if (header->flags & WEFT_CHANNEL_WANTS_TEST)
		health->busy_ms = now_ms;
	health->theirs = *header;
	health->heard_ms = now_ms;

	if (frames && (header->flags & WEFT_CHANNEL_COUNTS)) {
		compare(health, header, frames, now_ms);
	} else if (!(header->flags & WEFT_CHANNEL_URGENT) &&
		   !weft_health_is_compared(health, now_ms)) {
		/* What seemed to be lost may have gone to a third station. */
		forget_comparison(health);
		health->by_counts = (struct weft_loss){ 0 };
	}
}

unsigned int weft_health_test_packets(struct weft_health *health, uint64_t now_ms)
{
	uint64_t sent = health->frames.sent - health->test_from;
	uint64_t others = sent > health->test_packets ? sent - health->test_packets : 0;
	bool wanted = weft_health_is_heard(health, now_ms) &&
		      (health->theirs.flags & WEFT_CHANNEL_WANTS_TEST);
	/* Twice the packets hasten the verdict. Most tests are small, so a slow link has room. */
	uint64_t goal = (uint64_t)weft_clamp(health->theirs.loss_ppm ? 0 : 2 * (double)others,
					     LEAST_TESTED_PACKETS, MOST_TESTED_PACKETS);

	health->test_from = health->frames.sent;
	health->test_packets = wanted && others < goal ? goal - others : 0;
	return health->test_packets;
}

bool weft_health_is_idle(const struct weft_health *health, uint64_t now_ms)
{
	return health->busy_ms && now_ms - health->busy_ms > IDLE_AFTER_MS &&
	       !health->by_counts.suspect && !health->by_errors.suspect;
}

bool weft_health_is_heard(const struct weft_health *health, uint64_t now_ms)
{
	return health->heard_ms && now_ms - health->heard_ms < HEARD_MS;
}

bool weft_health_is_compared(const struct weft_health *health, uint64_t now_ms)
{
	return health->compared_ms && now_ms - health->compared_ms < HEARD_MS;
}

uint32_t weft_health_sent_ppm(const struct weft_health *health, uint64_t now_ms)
{
	return now_ms - health->heard_ms < WEFT_FORGET_MS ? health->theirs.loss_ppm : 0;
}

uint32_t weft_health_received_ppm(const struct weft_health *health)
{
	return (uint32_t)fmax(health->by_counts.ppm,
			      fmax(health->by_errors.ppm, health->by_fec.ppm));
}
