// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What has happened lately, and why, for "show fabric events". A change is a failure, a return, a
 * drain or a new mode. A move is traffic that was shifted. Moves are many, and are kept apart so
 * that they push no change out.
 */
#ifndef WEFT_BGPD_BASE_EVENTS_H
#define WEFT_BGPD_BASE_EVENTS_H

#include "bgpd-plugin/base/frr.h"

enum weft_event_kind {
	WEFT_EVENT_CHANGE,
	WEFT_EVENT_MOVE,
	WEFT_EVENT_KINDS,
};

struct weft_event {
	uint64_t at_ms, wall_ms;
	uint32_t path_set; /* or 0 */
	char what[192];	   /* enough for a flow between IPv6 addresses, and two ports */
	char why[128];
};

/* One with no text yet, from that long ago. */
struct weft_event weft_event_aged(uint64_t age_ms);

/* It is logged too, at that priority. */
void weft_event_change(int priority, const char *why, const char *what_format, ...) PRINTFRR(3, 4);
void weft_event_move(uint32_t path_set, const char *why, const char *what_format, ...)
	PRINTFRR(3, 4);

/* Oldest first. NULL past the last. */
const struct weft_event *weft_event_at(enum weft_event_kind kind, size_t index);

#endif
