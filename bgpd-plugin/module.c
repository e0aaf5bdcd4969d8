// SPDX-License-Identifier: GPL-2.0-or-later
/* bgpd -M weft: registers every hook, and hands bgpd's and zebra's events to the layers. */
#include "bgpd-plugin/base/frr.h"

#include "lib/libfrr.h"
#include "lib/module.h"

#include "bgpd-plugin/base/schedule.h"
#include "bgpd-plugin/config/cli.h"
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/config/debug.h"
#include "bgpd-plugin/config/northbound.h"
#include "bgpd-plugin/policy/capability.h"
#include "bgpd-plugin/policy/default_route.h"
#include "bgpd-plugin/policy/edge.h"
#include "bgpd-plugin/policy/export.h"
#include "bgpd-plugin/policy/import.h"
#include "bgpd-plugin/policy/sessions.h"
#include "bgpd-plugin/refresh.h"
#include "bgpd-plugin/rib/audit.h"
#include "bgpd-plugin/rib/boot.h"
#include "bgpd-plugin/rib/install.h"
#include "bgpd-plugin/rib/restart.h"
#include "bgpd-plugin/rib/routes.h"
#include "bgpd-plugin/rib/selected.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/show/show.h"
#include "bgpd-plugin/state/heard.h"
#include "bgpd-plugin/state/links.h"
#include "bgpd-plugin/state/neighbors.h"
#include "bgpd-plugin/state/stack.h"
#include "bgpd-plugin/static/hosts.h"
#include "bgpd-plugin/static/parallel.h"
#include "bgpd-plugin/static/ports.h"
#include "bgpd-plugin/zebra/client.h"
#include "bgpd-plugin/zebra/drain_watch.h"

/* The hooks that Weft's patches add to bgpd, and our callback for each. */
#define PATCHED_HOOKS(X)                                          \
	X(bgp_route_import, weft_route_import)                    \
	X(bgp_damp_exempt, weft_only_values_change)               \
	X(bgp_selection_postponed, weft_boot_postpones_selection) \
	X(bgp_route_selecting, weft_route_selecting)              \
	X(bgp_route_selecting, weft_selection_begins)             \
	X(bgp_route_selected, weft_selection_ends)                \
	X(bgp_route_export_path, weft_route_export_path)          \
	X(bgp_route_export, weft_route_export)                    \
	X(bgp_default_export, weft_default_export)                \
	X(bgp_zebra_route_add, weft_route_add)                    \
	X(bgp_zebra_route_delete, weft_route_delete)              \
	X(bgp_updgrp_module_key, weft_session_key)                \
	X(bgp_capability_write, weft_capability_write)            \
	X(bgp_capability_unknown, weft_capability_read)           \
	X(bgp_forwarding_lost, weft_restart_lost_routes)          \
	X(bgp_open_refused, weft_capability_refuse)               \
	X(bgp_aigp_session, weft_session_has_aigp)                \
	X(bgp_path_color_claimed, weft_claims_color)              \
	X(zclient_connected, weft_zebra_connected)                \
	X(zclient_message, weft_zebra_message)                    \
	X(peer_deleted, on_peer_deleted)

#define DECLARE_PATCHED(hook, callback) WEFT_PATCHED(_hook_##hook);
#define AND_IS_THERE(hook, callback) &&WEFT_GUARD_PATCHED(_hook_##hook)
#define REGISTER(hook, callback) hook_register(hook, callback);

PATCHED_HOOKS(DECLARE_PATCHED)

static int on_peer_deleted(struct peer *peer)
{
	/* bgpd also deletes the stand-ins that it makes for incoming connections. */
	if (CHECK_FLAG(peer->flags, PEER_FLAG_CONFIG_NODE) ||
	    CHECK_FLAG(peer->sflags, PEER_STATUS_GROUP))
		if (weft_peer_name(peer))
			weft_northbound_prune(peer->bgp, weft_peer_name(peer));
	return 0;
}

/* A deleted peer still changes state, on its way out. */
static int on_peer_status(struct peer *peer)
{
	weft_restart_session_changed(peer);
	if (peer_established(peer->connection))
		weft_edge_session_established(peer);
	weft_refresh_peer(peer);
	if (peer->connection->status == Deleted)
		weft_neighbor_forget(peer);
	return 0;
}

static int on_router_id(struct bgp *bgp, bool withdraw)
{
	weft_refresh_sessions();
	return 0;
}

static int on_instance_deleted(struct bgp *bgp)
{
	weft_northbound_prune(bgp, NULL);
	weft_config_forget(bgp);
	weft_refresh_leave(bgp);
	weft_routes_forget(bgp);
	weft_tenants_refresh();
	return 0;
}

static void on_zebra_connected(void)
{
	weft_restart_register_again();
	weft_links_zebra_came();
	weft_tables_unsend();
}

static void on_zebra_replay(void)
{
	weft_routes_replay();
	weft_refresh_sessions();
}

static void on_zebra_report(const Weft__Report *report)
{
	if (report->links)
		weft_links_take(report->links);
	if (report->loss)
		weft_links_take_loss(report->loss);
	if (report->stack) {
		weft_stack_take(report->stack);
		weft_links_review();
		weft_refresh_sessions();
	}
	weft_heard_take(report);
	if (report->hosts)
		weft_hosts_take(report->hosts);
	if (report->hosts && report->hosts->complete)
		weft_restart_hosts_reported();
}

static void on_zebra_reply(const Weft__Reply *reply)
{
	weft_show_answer(reply);
	weft_audit_answer(reply);
	weft_drain_watch_take(reply);
}

static void on_address_changed(void)
{
	if (weft_any_mode_is_set())
		weft_refresh_sessions();
}

static const struct weft_zebra_events zebra_events = {
	.connected = on_zebra_connected,
	.hello = weft_restart_zebra_came,
	.replay = on_zebra_replay,
	.report = on_zebra_report,
	.reply = on_zebra_reply,
	.address_changed = on_address_changed,
};

static int weft_start(struct event_loop *loop)
{
	weft_routes_start();
	weft_zebra_start(&zebra_events);
	weft_restart_start();
	weft_audit_start();
	weft_northbound_start();
	weft_cli_capacity_init();
	weft_cli_dynamic_init();
	weft_cli_static_init();
	weft_cli_colors_init();
	weft_cli_sessions_init();
	weft_show_init();
	weft_debug_init();
	return 0;
}

static int weft_stop(void)
{
	weft_show_stop();
	weft_audit_stop();
	weft_restart_stop();
	weft_refresh_stop();
	weft_default_routes_stop();
	weft_zebra_stop();
	weft_sets_stop();
	weft_links_stop();
	return 0;
}

static int weft_fini(void)
{
	weft_links_fini();
	weft_stack_fini();
	weft_neighbors_forget_all();
	weft_hosts_forget_all();
	weft_downlinks_fini();
	weft_parallel_fini();
	return 0;
}

static bool fits_this_frr(void)
{
	return weft_guard_version() PATCHED_HOOKS(AND_IS_THERE) &&
	       WEFT_GUARD_PATCHED(nb_module_register) &&
	       WEFT_GUARD_PATCHED(bgp_path_info_to_ipv6_nexthop) && WEFT_GUARD_QOBJ(bgp) &&
	       WEFT_GUARD_QOBJ(peer) && WEFT_GUARD_QOBJ(interface);
}

static int weft_init(void)
{
	if (!fits_this_frr() || nb_module_register(&weft_yang_info) != NB_OK)
		return -1;

	weft_refresh_init();
	PATCHED_HOOKS(REGISTER)
	hook_register(bgp_inst_config_write, weft_northbound_write);
	hook_register(bgp_inst_delete, on_instance_deleted);
	hook_register(peer_status_changed, on_peer_status);
	hook_register(bgp_routerid_update, on_router_id);
	hook_register(if_real, weft_link_changed);
	hook_register(if_up, weft_link_changed);
	hook_register(if_down, weft_link_changed);
	hook_register(if_unreal, weft_link_deleted);
	hook_register(frr_late_init, weft_start);
	hook_register(frr_early_fini, weft_stop);
	hook_register(frr_fini, weft_fini);
	return 0;
}

FRR_MODULE_SETUP(.name = "bgpd_weft", .version = WEFT_VERSION,
		 .description = "Weft: traffic steering in Clos fabrics", .init = weft_init);
