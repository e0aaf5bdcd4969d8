// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/rib/origins.h"

#include "bgpd-plugin/base/schedule.h"
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/rib/sets.h"

/* By then BGP has withdrawn its prefixes. */
#define GONE_S 60

DEFINE_MTYPE_STATIC(WEFT, WEFT_ORIGINS, "Weft origins");

static struct weft_origins origins;
static struct event *t_gone;

static struct weft_advertised advertised_by(struct weft_pathlist *pathlist, uint32_t class_id)
{
	if (!pathlist ||
	    !weft_paths_serve(&pathlist->paths, weft_paths_row(&pathlist->paths, class_id)))
		return (struct weft_advertised){ .down = true };
	return weft_pathlist_advertised(pathlist, class_id);
}

struct weft_advertised weft_origin_advertised(const struct weft_origin *origin, uint32_t class_id)
{
	return advertised_by(origin->pathlist, class_id);
}

/* A digest of the ports that the class uses. One "down" must hold for all that follow. */
static uint64_t ports_of(struct weft_pathlist *pathlist, uint32_t class_id)
{
	const struct weft_ucmp *ucmp = weft_pathlist_ucmp(pathlist);
	const struct weft_paths *paths = &pathlist->paths;
	size_t row = weft_paths_row(paths, class_id);
	uint64_t digest = 0;

	for (size_t i = 0; ucmp && row < paths->class_count && i < paths->member_count; i++)
		if (weft_ucmp_weights(ucmp, row)[i])
			digest = weft_hash_step(digest, paths->members[i].nexthop.ifindex);
	return digest;
}

static bool offers_the_same(struct weft_pathlist *pathlist, struct weft_pathlist *model)
{
	for (size_t row = 0; pathlist != model && row < pathlist->paths.class_count; row++) {
		uint32_t class_id = pathlist->paths.classes[row].id;
		struct weft_advertised ours, models;

		if (class_id >= WEFT_CLASS_ANY || !weft_paths_serve(&pathlist->paths, row))
			continue;
		ours = advertised_by(pathlist, class_id);
		models = advertised_by(model, class_id);
		if (!weft_advertised_equal(&ours, &models) ||
		    ports_of(pathlist, class_id) != ports_of(model, class_id))
			return false;
	}
	return true;
}

/* An origin stays down for as long as any prefix that follows it leads nowhere. Else most win. */
static uint64_t claim_of(struct weft_pathlist *pathlist)
{
	if (!pathlist)
		return 0;
	return weft_pathlist_follows(pathlist) &&
			       weft_pathlist_advertised(pathlist, WEFT_DEFAULT_CLASS).down
		       ? UINT64_MAX
		       : pathlist->route_count * 2 + weft_pathlist_follows(pathlist);
}

static int compare_names(const struct weft_origin *a, const struct weft_origin *b)
{
	return numcmp(a->vrf_id, b->vrf_id) ?: numcmp(a->router_id, b->router_id);
}

static int compare(const void *left, const void *right)
{
	const struct weft_origin *a = left, *b = right;

	return compare_names(a, b) ?: numcmp(claim_of(b->pathlist), claim_of(a->pathlist))
		?: a->pathlist && b->pathlist ? weft_paths_compare(&a->pathlist->paths, &b->pathlist->paths) : 0;
}

/* Lists the origins of the last review with no pathlist, and then each pathlist as an origin. */
static void gather(uint64_t now_ms)
{
	struct weft_pathlist *pathlist;
	size_t count = 0, room;

	for (size_t i = 0; i < origins.count; i++) {
		origins.at[count] = origins.at[i];
		if (origins.at[count].pathlist)
			origins.at[count].seen_ms = now_ms;
		origins.at[count].pathlist = NULL;
		count += now_ms - origins.at[count].seen_ms < GONE_S * 1000ULL;
	}
	room = count + 1;
	LIST_FOREACH (pathlist, &weft_sets.all_pathlists, link)
		room++;
	origins.at = XREALLOC(MTYPE_WEFT_ORIGINS, origins.at, room * sizeof(*origins.at));

	LIST_FOREACH (pathlist, &weft_sets.all_pathlists, link) {
		const struct weft_paths *paths = &pathlist->paths;
		uint32_t router_id = weft_router_of_origin(paths->origin);

		if (router_id && pathlist->route_count)
			origins.at[count++] =
				(struct weft_origin){ paths->vrf_id, router_id, pathlist, now_ms };
	}
	origins.count = count;
}

static void on_gone(struct event *event)
{
	weft_refresh_origins();
}

struct weft_origins weft_origins_review(void)
{
	uint64_t now_ms = weft_now_ms();
	size_t count = 0;

	gather(now_ms);
	qsort(origins.at, origins.count, sizeof(*origins.at), compare);
	origins.is_settling = false;
	for (size_t i = 0; i < origins.count; i++) {
		const struct weft_origin each = origins.at[i];

		if (!count || compare_names(&origins.at[count - 1], &each))
			origins.at[count++] = each;
		if (each.pathlist)
			origins.is_settling |= weft_pathlist_compared(
				each.pathlist,
				offers_the_same(each.pathlist, origins.at[count - 1].pathlist),
				now_ms);
		else if (!origins.at[count - 1].pathlist)
			event_add_timer(bm->master, on_gone, NULL, GONE_S, &t_gone);
	}
	origins.count = count;
	return origins;
}

void weft_origins_stop(void)
{
	event_cancel(&t_gone);
	XFREE(MTYPE_WEFT_ORIGINS, origins.at);
	origins.count = 0;
}
