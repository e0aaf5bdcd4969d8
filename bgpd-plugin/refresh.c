// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/refresh.h"

#include "lib/workqueue.h"

#include "bgpd-plugin/base/events.h"
#include "bgpd-plugin/base/schedule.h"
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/paths/aggregates.h"
#include "bgpd-plugin/policy/channel.h"
#include "bgpd-plugin/policy/import.h"
#include "bgpd-plugin/policy/sessions.h"
#include "bgpd-plugin/rib/pathlists.h"
#include "bgpd-plugin/rib/restart.h"
#include "bgpd-plugin/rib/routes.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/shim/rule_list.h"
#include "bgpd-plugin/shim/settings.h"
#include "bgpd-plugin/state/heard.h"
#include "bgpd-plugin/state/links.h"
#include "bgpd-plugin/state/neighbors.h"
#include "bgpd-plugin/static/hosts.h"
#include "bgpd-plugin/static/kernel_rules.h"
#include "bgpd-plugin/static/parallel.h"
#include "bgpd-plugin/static/pins.h"
#include "bgpd-plugin/static/ports.h"
#include "bgpd-plugin/zebra/client.h"
#include "bgpd-plugin/zebra/drain_watch.h"

static bool stopped;

static void send_policy(void)
{
	ProtobufCBinaryData changes[3];
	size_t count = 0;

	if (!weft_restart_keeps_rules()) {
		changes[count++] = weft_kernel_rules_pack();
		changes[count++] = weft_rule_list_pack();
	}
	if (!weft_restart_keeps_settings())
		changes[count++] = weft_settings_pack();
	weft_zebra_send_changes(changes, count);
}

/* Adverts and commands wait while bgpd selects paths, and each takes several turns of its loop. */
static void pace_selection(void)
{
	static unsigned long bgpds_own_us;
	struct listnode *node;
	struct bgp *bgp;

	for (ALL_LIST_ELEMENTS_RO(bm->bgp, node, bgp)) {
		if (!bgp->process_queue)
			continue;
		bgpds_own_us = bgpds_own_us ?: bgp->process_queue->spec.yield;
		bgp->process_queue->spec.yield = weft_config_is_active(weft_config_of(bgp))
							 ? EVENT_YIELD_TIME_SLOT
							 : bgpds_own_us;
	}
}

static void refresh_sessions(bool config_changed)
{
	if (config_changed) {
		pace_selection();
		weft_links_review();
	}
	if (weft_uplinks_refresh())
		weft_refresh_routes();
	if (weft_parallel_refresh())
		weft_refresh_routes();
	weft_sessions_refresh();
	weft_drain_watch_refresh();
	weft_channel_refresh_ports();
	weft_refresh_origins();
	if (config_changed) {
		weft_pathlists_recompute_all();
		weft_sets_republish();
	}

	/* A tenant's table is filled before any rule points at it. */
	weft_downlinks_refresh();
	weft_hosts_refresh();
	weft_tenants_refresh();
	send_policy();
}

static bool refresh_origins(void)
{
	struct weft_origins origins = weft_origins_review();
	ProtobufCBinaryData change;

	if (!weft_restart_keeps_rules()) {
		change = weft_channel_pack(&origins);
		weft_zebra_send_changes(&change, 1);
	}
	weft_routes_review_aggregates();
	return origins.is_settling;
}

static void refresh_prefix(struct bgp_dest *dest)
{
	weft_import_refresh(dest);
	weft_route_refresh(dest);
}

/* The weights follow at once. The walk is for the prefixes that have no path set. */
static void refresh_links(void)
{
	if (stopped || !weft_any_mode_is_set())
		return;
	weft_uplinks_refresh();
	weft_pathlists_recompute_all();
	weft_refresh_sessions();
	weft_refresh_routes();
}

/* Every path set then leaves the neighbour at once, and in place, however many prefixes it had. */
static void note_lost_session(const struct peer *peer)
{
	const struct interface *port = weft_peer_last_port(peer);

	if (port && !if_is_loopback(port) && !bm->terminating &&
	    !weft_port_has_session(peer->bgp, port))
		weft_link_lost_sessions(port);
}

static void announce_session(const struct peer *peer, bool up)
{
	const struct interface *port = weft_peer_last_port(peer);

	if (weft_config_of(peer->bgp)->mode == WEFT_MODE_OFF || bm->terminating)
		return;
	weft_event_change(up ? LOG_NOTICE : LOG_WARNING,
			  up ? "it is established" : peer_down_str[peer->last_reset],
			  "the session with %s on %s is %s", peer->hostname ?: peer->host,
			  port ? port->name : "no port", up ? "up" : "down");
}

void weft_refresh_peer(struct peer *peer)
{
	bool was_established = peer->connection->ostatus == Established;

	if (stopped || (!was_established && !peer_established(peer->connection)))
		return;
	announce_session(peer, !was_established);
	if (!was_established) {
		weft_neighbor_of(peer)->established_ms = weft_now_ms();
		weft_neighbor_of(peer)->last_router_id = ntohl(peer->remote_id.s_addr);
	} else {
		note_lost_session(peer);
	}
	if (weft_uplinks_refresh())
		weft_refresh_routes();
	if (weft_any_mode_is_set())
		weft_refresh_sessions();
}

void weft_refresh_init(void)
{
	static const struct weft_refresh_jobs jobs = { refresh_sessions, refresh_origins,
						       refresh_prefix };
	static const struct weft_link_events link_events = { refresh_links,
							     weft_pathlists_recompute_all };

	weft_schedule_init(&jobs);
	weft_links_init(&link_events);
	weft_heard_start(weft_pathlists_follow_heard);
}

void weft_refresh_stop(void)
{
	stopped = true;
	weft_pins_stop();
	weft_drain_watch_stop();
	weft_schedule_stop();
	weft_heard_stop();
	weft_announce_stop();
	weft_origins_stop();
	weft_aggregates_stop();
}
