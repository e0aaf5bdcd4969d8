// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What BGP knows of a prefix: its members, what each one's neighbour says, and which of them each
 * class of traffic may use. The weights follow from this and our own links: see ucmp.h.
 */
#ifndef WEFT_PATHS_H
#define WEFT_PATHS_H

#include "core/address.h"
#include "core/capacity.h"

#define WEFT_NO_CLASS UINT32_MAX
#define WEFT_NO_VALUE UINT64_MAX

struct weft_member {
	struct weft_nexthop nexthop;
	uint32_t vrf_id;
	/*
	 * Counts the times that the port went down, or lost its sessions. The kernel forgets a dead
	 * port's next hops, and the routes over them, so after any flap it is a different member.
	 */
	uint32_t epoch;
};

/* Whether the neighbour's advert for the origin holds for a path. */
enum weft_follows {
	WEFT_FOLLOWS_NOT,
	WEFT_FOLLOWS_UNHEARD, /* none has come, so BGP's values hold */
	/*
	 * The signal keeps nothing of BGP's values but which count, and whether Link Bandwidth is
	 * zero. They come prefix by prefix, and would part an origin's prefixes on the way.
	 */
	WEFT_FOLLOWS_HEARD,
};

/* It has no padding, so that it compares as memory. */
struct weft_signal {
	uint64_t node;
	/* These two are only for a member that has no port: those that it resolves over. */
	uint64_t ports;
	uint64_t speed_bytes_per_s;
	uint64_t link_bytes_per_s; /* Link Bandwidth, or WEFT_NO_VALUE */
	uint64_t path_bytes_per_s; /* Path Bandwidth, or WEFT_NO_VALUE */
	uint32_t from_origin;	   /* the neighbour originates the prefix */
	uint32_t follows;	   /* enum weft_follows */
};

struct weft_class {
	uint32_t id;
	uint32_t standby_id; /* takes over while no member is live, or WEFT_NO_CLASS */
};

enum weft_paths_kind {
	WEFT_PATHS_SHARED,
	WEFT_PATHS_UNSHARED, /* they get no path set */
	WEFT_PATHS_OWN,	     /* nor do these: the one member, if any, is the prefix's port */
};

struct weft_paths {
	/* Identity */
	uint32_t vrf_id;
	uint64_t origin;
	size_t member_count;
	const struct weft_member *members; /* sorted by weft_member_compare */

	/* Values, which change in place */
	size_t class_count;
	const struct weft_class *classes;  /* the first is WEFT_DEFAULT_CLASS */
	const uint8_t *eligible;	   /* a row of member_count for each class */
	const struct weft_signal *signals; /* one for each member */

	enum weft_paths_kind kind;	     /* part of the identity */
	enum weft_missing_bandwidth missing; /* a value */
};

static inline const uint8_t *weft_paths_eligible(const struct weft_paths *paths, size_t row)
{
	return paths->eligible + row * paths->member_count;
}

/* class_count if there is no such class. */
size_t weft_paths_row(const struct weft_paths *paths, uint32_t class_id);

/* Whether there is such a row, and its class may use any member. */
bool weft_paths_serve(const struct weft_paths *paths, size_t row);

int weft_member_compare(const struct weft_member *a, const struct weft_member *b);
int weft_paths_compare_identity(const struct weft_paths *a, const struct weft_paths *b);
int weft_paths_compare(const struct weft_paths *a, const struct weft_paths *b);

/* A path set's digest is the sum of these two over its classes, and their members' weights. */
uint64_t weft_digest_class(uint32_t class_id);
uint64_t weft_digest_weight(uint32_t class_id, const struct weft_nexthop *nexthop, uint64_t weight);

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
