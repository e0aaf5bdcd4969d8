// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/rib/pathlists.h"
#include "bgpd-plugin/paths/anchors.h"
#include "bgpd-plugin/paths/snapshot.h"
#include "bgpd-plugin/rib/routes.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/state/links.h"

DEFINE_MTYPE_STATIC(WEFT, WEFT_PATHLIST, "Weft pathlist");

struct cache {
	struct weft_ucmp *ucmp;
	/* Since its prefixes were last announced. */
	bool told_values;
	bool told_to_follow[AFI_MAX], could_not_follow[AFI_MAX];
	/* What the last computation changed, until that has been passed on. */
	bool new_weights, new_advertised;
};

static struct weft_pathlist *anchor_pathlist(const struct weft_paths *paths, afi_t afi)
{
	struct bgp_dest *dest =
		weft_anchor_of(bgp_lookup_by_vrf_id(paths->vrf_id), afi, paths->origin);
	const struct weft_prefix_state *state = dest ? weft_prefix_state_of(dest) : NULL;
	struct weft_pathlist *pathlist = state ? state->route.wanted : NULL;

	return pathlist && pathlist->paths.origin == paths->origin ? pathlist : NULL;
}

/* The family of the anchor that any of the paths follows, or 0. */
static afi_t followed_family(const struct weft_paths *paths)
{
	for (size_t i = 0; i < paths->member_count; i++)
		if (paths->signals[i].anchor_family)
			return paths->signals[i].anchor_family;
	return 0;
}

struct weft_ucmp *weft_ucmp_of(const struct weft_paths *paths)
{
	const struct weft_config *config = weft_config_of_vrf(paths->vrf_id);
	afi_t afi = followed_family(paths);
	const struct weft_pathlist *anchor = afi ? anchor_pathlist(paths, afi) : NULL;
	struct weft_link links[WEFT_SNAPSHOT_MAX];
	struct weft_ucmp_inputs inputs = {
		.paths = paths,
		.links = links,
		.downlink_bandwidth = config->downlink_bandwidth,
		.quality = config->mode == WEFT_MODE_DYNAMIC ? &config->dynamic.quality : NULL,
	};

	for (size_t i = 0; i < paths->member_count; i++) {
		const struct weft_signal *signal = &paths->signals[i];

		links[i] = (struct weft_link){ .speed_bytes_per_s = signal->speed_bytes_per_s,
					       .alive = true,
					       .port = signal->ports };
		if (paths->members[i].nexthop.ifindex)
			links[i] = weft_link_of(&paths->members[i]);
	}
	/* An anchor that is our own is another router's ID, and says nothing of these paths. */
	inputs.anchor = anchor && anchor->paths.kind != WEFT_PATHS_OWN ? &anchor->paths : NULL;
	return weft_ucmp_compute(&inputs);
}

bool weft_pathlist_lacks_anchor(const struct weft_pathlist *pathlist)
{
	afi_t afi = followed_family(&pathlist->paths);

	return afi && !anchor_pathlist(&pathlist->paths, afi);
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
	cache_of(pathlist)->told_values = true;
}

void weft_pathlist_told_to_follow(struct weft_pathlist *pathlist, afi_t afi)
{
	cache_of(pathlist)->told_to_follow[afi] = true;
}

void weft_pathlist_could_not_follow(struct weft_pathlist *pathlist, afi_t afi)
{
	cache_of(pathlist)->could_not_follow[afi] = true;
}

bool weft_pathlist_matches_anchor(struct weft_pathlist *pathlist, afi_t afi)
{
	struct weft_pathlist *anchor = anchor_pathlist(&pathlist->paths, afi);

	for (size_t row = 0; anchor && row < pathlist->paths.class_count; row++) {
		uint32_t class_id = pathlist->paths.classes[row].id;
		struct weft_advertised ours, anchors;

		if (class_id >= WEFT_CLASS_ANY || (row && !weft_paths_serve(&pathlist->paths, row)))
			continue;
		ours = weft_pathlist_advertised(pathlist, class_id);
		anchors = weft_pathlist_advertised(anchor, class_id);
		if (!weft_advertised_equal(&ours, &anchors))
			return false;
	}
	return anchor;
}

static void recompute(struct weft_pathlist *pathlist)
{
	struct cache *cache = pathlist->user;
	struct weft_ucmp *old, *new;

	/* A route with no path set may have gone to zebra with weights that were never cached. */
	if (!cache) {
		cache_of(pathlist)->new_weights = true;
		return;
	}
	old = cache->ucmp;
	new = weft_ucmp_of(&pathlist->paths);
	if (!new)
		return;
	cache->ucmp = new;
	cache->new_weights =
		!old || memcmp(old->weights, new->weights,
			       new->member_count *new->class_count * sizeof(*new->weights)) != 0;
	cache->new_advertised = !old;
	for (size_t row = 0; old && row < new->class_count; row++)
		cache->new_advertised |=
			!weft_advertised_equal(&old->advertised[row], &new->advertised[row]);
	free(old);
}

static void pass_on(struct weft_pathlist *pathlist)
{
	struct cache *cache = cache_of(pathlist);
	bool announce = cache->new_advertised && cache->told_values;
	struct weft_route *route;
	struct weft_set *set;

	LIST_FOREACH (set, &pathlist->sets, pathlist_link)
		weft_set_changed(set);

	for (afi_t afi = AFI_IP; afi <= AFI_IP6; afi++)
		if (cache->told_to_follow[afi] || cache->could_not_follow[afi])
			announce |= weft_pathlist_matches_anchor(pathlist, afi)
					    ? cache->could_not_follow[afi]
					    : cache->told_to_follow[afi];
	if (announce) {
		cache->told_values = false;
		memset(cache->told_to_follow, 0, sizeof(cache->told_to_follow));
		memset(cache->could_not_follow, 0, sizeof(cache->could_not_follow));
	}

	if (announce || (cache->new_weights && LIST_EMPTY(&pathlist->sets)))
		LIST_FOREACH (route, &pathlist->routes, pathlist_link)
			weft_route_pass_on(route, cache->new_weights && !route->set, announce);
	cache->new_weights = cache->new_advertised = false;
}

/* All are computed before any is passed on, since a pathlist is compared with its anchor's. */
void weft_pathlists_recompute_origin(uint64_t origin)
{
	struct weft_pathlist *pathlist;

	LIST_FOREACH (pathlist, &weft_sets.all_pathlists, link)
		if (!origin || pathlist->paths.origin == origin)
			recompute(pathlist);
	LIST_FOREACH (pathlist, &weft_sets.all_pathlists, link)
		if (!origin || pathlist->paths.origin == origin)
			pass_on(pathlist);
}

void weft_pathlists_recompute_all(void)
{
	weft_pathlists_recompute_origin(0);
}

void weft_pathlist_deleted(struct weft_pathlist *pathlist)
{
	struct cache *cache = pathlist->user;

	if (cache)
		free(cache->ucmp);
	XFREE(MTYPE_WEFT_PATHLIST, cache);
}
