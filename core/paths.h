// SPDX-License-Identifier: GPL-2.0-or-later
/* How a prefix should be forwarded: its members, and for each class of traffic their weights. */
#ifndef WEFT_PATHS_H
#define WEFT_PATHS_H

#include "core/address.h"

struct weft_member {
	struct weft_nexthop nexthop;
	uint32_t vrf_id;
	/*
	 * Counts the times that the port went down. The kernel forgets a dead port's next hops, and
	 * the routes over them, so after even the shortest flap it is a different member.
	 */
	uint32_t epoch;
};

struct weft_paths {
	/* Identity */
	uint32_t vrf_id;
	uint64_t origin;
	size_t member_count;
	const struct weft_member *members; /* sorted by weft_member_compare */

	/* Values, which change in place */
	size_t class_count;
	const uint32_t *classes; /* the first is WEFT_DEFAULT_CLASS */
	const uint64_t *weights; /* a row of member_count for each class; 0 is not in the group */
};

static inline const uint64_t *weft_paths_weights(const struct weft_paths *paths, size_t row)
{
	return paths->weights + row * paths->member_count;
}

int weft_member_compare(const struct weft_member *a, const struct weft_member *b);
int weft_paths_compare_identity(const struct weft_paths *a, const struct weft_paths *b);
int weft_paths_compare(const struct weft_paths *a, const struct weft_paths *b);

/* Copies paths, with its arrays in storage: weft_paths_storage_size() bytes, aligned for them. */
size_t weft_paths_storage_size(const struct weft_paths *paths);
void weft_paths_copy(struct weft_paths *copy, uint64_t *storage, const struct weft_paths *paths);

/*
 * An origin is a Route Origin community as a number, or else stands for a set of AS numbers. The
 * two cannot collide, because these top octets are no Route Origin type.
 */
#define WEFT_ORIGIN_ONE_AS 0xffU
#define WEFT_ORIGIN_MANY_AS 0xfeU

static inline unsigned int weft_origin_kind(uint64_t origin)
{
	return origin >> 56;
}

/* Order and repeats do not matter. */
uint64_t weft_origin_from_as(const uint32_t *as, size_t count);

#endif
