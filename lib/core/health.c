// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/health.h"

#define HEARD_MS 1000
#define TEST_PACKETS_PER_TICK 50U
/* Of the last 16. */
#define LEAST_LIVE_READINGS 12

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
	health->frames = *frames;
	match(health, now_ms);
}

void weft_health_tick(struct weft_health *health, const struct weft_frames *frames, uint64_t now_ms)
{
	if (frames) {
		struct weft_loss_sample exact = { frames->received + frames->damaged,
						  frames->received };

		take_frames(health, frames, now_ms);
		weft_loss_at_least(&health->by_errors, exact, now_ms);
		weft_loss_at_most(&health->by_errors, exact, now_ms);
	}
	weft_loss_age(&health->by_counts, now_ms);
	weft_loss_age(&health->by_errors, now_ms);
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
	if (header->stamp.session != health->theirs.stamp.session)
		forget_comparison(health);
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

	health->test_from = health->frames.sent;
	health->test_packets =
		wanted && others < TEST_PACKETS_PER_TICK ? TEST_PACKETS_PER_TICK - others : 0;
	return health->test_packets;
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
	return health->by_counts.ppm > health->by_errors.ppm ? health->by_counts.ppm
							     : health->by_errors.ppm;
}
