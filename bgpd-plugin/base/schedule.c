// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/base/schedule.h"
#include "core/pace.h"

#define ORIGINS_INTERVAL_MS 100
#define ORIGINS_BURST 3

/* The walk goes over the IPv4 and then the IPv6 table of each instance in turn. */
static struct {
	struct bgp *bgp;
	afi_t afi;
	struct bgp_dest *dest; /* locked */
	/* Starting over at once would let a flapping port keep the walk from ever finishing. */
	bool again;
	struct event *t_slice;
} walk;

static const struct weft_refresh_jobs *jobs;
static struct event *t_sessions, *t_origins;
static bool config_changed, stopped;

static struct bgp *instance_after(const struct bgp *bgp)
{
	const struct listnode *node = bgp ? listnode_lookup(bm->bgp, bgp) : NULL;

	node = bgp ? listnextnode(node) : listhead(bm->bgp);
	return node ? listgetdata(node) : NULL;
}

static void enter_next_table(void)
{
	if (walk.bgp && walk.afi == AFI_IP) {
		walk.afi = AFI_IP6;
	} else {
		walk.bgp = instance_after(walk.bgp);
		walk.afi = AFI_IP;
	}
	if (walk.bgp && walk.bgp->rib[walk.afi][SAFI_UNICAST])
		walk.dest = bgp_table_top(walk.bgp->rib[walk.afi][SAFI_UNICAST]);
}

static void walk_slice(struct event *event)
{
	uint64_t until_ms = weft_now_ms() + WEFT_SLICE_MS;

	if (!walk.bgp) {
		walk.again = false;
		enter_next_table();
	}
	while (walk.bgp && weft_now_ms() < until_ms) {
		if (walk.dest) {
			jobs->prefix(walk.dest);
			walk.dest = bgp_route_next(walk.dest);
		} else {
			enter_next_table();
		}
	}
	/* A timer, as plain events would keep bgpd from its sockets. */
	if (walk.bgp || walk.again)
		event_add_timer_msec(bm->master, walk_slice, NULL, 0, &walk.t_slice);
}

static void run_sessions(struct event *event)
{
	bool changed = config_changed;

	config_changed = false;
	jobs->sessions(changed);
}

void weft_refresh_sessions(void)
{
	if (!stopped)
		event_add_event(bm->master, run_sessions, NULL, 0, &t_sessions);
}

static void run_origins(struct event *event)
{
	static struct weft_pace pace;

	if (!weft_pace_take(&pace, weft_now_ms(), ORIGINS_INTERVAL_MS, ORIGINS_BURST) ||
	    jobs->origins())
		event_add_timer_msec(bm->master, run_origins, NULL, ORIGINS_INTERVAL_MS,
				     &t_origins);
}

void weft_refresh_origins(void)
{
	if (!stopped && !t_origins)
		event_add_event(bm->master, run_origins, NULL, 0, &t_origins);
}

void weft_refresh_routes(void)
{
	if (stopped)
		return;
	walk.again = true;
	event_add_event(bm->master, walk_slice, NULL, 0, &walk.t_slice);
}

bool weft_refresh_is_walking(void)
{
	return walk.t_slice;
}

void weft_refresh_all(void)
{
	config_changed = true;
	weft_refresh_sessions();
	weft_refresh_routes();
}

void weft_refresh_leave(const struct bgp *bgp)
{
	if (walk.bgp != bgp)
		return;
	if (walk.dest)
		bgp_dest_unlock_node(walk.dest);
	walk.dest = NULL;
	walk.bgp = NULL;
}

void weft_schedule_init(const struct weft_refresh_jobs *refresh_jobs)
{
	jobs = refresh_jobs;
}

void weft_schedule_stop(void)
{
	stopped = true;
	weft_refresh_leave(walk.bgp);
	event_cancel(&walk.t_slice);
	event_cancel(&t_sessions);
	event_cancel(&t_origins);
}
