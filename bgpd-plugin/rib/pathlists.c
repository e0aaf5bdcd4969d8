// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/rib/pathlists.h"
#include "bgpd-plugin/base/schedule.h"
#include "bgpd-plugin/paths/aggregates.h"
#include "bgpd-plugin/paths/snapshot.h"
#include "bgpd-plugin/rib/routes.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/state/heard.h"
#include "bgpd-plugin/state/links.h"

DEFINE_MTYPE_STATIC(WEFT, WEFT_PATHLIST, "Weft pathlist");

struct cache {
	struct weft_ucmp *ucmp;
	/* A prefix has gone out with these values since all were last queued, with this urgency. */
	bool told_since[WEFT_ANNOUNCE_SOON + 1];

	/* How it compares with the advert for its origin. */
	bool differs;
	size_t compared_routes;
	uint64_t unequal_since_ms, routes_changed_ms;
};

struct weft_ucmp *weft_ucmp_of(const struct weft_paths *paths)
{
	const struct weft_config *config = weft_config_of_vrf(paths->vrf_id);
	struct weft_link links[WEFT_SNAPSHOT_MAX];
	struct weft_ucmp_inputs inputs = {
		.paths = paths,
		.links = links,
		.floor_percent = config->floor_percent,
		.downlink_bandwidth = config->downlink_bandwidth,
		.quality = config->mode == WEFT_MODE_DYNAMIC ? &config->dynamic.quality : NULL,
	};

	for (size_t i = 0; i < paths->member_count; i++) {
		const struct weft_signal *signal = &paths->signals[i];
		uint32_t ifindex = paths->members[i].nexthop.ifindex;
		const struct weft_heard *heard =
			signal->follows ? weft_heard_of(ifindex, paths->origin) : NULL;

		links[i] = (struct weft_link){ .speed_bytes_per_s = signal->speed_bytes_per_s,
					       .alive = true,
					       .port = signal->ports };
		if (ifindex)
			links[i] = weft_link_of(&paths->members[i]);
		if (heard &&
		    (!heard->lapsed || heard->values.down || signal->follows == WEFT_FOLLOWS_HEARD))
			links[i].advert = &heard->values;
	}
	return weft_ucmp_compute(&inputs);
}

static struct cache *cache_of(struct weft_pathlist *pathlist)
{
	struct cache *cache = pathlist->user;

	if (!cache) {
		cache = pathlist->user = XCALLOC(MTYPE_WEFT_PATHLIST, sizeof(*cache));
		cache->ucmp = weft_ucmp_of(&pathlist->paths);
	}
	return cache;
}

const struct weft_ucmp *weft_pathlist_ucmp(struct weft_pathlist *pathlist)
{
	return cache_of(pathlist)->ucmp;
}

struct weft_advertised weft_pathlist_advertised(struct weft_pathlist *pathlist, uint32_t class_id)
{
	const struct weft_ucmp *ucmp = weft_pathlist_ucmp(pathlist);
	size_t row = weft_paths_row(&pathlist->paths, class_id);

	if (!ucmp)
		return (struct weft_advertised){ 0 };
	return ucmp->advertised[weft_paths_serve(&pathlist->paths, row) ? row : 0];
}

void weft_pathlist_told_values(struct weft_pathlist *pathlist)
{
	struct cache *cache = cache_of(pathlist);

	cache->told_since[WEFT_ANNOUNCE_PACED] = cache->told_since[WEFT_ANNOUNCE_SOON] = true;
}

static void pass_on(struct weft_pathlist *pathlist, bool new_weights, enum weft_urgency urgency)
{
	struct cache *cache = cache_of(pathlist);
	struct weft_route *route;

	if (!cache->told_since[urgency])
		urgency = WEFT_ANNOUNCE_NOT;
	memset(cache->told_since, 0, (urgency + 1) * sizeof(bool));
	if (urgency || (new_weights && LIST_EMPTY(&pathlist->sets)))
		LIST_FOREACH (route, &pathlist->routes, pathlist_link)
			weft_route_pass_on(route, new_weights && !route->set, urgency);
}

bool weft_pathlist_follows(const struct weft_pathlist *pathlist)
{
	const struct cache *cache = pathlist->user;

	return pathlist->paths.kind != WEFT_PATHS_OWN &&
	       weft_router_of_origin(pathlist->paths.origin) && !(cache && cache->differs);
}

void weft_pathlist_assume_differs(struct weft_pathlist *pathlist)
{
	cache_of(pathlist)->differs = true;
}

bool weft_pathlist_compared(struct weft_pathlist *pathlist, bool equal, uint64_t now_ms)
{
	struct cache *cache = cache_of(pathlist);

	if (equal || !cache->unequal_since_ms || cache->compared_routes != pathlist->route_count)
		cache->routes_changed_ms = now_ms;
	cache->compared_routes = pathlist->route_count;
	cache->unequal_since_ms = equal ? 0 : cache->unequal_since_ms ?: now_ms;
	if (cache->differs != equal)
		return false;
	if (!equal && now_ms - cache->routes_changed_ms < WEFT_SETTLE_MS &&
	    now_ms - cache->unequal_since_ms < WEFT_SETTLE_LIMIT_MS)
		return true;

	cache->differs = !equal;
	pass_on(pathlist, false, WEFT_ANNOUNCE_SOON);
	return false;
}

static enum weft_urgency urgency_of(const struct weft_ucmp *old, const struct weft_ucmp *new)
{
	enum weft_urgency urgency = WEFT_ANNOUNCE_NOT;

	for (size_t row = 0; row < new->class_count; row++) {
		const struct weft_advertised *was = &old->advertised[row],
					     *is = &new->advertised[row];

		if (!weft_bandwidth_equal(was->link_bandwidth, is->link_bandwidth))
			return WEFT_ANNOUNCE_SOON;
		if (!weft_bandwidth_equal(was->path_bandwidth, is->path_bandwidth))
			urgency = WEFT_ANNOUNCE_PACED;
	}
	return urgency;
}

static void recompute(struct weft_pathlist *pathlist)
{
	struct cache *cache = pathlist->user;
	/* A route with no path set may have gone to zebra with weights that were never cached. */
	struct weft_ucmp *old = cache ? cache->ucmp : NULL;
	struct weft_ucmp *new = cache ? weft_ucmp_of(&pathlist->paths) : cache_of(pathlist)->ucmp;
	enum weft_urgency urgency;
	struct weft_set *set;

	if (!new)
		return;
	urgency = old ? urgency_of(old, new) : WEFT_ANNOUNCE_SOON;
	if (urgency == WEFT_ANNOUNCE_SOON)
		weft_aggregates_outdate();
	cache_of(pathlist)->ucmp = new;
	LIST_FOREACH (set, &pathlist->sets, pathlist_link)
		weft_set_changed(set);
	pass_on(pathlist,
		!old || memcmp(old->weights, new->weights,
			       sizeof(*new->weights) * new->member_count *new->class_count) != 0,
		urgency);
	free(old);
	weft_refresh_origins();
}

void weft_pathlists_recompute_all(void)
{
	struct weft_pathlist *pathlist;

	LIST_FOREACH (pathlist, &weft_sets.all_pathlists, link)
		recompute(pathlist);
}

/* Whether an advert has come or lapsed since its prefixes' snapshots were taken. */
static bool is_outdated(const struct weft_paths *paths)
{
	for (size_t i = 0; i < paths->member_count; i++) {
		const struct weft_heard *heard =
			weft_heard_of(paths->members[i].nexthop.ifindex, paths->origin);

		if (paths->signals[i].follows ==
		    (heard && !heard->lapsed ? WEFT_FOLLOWS_UNHEARD : WEFT_FOLLOWS_HEARD))
			return true;
	}
	return false;
}

void weft_pathlists_follow_heard(void)
{
	struct weft_route *route;
	struct weft_pathlist *pathlist;

	LIST_FOREACH (pathlist, &weft_sets.all_pathlists, link) {
		if (!weft_heard_has_changed(pathlist->paths.origin))
			continue;
		recompute(pathlist);
		if (is_outdated(&pathlist->paths))
			LIST_FOREACH (route, &pathlist->routes, pathlist_link)
				weft_route_refresh_later(route);
	}
}

void weft_pathlist_deleted(struct weft_pathlist *pathlist)
{
	struct cache *cache = pathlist->user;

	if (cache)
		free(cache->ucmp);
	XFREE(MTYPE_WEFT_PATHLIST, cache);
}
