// SPDX-License-Identifier: GPL-2.0-or-later
/* Private to placement: one heavy bucket, the load that it meets on each member, and its move. */
#ifndef WEFT_ELEPHANT_H
#define WEFT_ELEPHANT_H

#include "core/traffic.h"

/* Loads are multiples of a link's speed. */
#define WEFT_LOAD_BUSY 0.7

struct weft_elephant {
	struct weft_placer *placer;
	struct weft_place_group *group;
	struct weft_place_slot *slot;
	uint32_t index;
};

/* A member of the elephant's group, as things stand, and what the elephant weighs there. */
struct weft_outlook {
	uint32_t port;
	double counted; /* on the uplink, by our counters */
	double local;	/* the same, or more if the uplink's sensor says so */
	double remote;
	double size;	    /* on the uplink */
	double remote_size; /* at its peak, since readings date from when it may have been faster */
};

static inline uint16_t weft_elephant_member(const struct weft_elephant *elephant)
{
	return elephant->group->table[elephant->index];
}

struct weft_outlook weft_elephant_outlook(const struct weft_elephant *elephant, size_t member);
void weft_elephant_move(const struct weft_elephant *elephant, uint16_t to,
			enum weft_move_reason reason);

/*
 * Lists the heavy buckets that are free to move, in random order, and returns how many. On the way
 * it calls off moves that found no gap, and splits and rejoins buckets.
 */
size_t weft_elephants_find(struct weft_placer *placer, struct weft_place_group *const *groups,
			   size_t count, struct weft_elephant elephants[WEFT_MAX_ELEPHANTS]);

#endif
