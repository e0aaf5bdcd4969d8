// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A spine's pins. What comes in on the Nth of the links from one leaf leaves by the Nth of those
 * to another, so flows that had a link each on the way up have one each on the way down. The class
 * holds the number of links too: between leaves with unequal numbers, some would be left idle.
 */
#ifndef WEFT_STATIC_PARALLEL_H
#define WEFT_STATIC_PARALLEL_H

#include "bgpd-plugin/paths/snapshot.h"

/* Follows the sessions. A link keeps its position while it is down. Returns whether any changed. */
bool weft_parallel_refresh(void);
void weft_parallel_fini(void);

/* The class of what comes in on this port, or WEFT_DEFAULT_CLASS. */
uint32_t weft_parallel_class(ifindex_t ifindex);
bool weft_parallel_any(void);

/* Adds a class for each position that has a path. */
void weft_parallel_add(struct weft_path_snapshot *snapshot);

static inline uint32_t weft_parallel_position(uint32_t class_id)
{
	return class_id & UINT8_MAX;
}

static inline uint32_t weft_parallel_count(uint32_t class_id)
{
	return class_id >> 8 & UINT8_MAX;
}

#endif
