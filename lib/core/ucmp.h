// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Unequal-cost multipath: computes the weights of some paths, and the bandwidths that we advertise
 * for them, from what BGP knows and from the state of our own links. One result serves every prefix
 * with those paths, so a change costs the same at any number of prefixes.
 *
 * A class leaves out a member whose neighbour says "down", unless it would be left with nothing to
 * turn to. It then drains its lossy members, the worst first, down to a floor of its capacity. The
 * loss of those that stay is advertised, so that a router with more choice can avoid them.
 */
#ifndef WEFT_CORE_UCMP_H
#define WEFT_CORE_UCMP_H

#include "core/advert.h"
#include "core/capacity.h"
#include "core/paths.h"
#include "core/quality.h"

/* Our link to one member, now. */
struct weft_link {
	uint64_t speed_bytes_per_s;
	struct weft_congestion congestion;
	bool alive;
	uint64_t port; /* the same for links that share their speed, or 0 */
	uint32_t loss_ppm;
	/* What the neighbour there says of the paths' origin, or NULL. */
	const struct weft_advertised *advert;
};

struct weft_ucmp_inputs {
	const struct weft_paths *paths;
	const struct weft_link *links; /* one for each member */
	uint32_t floor_percent;
	bool downlink_bandwidth;
	const struct weft_quality_config *quality; /* NULL except in dynamic mode */
};

struct weft_ucmp {
	size_t member_count, class_count;
	/* For each member, with its advert's values filled in. capacity_weight is not set. */
	struct weft_quality_path *members;
	/* A row of member_count for each class. */
	uint64_t *weights;
	uint64_t *parts_bytes_per_s; /* of its port's speed */
	uint8_t *reasons;	     /* enum weft_reason, for an eligible and live member */
	/* For each class. */
	struct weft_advertised *advertised;
};

/* NULL if out of memory, or there are more than WEFT_MAX_PATHS members. Release it with free(). */
struct weft_ucmp *weft_ucmp_compute(const struct weft_ucmp_inputs *inputs);

static inline const uint64_t *weft_ucmp_weights(const struct weft_ucmp *ucmp, size_t row)
{
	return ucmp->weights + row * ucmp->member_count;
}

/* One class's paths, as weft_quality_read() takes them. */
void weft_ucmp_quality(const struct weft_ucmp *ucmp, size_t row, struct weft_quality_path *paths);

#endif
