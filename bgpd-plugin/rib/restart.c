// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/rib/restart.h"

#include "lib/workqueue.h"

#include "bgpd-plugin/base/events.h"
#include "bgpd-plugin/base/schedule.h"
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/rib/routes.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/state/neighbors.h"
#include "bgpd-plugin/static/ports.h"
#include "bgpd-plugin/zebra/client.h"

#define POLL_MS 50
/* After this we take it that there is no "router bgp" to come. */
#define CONFIG_WAIT_MS 120000
/* Traffic cannot follow a remote failure meanwhile, so a dead neighbour is not waited for long. */
#define SESSION_WAIT_MS 15000
#define INSTALL_WAIT_MS 10000
/*
 * In place of End-of-RIB, from a neighbour that sends none or may be waiting for ours. FRR with
 * suppress-fib-pending takes over 2 s to send its first UPDATE.
 */
#define SILENCE_MS 5000
/* For Weft's own timers to act on the last change. */
#define SETTLE_MS 150

enum phase {
	CONFIGURING,
	LEARNING,
	INSTALLING,
	/* A neighbour that restarted with us sends its routes only once it has ours. */
	ADVERTISING,
	RUNNING,
};

static struct {
	enum phase phase;
	bool warm;     /* zebra or the shim forwards by an earlier bgpd's routes */
	bool owes_end; /* of its sync, to zebra */
	bool has_hosts;
	uint64_t lost_ms; /* when we learnt that no earlier route forwards, or 0 */
	uint64_t since_ms, busy_ms;
	uint64_t updates, heard_ms;
	struct event *t_poll;
} restart;

static uint64_t phase_ms(void)
{
	return weft_now_ms() - restart.since_ms;
}

static bool is_steered(const struct bgp *bgp)
{
	const struct weft_config *config = weft_config_of(bgp);

	return weft_config_is_active(config) || weft_config_has_tenants(config);
}

static void hold(struct bgp *bgp)
{
	if (restart.warm && restart.phase <= LEARNING && is_steered(bgp))
		bgp_hold_updates(bgp);
}

static void each_instance(void (*visit)(struct bgp *bgp))
{
	struct listnode *node;
	struct bgp *bgp;

	for (ALL_LIST_ELEMENTS_RO(bm->bgp, node, bgp))
		visit(bgp);
}

static bool may_come_up(struct peer *peer)
{
	const struct interface *port =
		peer->conf_if ? if_lookup_by_name(peer->conf_if, peer->bgp->vrf_id) : NULL;

	return CHECK_FLAG(peer->flags, PEER_FLAG_CONFIG_NODE) && !BGP_PEER_START_SUPPRESSED(peer) &&
	       (peer->conf_if ? port && if_is_operative(port) : peer_active(peer->connection));
}

static bool has_sent_all(const struct peer *peer)
{
	afi_t afi;
	safi_t safi;

	FOREACH_AFI_SAFI (afi, safi)
		if (peer->afc_nego[afi][safi] &&
		    !CHECK_FLAG(peer->af_sflags[afi][safi], PEER_STATUS_EOR_RECEIVED))
			return false;
	return true;
}

static bool is_awaited(struct peer *peer)
{
	if (!peer_established(peer->connection))
		return restart.phase == LEARNING && phase_ms() < SESSION_WAIT_MS &&
		       may_come_up(peer);
	if (has_sent_all(peer) || phase_ms() >= peer->bgp->select_defer_time * 1000ULL)
		return false;
	return weft_now_ms() - restart.heard_ms < SILENCE_MS ||
	       (CHECK_FLAG(peer->flags, PEER_FLAG_GRACEFUL_RESTART) &&
		CHECK_FLAG(peer->cap, PEER_CAP_RESTART_RCV) &&
		!CHECK_FLAG(peer->cap, PEER_CAP_GRACEFUL_RESTART_R_BIT_RCV));
}

static struct peer *awaited_neighbor(void)
{
	struct listnode *bgp_node, *peer_node;
	struct peer *peer;
	struct bgp *bgp;

	for (ALL_LIST_ELEMENTS_RO(bm->bgp, bgp_node, bgp))
		for (ALL_LIST_ELEMENTS_RO(bgp->peer, peer_node, peer))
			if (is_awaited(peer))
				return peer;
	return NULL;
}

/* Only those that owe us End-of-RIB count, as the others may never fall silent. */
static void listen_to_neighbors(void)
{
	struct listnode *bgp_node, *peer_node;
	uint64_t updates = 0;
	struct peer *peer;
	struct bgp *bgp;

	for (ALL_LIST_ELEMENTS_RO(bm->bgp, bgp_node, bgp))
		for (ALL_LIST_ELEMENTS_RO(bgp->peer, peer_node, peer))
			if (peer_established(peer->connection) && !has_sent_all(peer))
				updates += 1 + peer->update_in;
	if (updates != restart.updates)
		restart.heard_ms = weft_now_ms();
	restart.updates = updates;
}

static bool awaits_hosts(void)
{
	return weft_tenant_subnets().count && !restart.has_hosts && phase_ms() < SESSION_WAIT_MS;
}

static bool is_selecting(void)
{
	struct listnode *node;
	struct bgp *bgp;

	for (ALL_LIST_ELEMENTS_RO(bm->bgp, node, bgp))
		if (!work_queue_empty(bgp->process_queue) || bgp_update_delay_active(bgp))
			return true;
	return !TAILQ_EMPTY(&weft_sets.unsettled) || weft_refresh_is_walking();
}

/* Under suppress-fib-pending, End-of-RIB would otherwise overtake the routes. */
static bool is_installing(void)
{
	if (zebra_announce_count(&bm->zebra_announce_head))
		return true;
	for (const struct weft_prefix_state *state = NULL;
	     restart.phase == INSTALLING && (state = weft_prefix_state_after(state));)
		if (CHECK_FLAG(state->dest->flags, BGP_NODE_FIB_INSTALL_PENDING) &&
		    !CHECK_FLAG(state->dest->flags, BGP_NODE_FIB_INSTALLED))
			return true;
	return false;
}

static void enter(enum phase phase)
{
	restart.phase = phase;
	restart.since_ms = restart.busy_ms = restart.heard_ms = weft_now_ms();
	weft_refresh_sessions();
}

/* Whether the neighbours have had their say, and it has been acted on. Churn is not waited out. */
static bool has_learned(void)
{
	static uint64_t heard_all_ms;
	uint64_t now_ms = weft_now_ms();

	listen_to_neighbors();
	if (awaited_neighbor() || awaits_hosts())
		restart.busy_ms = heard_all_ms = now_ms;
	else if (is_selecting() && now_ms - MAX(heard_all_ms, restart.since_ms) < INSTALL_WAIT_MS)
		restart.busy_ms = now_ms;
	return now_ms - restart.busy_ms >= SETTLE_MS;
}

static void advance(void)
{
	if (restart.phase == CONFIGURING && !bgp_config_inprocess() &&
	    (listcount(bm->bgp) || phase_ms() >= CONFIG_WAIT_MS))
		enter(restart.warm ? LEARNING : RUNNING);
	if (restart.phase == LEARNING && has_learned()) {
		enter(INSTALLING);
		each_instance(bgp_release_zebra_updates);
	} else if (restart.phase == INSTALLING &&
		   (!is_installing() || phase_ms() >= INSTALL_WAIT_MS)) {
		enter(ADVERTISING);
		each_instance(bgp_release_peer_updates);
	} else if (restart.phase == ADVERTISING && has_learned()) {
		enter(RUNNING);
		weft_event_change(LOG_NOTICE, "bgpd has restarted",
				  "the earlier routes have been replaced");
	}
}

static void poll_progress(struct event *event)
{
	each_instance(hold);
	advance();
	if (restart.phase == RUNNING && restart.owes_end && !weft_refresh_is_walking() &&
	    !is_installing()) {
		restart.owes_end = false;
		weft_zebra_end_sync();
	}
	if (restart.phase != RUNNING || restart.owes_end)
		event_add_timer_msec(bm->master, poll_progress, NULL, POLL_MS, &restart.t_poll);
}

void weft_restart_zebra_came(const Weft__Hello *hello)
{
	static bool met;

	if (!met) {
		weft_sets_number_after(hello->last_set_id);
		restart.warm = hello->restarting;
		restart.lost_ms = hello->lost_routes ? weft_now_ms() : 0;
		if (restart.warm && restart.phase == RUNNING)
			enter(LEARNING);
	}
	met = restart.owes_end = true;
	event_add_timer_msec(bm->master, poll_progress, NULL, POLL_MS, &restart.t_poll);
}

void weft_restart_session_changed(struct peer *peer)
{
	hold(peer->bgp);
}

void weft_restart_hosts_reported(void)
{
	restart.has_hosts |= restart.phase != CONFIGURING;
}

bool weft_restart_keeps_settings(void)
{
	return restart.phase == CONFIGURING;
}

bool weft_restart_keeps_rules(void)
{
	return restart.phase <= LEARNING;
}

/* A neighbour keeps our routes until our first session, or for the restart time (RFC 4724 4.2). */
int weft_restart_lost_routes(struct peer *peer)
{
	return restart.lost_ms && is_steered(peer->bgp) && !bgp_option_check(BGP_OPT_NO_FIB) &&
	       !weft_neighbor_of(peer)->established_ms &&
	       weft_now_ms() - restart.lost_ms < peer->bgp->restart_time * 1000ULL;
}

const char *weft_restart_waiting_for(void)
{
	static char text[INET6_ADDRSTRLEN + 64];
	const struct peer *peer;

	if (restart.phase == RUNNING)
		return NULL;
	if (restart.phase == CONFIGURING)
		return "the end of its configuration";
	peer = awaited_neighbor();
	if (!peer)
		return awaits_hosts() ? "weft-shim's list of hosts" : "its routes to be installed";
	snprintf(text, sizeof(text), "the routes of neighbor %s", weft_peer_name(peer));
	return text;
}

/* bgpd thinks that zebra knows already, and its next restart would then not be graceful. */
static void ask_for_graceful_restart(struct bgp *bgp)
{
	if (is_steered(bgp) && bgp->present_zebra_gr_state == ZEBRA_GR_ENABLE)
		bgp_zebra_send_capabilities(bgp, false);
}

void weft_restart_register_again(void)
{
	each_instance(ask_for_graceful_restart);
}

void weft_restart_start(void)
{
	restart.since_ms = weft_now_ms();
	event_add_timer_msec(bm->master, poll_progress, NULL, POLL_MS, &restart.t_poll);
}

/*
 * bfdd takes our BFD sessions down once we leave zebra. A neighbour that learns of that while its
 * BGP session is up takes it for a failed link, and flushes our routes.
 */
static void close_sessions(struct bgp *bgp)
{
	struct listnode *node;
	struct peer *peer;

	for (ALL_LIST_ELEMENTS_RO(bgp->peer, node, peer))
		if (peer_established(peer->connection) && BGP_PEER_GRACEFUL_RESTART_CAPABLE(peer))
			shutdown(peer->connection->fd, SHUT_WR);
}

/* On its way out bgpd withdraws every route from zebra, even under graceful restart. */
static void leave_routes(struct bgp *bgp)
{
	if (!is_steered(bgp) || bgp->present_zebra_gr_state != ZEBRA_GR_ENABLE || zclient->sock < 0)
		return;
	each_instance(close_sessions);
	zclient_stop(zclient);
}

void weft_restart_stop(void)
{
	event_cancel(&restart.t_poll);
	each_instance(leave_routes);
}
