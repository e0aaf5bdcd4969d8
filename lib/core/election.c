// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/election.h"

static bool outranks(const struct weft_heartbeat *a, const struct weft_heartbeat *b)
{
	return a->term != b->term ? a->term > b->term : a->rank < b->rank;
}

void weft_election_hear(struct weft_election *election, const struct weft_heartbeat *other,
			uint64_t now_ms)
{
	struct weft_heartbeat *self = &election->self;

	if (other->role == WEFT_ROLE_ACTIVE) {
		election->wait_until_ms = now_ms + election->takeover_ms;
		if (outranks(other, self))
			self->role = WEFT_ROLE_STANDBY;
	} else if (other->role == WEFT_ROLE_LEAVING) {
		election->wait_until_ms = now_ms;
	} else if (other->rank < self->rank) {
		election->yield_until_ms = now_ms + election->takeover_ms;
	}
	if (self->role == WEFT_ROLE_STANDBY && other->term > self->term)
		self->term = other->term;
}

void weft_election_tick(struct weft_election *election, bool connected, uint64_t least_term,
			uint64_t now_ms)
{
	struct weft_heartbeat *self = &election->self;
	/* A controller that was disconnected or stalled has missed heartbeats, so it waits anew. */
	bool was_stalled =
		!election->ticked_ms || now_ms - election->ticked_ms > election->takeover_ms / 2;

	election->ticked_ms = now_ms;
	if (!connected)
		self->role = WEFT_ROLE_STANDBY;
	if (!connected || was_stalled)
		election->wait_until_ms = now_ms + election->takeover_ms;
	if (self->role != WEFT_ROLE_STANDBY || now_ms < election->wait_until_ms ||
	    now_ms < election->yield_until_ms)
		return;
	self->role = WEFT_ROLE_ACTIVE;
	self->term = least_term > self->term ? least_term : self->term + 1;
}
