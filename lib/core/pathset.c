// SPDX-License-Identifier: GPL-2.0-or-later
#include <search.h>
#include <stdlib.h>

#include "core/pathset.h"

static int pathlist_order(const void *a, const void *b)
{
	return weft_paths_compare(a, b);
}

/* The prefixes of one UPDATE come in a row, and most want the same pathlist. */
static struct weft_pathlist *pathlist_find(const struct weft_sets *sets,
					   const struct weft_paths *paths)
{
	struct weft_pathlist **found;

	if (sets->last_pathlist && !weft_paths_compare(paths, &sets->last_pathlist->paths))
		return sets->last_pathlist;
	found = tfind(paths, &sets->pathlists, pathlist_order);
	return found ? *found : NULL;
}

static struct weft_pathlist *pathlist_get(struct weft_sets *sets, const struct weft_paths *paths)
{
	struct weft_pathlist *pathlist = pathlist_find(sets, paths);

	if (!pathlist) {
		pathlist = calloc(1, sizeof(*pathlist) + weft_paths_storage_size(paths));
		if (!pathlist)
			return NULL;
		weft_paths_copy(&pathlist->paths, pathlist->storage, paths);
		if (!tsearch(pathlist, &sets->pathlists, pathlist_order)) {
			free(pathlist);
			return NULL;
		}
		LIST_INSERT_HEAD(&sets->all_pathlists, pathlist, link);
	}
	pathlist->references++;
	sets->last_pathlist = pathlist;
	return pathlist;
}

static void pathlist_put(struct weft_sets *sets, struct weft_pathlist *pathlist)
{
	if (!pathlist || --pathlist->references)
		return;
	if (sets->events->pathlist_deleted)
		sets->events->pathlist_deleted(pathlist);
	if (sets->last_pathlist == pathlist)
		sets->last_pathlist = NULL;
	LIST_REMOVE(pathlist, link);
	tdelete(pathlist, &sets->pathlists, pathlist_order);
	free(pathlist);
}

static void set_pathlist(struct weft_sets *sets, struct weft_set *set,
			 struct weft_pathlist *pathlist)
{
	struct weft_pathlist *old = set->pathlist;

	if (old)
		LIST_REMOVE(set, pathlist_link);
	if (pathlist) {
		pathlist->references++;
		LIST_INSERT_HEAD(&pathlist->sets, set, pathlist_link);
	}
	set->pathlist = pathlist;
	set->paths = pathlist ? &pathlist->paths : NULL;
	pathlist_put(sets, old);
}

static void mark_settled(struct weft_sets *sets, struct weft_set *set)
{
	if (set->unsettled)
		TAILQ_REMOVE(&sets->unsettled, set, unsettled_link);
	set->unsettled = false;
}

/* Another set in use with the same paths. */
static struct weft_set *equal_set(const struct weft_set *set)
{
	struct weft_set *equal;

	LIST_FOREACH (equal, &set->pathlist->sets, pathlist_link)
		if (equal != set && equal->route_count)
			break;
	return equal;
}

static void reweight(struct weft_sets *sets, struct weft_set *set, struct weft_pathlist *pathlist)
{
	struct weft_route *route;

	set_pathlist(sets, set, pathlist);
	set->agreeing = 0;
	LIST_FOREACH (route, &set->routes, link)
		set->agreeing += route->wanted == pathlist;
	sets->events->reweighted(set);
}

static void note_change(struct weft_sets *sets, struct weft_set *set, uint64_t now_ms)
{
	if (set->agreeing == set->route_count && !equal_set(set)) {
		mark_settled(sets, set);
		return;
	}
	if (!set->unsettled) {
		set->unsettled = true;
		set->first_change_ms = now_ms;
		TAILQ_INSERT_TAIL(&sets->unsettled, set, unsettled_link);
	}
	set->last_change_ms = now_ms;
}

void weft_set_hold(struct weft_set *set)
{
	set->holds++;
}

void weft_set_release(struct weft_sets *sets, struct weft_set *set)
{
	if (--set->holds || set->route_count)
		return;

	sets->events->deleted(set);
	mark_settled(sets, set);
	set_pathlist(sets, set, NULL);
	TAILQ_REMOVE(&sets->all, set, link);
	sets->count--;
	free(set);
}

static struct weft_set *set_for(struct weft_sets *sets, struct weft_pathlist *pathlist,
				const struct weft_set *parent)
{
	struct weft_set *set = LIST_FIRST(&pathlist->sets);

	if (set || sets->count >= sets->limit || pathlist->paths.kind != WEFT_PATHS_SHARED)
		return set;

	set = calloc(1, sizeof(*set));
	if (!set)
		return NULL;
	set_pathlist(sets, set, pathlist);
	TAILQ_INSERT_TAIL(&sets->all, set, link);
	sets->count++;
	sets->events->created(set, parent);
	return set;
}

/* The caller holds the set, which may be left empty. */
static void leave(struct weft_route *route)
{
	struct weft_set *set = route->set;

	LIST_REMOVE(route, link);
	set->route_count--;
	set->agreeing -= route->wanted == set->pathlist;
	route->set = NULL;
}

static void join(struct weft_route *route, struct weft_set *set)
{
	route->set = set;
	if (!set)
		return;
	LIST_INSERT_HEAD(&set->routes, route, link);
	set->route_count++;
	set->agreeing += route->wanted == set->pathlist;
}

void weft_sets_place(struct weft_sets *sets, struct weft_route *route,
		     const struct weft_paths *wanted, uint64_t now_ms)
{
	struct weft_pathlist *pathlist = wanted ? pathlist_get(sets, wanted) : NULL;
	struct weft_set *old = route->set;

	if (old && pathlist == route->wanted) {
		pathlist_put(sets, pathlist);
		return;
	}

	if (old) {
		weft_set_hold(old);
		leave(route);
	}
	if (route->wanted) {
		LIST_REMOVE(route, pathlist_link);
		route->wanted->route_count--;
	}
	if (pathlist) {
		LIST_INSERT_HEAD(&pathlist->routes, route, pathlist_link);
		pathlist->route_count++;
	}
	pathlist_put(sets, route->wanted);
	route->wanted = pathlist;

	if (old && pathlist && !weft_paths_compare_identity(old->paths, wanted)) {
		join(route, old);
		if (!old->agreeing)
			reweight(sets, old, pathlist);
		note_change(sets, old, now_ms);
	} else {
		if (pathlist)
			join(route, set_for(sets, pathlist, old));
		if (old && old->route_count && !old->agreeing) {
			reweight(sets, old, LIST_FIRST(&old->routes)->wanted);
			note_change(sets, old, now_ms);
		}
	}

	if (old)
		weft_set_release(sets, old);
}

static struct weft_pathlist *majority(const struct weft_set *set)
{
	struct weft_pathlist *winner = set->pathlist;
	struct weft_route *route;

	LIST_FOREACH (route, &set->routes, link)
		route->wanted->votes++;
	LIST_FOREACH (route, &set->routes, link)
		if (route->wanted->votes > winner->votes)
			winner = route->wanted;
	LIST_FOREACH (route, &set->routes, link)
		route->wanted->votes = 0;
	return winner;
}

static void move(struct weft_sets *sets, struct weft_route *route, struct weft_set *to)
{
	leave(route);
	join(route, to);
	sets->events->route_moved(route);
}

static void split(struct weft_sets *sets, struct weft_set *set)
{
	struct weft_pathlist *winner = majority(set);
	struct weft_route *route, *next;

	if (winner != set->pathlist)
		reweight(sets, set, winner);

	for (route = LIST_FIRST(&set->routes); route; route = next) {
		next = LIST_NEXT(route, link);
		if (route->wanted != winner)
			move(sets, route, set_for(sets, route->wanted, set));
	}
}

/* The smaller sets join the largest. One that is unsettled will come here in its own turn. */
static void merge(struct weft_sets *sets, struct weft_set *set)
{
	struct weft_set *largest = set, *equal, *next;

	LIST_FOREACH (equal, &set->pathlist->sets, pathlist_link)
		if (!equal->unsettled && equal->route_count >= largest->route_count)
			largest = equal;

	for (equal = LIST_FIRST(&set->pathlist->sets); equal; equal = next) {
		next = LIST_NEXT(equal, pathlist_link);
		if (equal == largest || equal->unsettled)
			continue;
		weft_set_hold(equal);
		while (equal->route_count)
			move(sets, LIST_FIRST(&equal->routes), largest);
		weft_set_release(sets, equal);
	}
}

static uint64_t due_ms(const struct weft_set *set)
{
	uint64_t quiet = set->last_change_ms + WEFT_SETTLE_MS;
	uint64_t limit = set->first_change_ms + WEFT_SETTLE_LIMIT_MS;

	return quiet < limit ? quiet : limit;
}

uint64_t weft_sets_settle(struct weft_sets *sets, uint64_t now_ms)
{
	uint64_t next_ms = WEFT_NEVER;
	struct weft_set *set, *next;

	for (set = TAILQ_FIRST(&sets->unsettled); set; set = next) {
		next = TAILQ_NEXT(set, unsettled_link);
		if (due_ms(set) > now_ms) {
			next_ms = due_ms(set) < next_ms ? due_ms(set) : next_ms;
			continue;
		}
		mark_settled(sets, set);
		weft_set_hold(set);
		split(sets, set);
		merge(sets, set);
		weft_set_release(sets, set);
	}
	return next_ms;
}

void weft_sets_init(struct weft_sets *sets, const struct weft_set_events *events, size_t limit)
{
	*sets = (struct weft_sets){ .events = events, .limit = limit };
	TAILQ_INIT(&sets->all);
	TAILQ_INIT(&sets->unsettled);
}
