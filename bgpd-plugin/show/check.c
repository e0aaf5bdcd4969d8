// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * "show fabric check". A problem means that traffic is not steered as configured. A warning is
 * advice.
 */
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/paths/snapshot.h"
#include "bgpd-plugin/policy/sessions.h"
#include "bgpd-plugin/rib/audit.h"
#include "bgpd-plugin/rib/pathlists.h"
#include "bgpd-plugin/rib/restart.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/show/show.h"
#include "bgpd-plugin/state/neighbors.h"
#include "bgpd-plugin/static/hosts.h"
#include "bgpd-plugin/static/parallel.h"
#include "bgpd-plugin/static/tenants.h"

#define PROBLEM(view, ...) weft_put_format(&(view)->out, "Problem", NULL, __VA_ARGS__)
#define WARNING(view, ...) weft_put_format(&(view)->out, "Warning", NULL, __VA_ARGS__)

/* Past this many path sets with a problem, the rest are only counted. */
#define MAX_NAMED_SETS 4

static uint64_t digest_of(const struct weft_set *set)
{
	const struct weft_paths *paths = set->paths;
	uint64_t weights[WEFT_SNAPSHOT_MAX], digest = 0;

	for (size_t row = 0; row < paths->class_count; row++) {
		digest += weft_digest_class(paths->classes[row].id);
		weft_set_weights(set, row, weights);
		for (size_t i = 0; i < paths->member_count; i++)
			digest += weft_digest_weight(paths->classes[row].id,
						     &paths->members[i].nexthop, weights[i]);
	}
	return digest;
}

/* A neighbour without a mode is only a warning, since that is normal during a rollout. */
static void report_mismatches(struct weft_view *view, bool idle)
{
	struct peer *peer;
	uint32_t color;

	for_each_neighbor (peer, view->bgp) {
		enum weft_mismatch mismatch = weft_neighbor_mismatch(peer, &color);

		if (mismatch && idle == (mismatch == WEFT_MISMATCH_IDLE))
			weft_put_format(&view->out, idle ? "Warning" : "Problem", NULL,
					"neighbor %s %s", weft_peer_name(peer),
					weft_mismatch_format(peer));
	}
}

/* The kernel can forward by weights, and keep tenants apart, but no more. */
static bool needs_shim(const struct weft_config *config)
{
	return config->mode == WEFT_MODE_DYNAMIC || weft_config_has_colors(config) ||
	       weft_config_has_tenants(config) ||
	       (config->statics.pinning && (config->statics.uplink_count || weft_parallel_any()));
}

static void compare_sets(struct weft_view *view)
{
	const struct weft_set *set;
	size_t count = 0;

	/* bgpd and the shim are expected to differ while a change is on its way. */
	if (view->reply->zebra->backlog || view->writes_before != weft_sets_writes())
		return;

	TAILQ_FOREACH (set, &weft_sets.all, link) {
		const Weft__SetState *state = weft_reply_set(view->reply, set->id);

		if (set->paths->vrf_id != view->bgp->vrf_id || !weft_set_is_published(set) ||
		    (state && !state->error[0] && state->digest == digest_of(set)) ||
		    ++count > MAX_NAMED_SETS)
			continue;
		if (state && state->error[0])
			PROBLEM(view, "path set %u is not programmed: %s", set->id, state->error);
		else
			PROBLEM(view, "path set %u is missing or different in weft-shim", set->id);
	}
	if (count > MAX_NAMED_SETS)
		PROBLEM(view, "%zu more path sets are not programmed as they should be",
			count - MAX_NAMED_SETS);
}

static void report_loss(struct weft_view *view, const char *port, uint32_t ppm, const char *verb)
{
	if (ppm)
		PROBLEM(view, "%s loses %.3g%% of what it %s", port, ppm * 100.0 / WEFT_ALL_PPM,
			verb);
}

static bool has_neighbor(struct bgp *bgp, const struct interface *ifp)
{
	struct peer *peer;

	for_each_neighbor (peer, bgp)
		if (weft_peer_last_port(peer) == ifp)
			return true;
	return false;
}

static void report_links(struct weft_view *view)
{
	struct vrf *vrf = vrf_lookup_by_id(view->bgp->vrf_id);
	struct interface *ifp;

	FOR_ALL_INTERFACES (vrf, ifp) {
		struct weft_link_health health = weft_link_health_of(ifp);

		report_loss(view, ifp->name, health.sent_ppm, "sends");
		report_loss(view, ifp->name, health.received_ppm, "receives");
		if (weft_flaps_hold(&health.flaps, weft_now_ms()) && has_neighbor(view->bgp, ifp))
			PROBLEM(view,
				"%s is flapping: it has gone down %u times, and is held out for %" PRIu64
				" s more",
				ifp->name, health.flaps.count,
				(health.flaps.held_until_ms - weft_now_ms()) / 1000);
		if (weft_link_is_kept(ifp))
			PROBLEM(view, "%s stays in use, as draining it would leave too little",
				ifp->name);
	}
}

static size_t count_routes_without_room(vrf_id_t vrf_id)
{
	const struct weft_pathlist *pathlist;
	const struct weft_set *set;
	size_t count = 0;

	LIST_FOREACH (pathlist, &weft_sets.all_pathlists, link)
		if (pathlist->paths.vrf_id == vrf_id && pathlist->paths.kind == WEFT_PATHS_SHARED)
			count += pathlist->route_count;
	TAILQ_FOREACH (set, &weft_sets.all, link)
		if (set->paths->vrf_id == vrf_id)
			count -= set->route_count;
	return count;
}

static void find_problems(struct weft_view *view)
{
	size_t without_room = count_routes_without_room(view->bgp->vrf_id);
	const Weft__ZebraStatus *zebra = view->reply->zebra;
	const Weft__ShimStatus *shim = view->reply->shim;

	if (without_room)
		PROBLEM(view, "%zu routes have no path set, as the limit of %d is reached",
			without_room, WEFT_MAX_SETS);
	report_mismatches(view, false);
	report_links(view);
	if (weft_restart_waiting_for())
		PROBLEM(view, "bgpd has restarted, and is waiting for %s",
			weft_restart_waiting_for());
	else if (zebra && zebra->restarting)
		PROBLEM(view, "routes from before a restart have yet to be replaced");
	if (!zebra || (!shim && (zebra->shim_connected || needs_shim(weft_config_of(view->bgp)))))
		PROBLEM(view, "%s", weft_view_no_shim_reason(view));
	if (!zebra)
		return;

	for (size_t i = 0; i < zebra->n_failed_sets; i++)
		PROBLEM(view, "path set %u is not installed in the kernel", zebra->failed_sets[i]);
	for (size_t i = 0; shim && i < shim->n_problems; i++)
		PROBLEM(view, "weft-shim: %s", shim->problems[i]);
	if (shim && shim->synchronized)
		compare_sets(view);
}

static void warn_of_sessions(struct weft_view *view)
{
	struct peer *peer;

	for_each_neighbor (peer, view->bgp)
		if (peer_established(peer->connection) && peer->nexthop.ifp &&
		    !if_is_loopback(peer->nexthop.ifp) && !weft_session_speed_bytes_per_s(peer))
			WARNING(view, "the speed of %s is unknown: set its \"bandwidth\"",
				peer->nexthop.ifp->name);
}

static void warn_of_classes(struct weft_view *view, const struct weft_config *config)
{
	const struct weft_rule *classes = config->colors.classes;

	for (size_t i = 0; i < config->colors.class_count; i++) {
		size_t earlier = 0;

		while (earlier < i && !weft_rule_shadows(&classes[earlier], &classes[i]))
			earlier++;
		if (weft_rule_is_impossible(&classes[i]))
			WARNING(view,
				"class %u can never match: no packet has both a VNI and a queue pair",
				classes[i].id);
		else if (earlier < i)
			WARNING(view, "class %u can never match: class %u takes all its packets",
				classes[i].id, classes[earlier].id);
	}
}

static void warn_of_tenants(struct weft_view *view, const struct weft_config *config)
{
	const struct weft_static_config *statics = &config->statics;
	struct interface *ifp;

	if (!statics->pinning && statics->pin_count)
		WARNING(view, "pins do nothing outside static mode");
	if (!statics->pinning && !statics->tenant_count)
		return;
	if (!statics->uplink_count && statics->tenant_count)
		WARNING(view, "tenants reach no other leaf without \"bgp fabric uplinks\"");
	else if (!statics->uplink_count && statics->pin_count)
		WARNING(view, "nothing is pinned without \"bgp fabric uplinks\"");
	for (size_t i = 0; i < statics->uplink_count; i++)
		if (!ifname2ifindex(statics->uplinks[i], VRF_DEFAULT))
			WARNING(view, "uplink %s does not exist", statics->uplinks[i]);
	for (size_t i = 0; i < statics->tenant_count; i++) {
		const struct weft_tenant *tenant = &statics->tenants[i];

		if (!tenant->route_target)
			WARNING(view, "tenant %s has no route target, so its hosts stay local",
				tenant->name);
		if (tenant->vrf && weft_tenant_place(tenant).vrf_id == VRF_DEFAULT)
			WARNING(view, "VRF %s of tenant %s does not exist", tenant->vrf,
				tenant->name);
	}
	FOR_ALL_INTERFACES (vrf_lookup_by_id(view->bgp->vrf_id), ifp)
		if (ifp->ifindex && weft_port_refused_hosts(ifp->ifindex))
			WARNING(view, "%s has %u hosts over the limit of %u", ifp->name,
				weft_port_refused_hosts(ifp->ifindex), statics->hosts_per_port);
}

static void find_warnings(struct weft_view *view)
{
	const Weft__ZebraStatus *zebra = view->reply->zebra;
	const Weft__ShimStatus *shim = view->reply->shim;

	warn_of_sessions(view);
	weft_warn_of_restarts(view);
	report_mismatches(view, true);
	warn_of_classes(view, weft_config_of(view->bgp));
	warn_of_tenants(view, weft_config_of(view->bgp));
	if (!zebra)
		return;
	if (!zebra->shim_connected && !needs_shim(weft_config_of(view->bgp)))
		WARNING(view, "the kernel forwards, and a reweight moves more flows: %s",
			weft_view_no_shim_reason(view));
	if (shim && !shim->synchronized)
		WARNING(view, "weft-shim is still being sent its tables");
	for (size_t i = 0; shim && i < shim->n_warnings; i++)
		WARNING(view, "weft-shim: %s", shim->warnings[i]);
	if (zebra->audit && zebra->audit->unfinished)
		WARNING(view,
			"zebra has yet to read the kernel's routes: a later check lists any repairs");
	if (zebra->routes_carry_weights)
		WARNING(view,
			"zebra does not send nexthop groups, so a reweight rewrites every route");
	if (zebra->nexthop_compat_mode)
		WARNING(view, "net.ipv4.nexthop_compat_mode is 1, which makes reweights slow");
}

/* What an audit has found during this very check is a problem. */
static void report_new_repairs(struct weft_view *view, const Weft__Audit *audit)
{
	for (size_t i = 0; audit && i < audit->n_repairs; i++)
		if (audit->repairs[i]->just_found)
			PROBLEM(view, "%s: repairing", audit->repairs[i]->what);
}

static void put_earlier_repairs(struct weft_output *out, const Weft__Audit *audit)
{
	for (size_t i = 0; audit && i < audit->n_repairs; i++) {
		if (audit->repairs[i]->just_found)
			continue;
		weft_open_row(out);
		weft_put_age(out, "Age", "ageMs", weft_now_ms() - audit->repairs[i]->age_ms);
		weft_put_text(out, "Repaired", "what", audit->repairs[i]->what);
	}
}

int weft_draw_check(struct weft_view *view)
{
	const struct weft_config *config = weft_config_of(view->bgp);
	struct weft_output *out = &view->out;
	const Weft__Audit *audits[] = {
		weft_audit_compare(view->reply->zebra, view->writes_before),
		view->reply->zebra ? view->reply->zebra->audit : NULL,
		view->reply->shim ? view->reply->shim->audit : NULL,
	};
	bool ok;

	weft_open_list(out, "problems");
	if (weft_config_is_active(config) || weft_config_has_tenants(config))
		find_problems(view);
	else if (config->statics.tenant_count)
		PROBLEM(view, "tenants are not kept apart, as no \"bgp fabric mode\" is set");
	for (size_t i = 0; i < array_size(audits); i++)
		report_new_repairs(view, audits[i]);
	ok = !weft_list_length(out);
	weft_close(out);

	weft_open_list(out, "warnings");
	if (config->mode == WEFT_MODE_OFF)
		WARNING(view, "no \"bgp fabric mode\" is set, so Weft changes nothing");
	else
		find_warnings(view);
	weft_warn_of_neighbors(view);
	weft_close(out);

	weft_open_table(out, "repairs");
	for (size_t i = 0; i < array_size(audits); i++)
		put_earlier_repairs(out, audits[i]);
	weft_close_table(out);
	weft_put_bool(out, NULL, "ok", ok);
	weft_say(out, "%s\n", ok ? "No problems found" : "Problems found");
	return CMD_SUCCESS;
}
