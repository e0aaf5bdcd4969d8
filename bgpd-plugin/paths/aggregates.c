// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/paths/aggregates.h"

#include "bgpd-plugin/base/schedule.h"
#include "bgpd-plugin/config/config.h"
#include "core/pace.h"

#define REVIEW_INTERVAL_MS 1000
#define REVIEW_BURST 3

DEFINE_MTYPE_STATIC(WEFT, WEFT_AGGREGATE, "Weft aggregate");

PREDECL_HASH(aggregates);

struct aggregate {
	struct aggregates_item item;
	const struct bgp *bgp;
	struct prefix prefix;
	struct weft_bandwidth bandwidth;
	bool seen;
};

static int aggregate_compare(const struct aggregate *a, const struct aggregate *b)
{
	return numcmp(a->bgp, b->bgp) ?: prefix_cmp(&a->prefix, &b->prefix);
}

static uint32_t aggregate_hash(const struct aggregate *aggregate)
{
	return prefix_hash_key(&aggregate->prefix);
}

DECLARE_HASH(aggregates, struct aggregate, item, aggregate_compare, aggregate_hash);

static struct aggregates_head aggregates;
static bool outdated;
static struct event *t_put_off;

static struct aggregate key_of(const struct bgp_dest *dest)
{
	struct aggregate key = { .bgp = bgp_dest_table((struct bgp_dest *)dest)->bgp };

	prefix_copy(&key.prefix, bgp_dest_get_prefix(dest));
	return key;
}

struct weft_bandwidth weft_aggregate_bandwidth(const struct bgp_dest *dest)
{
	struct aggregate key = key_of(dest);

	return (aggregates_find(&aggregates, &key) ?: &key)->bandwidth;
}

/* Returns whether its bandwidth has changed. */
static bool review(struct bgp_dest *top,
		   struct weft_bandwidth (*bandwidth_of)(const struct bgp_dest *dest))
{
	struct aggregate key = key_of(top), *aggregate = aggregates_find(&aggregates, &key);
	struct weft_bandwidth least = { 0 }, before;

	if (!aggregate) {
		aggregate = XMALLOC(MTYPE_WEFT_AGGREGATE, sizeof(*aggregate));
		*aggregate = key;
		aggregates_add(&aggregates, aggregate);
	}
	for (struct bgp_dest *dest = bgp_dest_lock_node(top);
	     (dest = bgp_route_next_until(dest, top));)
		least = weft_bandwidth_lowest(least, bandwidth_of(dest));
	before = aggregate->bandwidth;
	aggregate->bandwidth = least;
	aggregate->seen = true;
	return !weft_bandwidth_equal(before, least);
}

static void drop_unseen(void)
{
	struct aggregate *aggregate;

	frr_each_safe (aggregates, &aggregates, aggregate) {
		if (aggregate->seen) {
			aggregate->seen = false;
			continue;
		}
		aggregates_del(&aggregates, aggregate);
		XFREE(MTYPE_WEFT_AGGREGATE, aggregate);
	}
}

void weft_aggregates_outdate(void)
{
	outdated = true;
}

static void review_again(struct event *event)
{
	weft_refresh_origins();
}

void weft_aggregates_review(struct weft_bandwidth (*bandwidth_of)(const struct bgp_dest *dest),
			    void (*changed)(struct bgp_dest *dest))
{
	static struct weft_pace pace;
	struct listnode *node;
	struct bgp *bgp;

	if (!outdated)
		return;
	if (!weft_pace_take(&pace, weft_now_ms(), REVIEW_INTERVAL_MS, REVIEW_BURST)) {
		event_add_timer_msec(bm->master, review_again, NULL, REVIEW_INTERVAL_MS,
				     &t_put_off);
		return;
	}
	outdated = false;
	for (ALL_LIST_ELEMENTS_RO(bm->bgp, node, bgp)) {
		for (afi_t afi = AFI_IP; afi <= AFI_IP6 && weft_config_of(bgp)->mode; afi++) {
			for (struct bgp_dest *line =
				     bgp_table_top(bgp->aggregate[afi][SAFI_UNICAST]);
			     line; line = bgp_route_next(line)) {
				struct bgp_dest *dest =
					bgp_dest_get_bgp_aggregate_info(line)
						? weft_dest_find(bgp, bgp_dest_get_prefix(line))
						: NULL;

				if (dest && review(dest, bandwidth_of))
					changed(dest);
			}
		}
	}
	drop_unseen();
}

void weft_aggregates_stop(void)
{
	event_cancel(&t_put_off);
	drop_unseen();
}
