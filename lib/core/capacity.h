// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The capacity rule: from the chosen paths of a prefix to their weights, and to the bandwidth
 * that this router can offer for it.
 *
 * Paths to one neighbour node count together. L is the sum of their links' speeds, and R is what
 * the node advertises. A node can take min(L, R), and that sum is what we advertise.
 *
 * R is shared with the node's other neighbours, so it is usually far above L, and min(L, R)
 * alone would hide every remote failure. The weight is therefore min(L, k * R), where k scales
 * R down to L for the best-connected node.
 *
 * Paths that leave by one port divide its speed: by their nodes' R where those count, and
 * otherwise equally.
 */
#ifndef WEFT_CAPACITY_H
#define WEFT_CAPACITY_H

#include <stddef.h>

#include "core/bandwidth.h"

/* The most paths that one prefix may have. SONiC builds FRR with 514. */
#define WEFT_MAX_PATHS 514

enum weft_missing_bandwidth {
	WEFT_MISSING_EQUAL,
	WEFT_MISSING_AVERAGE,
	WEFT_MISSING_SKIP,
	/* Only FRR's "bgp bestpath bandwidth" asks for these. */
	WEFT_MISSING_LEAST,	 /* the least weight that the kernel has */
	WEFT_MISSING_UNWEIGHTED, /* plain ECMP, whether or not any value is missing */
};

/* Why a path has its weight. */
enum weft_reason {
	WEFT_REASON_CAPACITY,	  /* held down by what its node advertises */
	WEFT_REASON_LINK_SPEED,	  /* held down by our link to it */
	WEFT_REASON_NONE_KNOWN,	  /* no node advertises anything */
	WEFT_REASON_SOME_MISSING, /* a node advertises nothing, so all values are ignored */
	WEFT_REASON_ALL_ZERO,
	WEFT_REASON_AVERAGED,
	WEFT_REASON_SKIPPED,
	WEFT_REASON_ZERO,
	WEFT_REASON_LEAST,
	WEFT_REASON_UNWEIGHTED,
	/* These are from ucmp.h. */
	WEFT_REASON_DOWN,      /* the neighbour has lost the origin */
	WEFT_REASON_LOSSY,     /* and so drained */
	WEFT_REASON_LEAST_BAD, /* lossy, but needed */
};

struct weft_capacity_path {
	uint64_t node;
	uint64_t port;		    /* 0 for one that no other path has */
	uint64_t speed_bytes_per_s; /* the port's, or 0 if unknown */
	struct weft_bandwidth received;

	/* Results */
	uint64_t weight;
	uint64_t part_bytes_per_s; /* of that speed */
	enum weft_reason reason;
};

/*
 * Weighs up to WEFT_MAX_PATHS paths; at least one gets a weight above zero. Returns the bandwidth
 * to advertise, which is absent if neither speeds nor received values are known.
 */
struct weft_bandwidth weft_capacity_weigh(struct weft_capacity_path *paths, size_t count,
					  enum weft_missing_bandwidth missing);

/* What one session is sent: the fraction share / shares of total, divided by scale. */
struct weft_bandwidth weft_capacity_portion(struct weft_bandwidth total, uint64_t share,
					    uint64_t shares, uint32_t scale);

#endif
