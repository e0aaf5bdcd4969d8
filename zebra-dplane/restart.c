// SPDX-License-Identifier: GPL-2.0-or-later
#include <zebra.h>

#include <linux/rtnetlink.h>

#include "zebra/rib.h"
#include "zebra/zebra_dplane.h"
#include "zebra/zebra_router.h"

#include "frr/compat.h"
#include "zebra-dplane/groups.h"
#include "zebra-dplane/kernel_rules.h"
#include "zebra-dplane/provider.h"
#include "zebra-dplane/restart.h"
#include "zebra-dplane/shim.h"
#include "zebra-dplane/store.h"

/* How long a new zebra without --graceful_restart waits for bgpd. */
#define BGPD_WAIT_S 15
/* A bgpd without the module will never say that it is done. */
#define PLAIN_BGPD_S 5
#define QUIET_MS 20
#define MAX_QUIET_WAITS 500

static struct {
	bool has_bgpd;
	unsigned int plain_s; /* for which a bgpd has been connected and not said hello */
	bool synced;	      /* since zebra started */
	bool holding;	      /* routes, from the shim */
	bool shim_forwards;   /* by an earlier zebra's routes */
	bool found_route;
	bool keeps_stale; /* routes, of a bgpd that has left */
	time_t give_up_at;
	bool left_none; /* the last bgpd had no route here to lose */

	bool swept;
	unsigned int quiet_waits;
	uint64_t route_writes;
	struct event *t_finish, *t_watch;
} restart;

static void each_bgp_route(void (*visit)(struct route_node *node, struct route_entry *route))
{
	struct zebra_router_table *table;
	struct route_entry *route, *next;

	RB_FOREACH (table, zebra_router_table_head, &zrouter.tables)
		for (struct route_node *node = route_top(table->table); node;
		     node = srcdest_route_next(node))
			RNODE_FOREACH_RE_SAFE (node, route, next)
				if (route->type == ZEBRA_ROUTE_BGP &&
				    !CHECK_FLAG(route->status, ROUTE_ENTRY_REMOVED))
					visit(node, route);
}

static void mark_stale(struct route_node *node, struct route_entry *route)
{
	SET_FLAG(route->status, ROUTE_ENTRY_STALE);
}

/* One that zebra read from the kernel at its start does not count as installed, though it is. */
static void remove_if_stale(struct route_node *node, struct route_entry *route)
{
	if (!CHECK_FLAG(route->status, ROUTE_ENTRY_STALE) &&
	    !CHECK_FLAG(route->flags, ZEBRA_FLAG_SELFROUTE))
		return;
	SET_FLAG(route->status, ROUTE_ENTRY_INSTALLED);
	rib_delnode(node, route);
}

static void remove_settings(void)
{
	Weft__Settings settings = WEFT__SETTINGS__INIT;
	Weft__Channel channel = WEFT__CHANNEL__INIT;
	Weft__Change change = WEFT__CHANGE__INIT;

	change.remove = true;
	change.object_case = WEFT__CHANGE__OBJECT_SETTINGS;
	change.settings = &settings;
	weft_shim_change(&change);
	change.object_case = WEFT__CHANGE__OBJECT_CHANNEL;
	change.channel = &channel;
	weft_shim_change(&change);
}

static void remove_rules(void)
{
	Weft__RuleList rules = WEFT__RULE_LIST__INIT;
	Weft__Change change = WEFT__CHANGE__INIT;

	change.remove = true;
	change.object_case = WEFT__CHANGE__OBJECT_RULES;
	change.rules = &rules;
	weft_shim_change(&change);
	weft_kernel_rules_put(NULL);
}

static bool kernel_had_our_routes(void)
{
	return !restart.synced && zrouter.t_rib_sweep && weft_groups_highest_id();
}

bool weft_restart_is_under_way(void)
{
	return restart.keeps_stale || restart.holding;
}

/* Whether the routes that zebra had been sent at the last call have all been through it. */
static bool is_quiet(void)
{
	uint64_t before = restart.route_writes;

	restart.route_writes = weft_provider_route_writes();
	return ++restart.quiet_waits > MAX_QUIET_WAITS ||
	       (!zrouter.mq->size && !dplane_get_in_queue_len() && before == restart.route_writes);
}

/* zebra's own sweep leaves out tenants' tables, and bgpd asks for it after one neighbour's routes.
 */
static void sweep(void)
{
	/* Some may have been in zebra's queue when bgpd left. */
	if (restart.keeps_stale && !zserv_find_client(ZEBRA_ROUTE_BGP, 0))
		each_bgp_route(mark_stale);
	if (restart.keeps_stale || kernel_had_our_routes())
		each_bgp_route(remove_if_stale);
	if (!restart.synced)
		weft_groups_retire_leftovers();
	if (!restart.has_bgpd)
		remove_settings();
	restart.keeps_stale = false;
	restart.swept = true;
}

static void finish(struct event *event)
{
	bool quiet = is_quiet();

	if (quiet && restart.swept) {
		restart.synced = true;
		restart.holding = false;
		weft_shim_resume();
		return;
	}
	if (quiet)
		sweep();
	event_add_timer_msec(zrouter.master, finish, NULL, QUIET_MS, &restart.t_finish);
}

void weft_restart_bgpd_is_done(void)
{
	restart.swept = false;
	restart.quiet_waits = 0;
	restart.give_up_at = 0;
	event_add_timer_msec(zrouter.master, finish, NULL, QUIET_MS, &restart.t_finish);
}

/* Only bgpd can give a new zebra the shim's rules, and to end the sync would sweep them. */
static bool lacks_tenants_rules(void)
{
	return restart.holding && weft_kernel_has_rules();
}

static void watch(struct event *event)
{
	bool plain = !restart.has_bgpd && zserv_find_client(ZEBRA_ROUTE_BGP, 0);

	restart.plain_s = plain ? restart.plain_s + 1 : 0;
	if (restart.plain_s == PLAIN_BGPD_S) {
		/* Such a bgpd has zebra sweep its routes as usual. */
		restart.keeps_stale = false;
		remove_rules();
		weft_restart_bgpd_is_done();
	} else if (restart.give_up_at && monotime(NULL) >= restart.give_up_at &&
		   !kernel_had_our_routes() && !lacks_tenants_rules()) {
		weft_restart_bgpd_is_done();
	}
	event_add_timer(zrouter.master, watch, NULL, 1, &restart.t_watch);
}

static uint32_t stale_time_s(const struct zserv *client)
{
	const struct client_gr_info *info;
	uint32_t longest = 0;

	TAILQ_FOREACH (info, &client->gr_info_queue, gr_info)
		if (info->gr_enable)
			longest = MAX(longest, info->stale_removal_time);
	return longest;
}

/* Without --graceful_restart, those that were read from the kernel are about to be swept. */
static void note_if_kept(struct route_node *node, struct route_entry *route)
{
	restart.found_route |=
		!CHECK_FLAG(route->flags, ZEBRA_FLAG_SELFROUTE) || zrouter.t_rib_sweep;
}

static bool has_bgp_routes(void)
{
	restart.found_route = false;
	each_bgp_route(note_if_kept);
	return restart.found_route;
}

void weft_restart_bgpd_left(const struct zserv *client)
{
	bool steered = weft_groups_count() || weft_store_has(WEFT__CHANGE__OBJECT_RULES);

	restart.has_bgpd = false;
	restart.left_none = !has_bgp_routes();
	event_cancel(&restart.t_finish);
	if (steered && stale_time_s(client)) {
		restart.keeps_stale = true;
		restart.give_up_at = monotime(NULL) + stale_time_s(client);
		each_bgp_route(mark_stale);
	} else {
		restart.give_up_at = monotime(NULL) + BGPD_WAIT_S;
		remove_settings();
	}
}

static bool has_lost_routes(void)
{
	if (kernel_had_our_routes() || (restart.holding && restart.shim_forwards))
		return false;
	return !restart.left_none && !has_bgp_routes();
}

void weft_restart_bgpd_came(struct zserv *client, Weft__Hello *ours)
{
	event_cancel(&restart.t_finish);
	restart.has_bgpd = true;
	restart.give_up_at = 0;
	/* Some may have been in zebra's queue when the last one left. */
	if (restart.keeps_stale)
		each_bgp_route(mark_stale);
	if (restart.keeps_stale || kernel_had_our_routes())
		weft_forget_restart_time(client);

	ours->restarting = weft_restart_is_under_way() || kernel_had_our_routes();
	ours->last_set_id = weft_groups_highest_id();
	ours->keeps_kernel_rules = true;
	ours->lost_routes = has_lost_routes();
}

/* Given routes without the rules, even an empty shim would forward from one tenant to another. */
void weft_restart_shim_came(const Weft__Hello *hello)
{
	restart.shim_forwards = hello->restarting;
	restart.holding = !restart.synced && (hello->restarting || weft_kernel_has_rules());
}

bool weft_restart_holds_routes(void)
{
	return restart.holding;
}

void weft_restart_start(void)
{
	restart.give_up_at = monotime(NULL) + BGPD_WAIT_S;
	watch(NULL);
}

void weft_restart_stop(void)
{
	event_cancel(&restart.t_finish);
	event_cancel(&restart.t_watch);
}
