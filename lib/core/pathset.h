// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Sharing of path sets. The routes with the same origin and members point at one set, so that a
 * change of weights rewrites that set and no route.
 *
 * Each route says which values it wants. A neighbour's UPDATEs arrive a few prefixes at a time,
 * so a route that disagrees with its set is most likely just early, and it stays where it is:
 * - As soon as no route wants the set's values any more, the set takes the new ones.
 * - If the routes still disagree once the changes stop, the set settles: the majority keep it,
 *   and the others move to sets of their own. Sets that have become alike merge.
 */
#ifndef WEFT_PATHSET_H
#define WEFT_PATHSET_H

#include <sys/queue.h>

#include "core/paths.h"

/* A set settles this long after its last change, and no later than the limit after its first. */
#define WEFT_SETTLE_MS 500
#define WEFT_SETTLE_LIMIT_MS 10000
#define WEFT_NEVER UINT64_MAX

/* An interned weft_paths: the routes that want equal ones point at the same pathlist. */
struct weft_pathlist {
	struct weft_paths paths;
	size_t route_count;
	LIST_HEAD(, weft_route) routes;
	LIST_HEAD(, weft_set) sets; /* that forward by it now, linked by pathlist_link */
	LIST_ENTRY(weft_pathlist) link;
	void *user;

	/* Private */
	size_t references;
	size_t votes; /* zero except while a set settles */
	uint64_t storage[];
};

/* Embedded in the user's record of a prefix, and zeroed before first use. */
struct weft_route {
	struct weft_set *set; /* NULL if it has none, or there was no room */
	struct weft_pathlist *wanted;
	LIST_ENTRY(weft_route) link;
	LIST_ENTRY(weft_route) pathlist_link;
};

struct weft_set {
	uint32_t id;
	struct weft_pathlist *pathlist;
	const struct weft_paths *paths; /* the pathlist's */
	size_t route_count;
	LIST_HEAD(, weft_route) routes;
	TAILQ_ENTRY(weft_set) link;
	void *user;

	/* Private */
	size_t agreeing;
	size_t holds;
	bool unsettled;
	uint64_t first_change_ms, last_change_ms;
	LIST_ENTRY(weft_set) pathlist_link;
	TAILQ_ENTRY(weft_set) unsettled_link;
};

struct weft_set_events {
	/* Gives the set its id. parent is the set that its first route comes from, or NULL. */
	void (*created)(struct weft_set *set, const struct weft_set *parent);
	void (*reweighted)(struct weft_set *set);
	void (*deleted)(struct weft_set *set);
	/* Only while settling; whoever places a route can see for themselves where it went. */
	void (*route_moved)(struct weft_route *route);
	/* May be NULL. */
	void (*pathlist_deleted)(struct weft_pathlist *pathlist);
};

struct weft_sets {
	TAILQ_HEAD(, weft_set) all;
	LIST_HEAD(, weft_pathlist) all_pathlists;
	size_t count;
	size_t limit;

	/* Private */
	const struct weft_set_events *events;
	void *pathlists;
	struct weft_pathlist *last_pathlist;
	TAILQ_HEAD(, weft_set) unsettled;
};

void weft_sets_init(struct weft_sets *sets, const struct weft_set_events *events, size_t limit);

/* Records what a route wants, which is copied. NULL takes the route out. */
void weft_sets_place(struct weft_sets *sets, struct weft_route *route,
		     const struct weft_paths *wanted, uint64_t now_ms);

/* Settles the sets that are due, and returns when to call again, or WEFT_NEVER. */
uint64_t weft_sets_settle(struct weft_sets *sets, uint64_t now_ms);

/* A hold keeps a set that has no routes, for as long as some other table still names it. */
void weft_set_hold(struct weft_set *set);
void weft_set_release(struct weft_sets *sets, struct weft_set *set);

#endif
