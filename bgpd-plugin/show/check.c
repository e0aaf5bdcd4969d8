// SPDX-License-Identifier: GPL-2.0-or-later
/* "show fabric check" */
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/paths/snapshot.h"
#include "bgpd-plugin/policy/sessions.h"
#include "bgpd-plugin/rib/audit.h"
#include "bgpd-plugin/rib/pathlists.h"
#include "bgpd-plugin/rib/restart.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/show/findings.h"
#include "bgpd-plugin/state/neighbors.h"
#include "bgpd-plugin/static/hosts.h"
#include "bgpd-plugin/static/parallel.h"
#include "bgpd-plugin/static/tenants.h"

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
static void report_mismatches(struct weft_view *view)
{
	struct peer *peer;
	uint32_t color;

	for_each_neighbor (peer, view->bgp) {
		enum weft_mismatch mismatch = weft_neighbor_mismatch(peer, &color);

		if (mismatch)
			weft_found_at_neighbor(mismatch == WEFT_MISMATCH_IDLE
						       ? WEFT_NEIGHBOR_IDLE
						       : WEFT_NEIGHBOR_MISMATCH,
					       peer, "%s", weft_mismatch_format(peer));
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
			weft_found(WEFT_NOT_PROGRAMMED, NULL, "path set %u is not programmed: %s",
				   set->id, state->error);
		else
			weft_found(WEFT_NOT_PROGRAMMED, NULL,
				   "path set %u is missing or different in weft-shim", set->id);
	}
	if (count > MAX_NAMED_SETS)
		weft_found(WEFT_NOT_PROGRAMMED, NULL,
			   "%zu more path sets are not programmed as they should be",
			   count - MAX_NAMED_SETS);
}

static void report_loss(const char *port, uint32_t ppm, const char *verb)
{
	if (ppm)
		weft_found(WEFT_LINK_LOSSY, port, "%s loses %.3g%% of what it %s", port,
			   ppm * 100.0 / WEFT_ALL_PPM, verb);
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

		report_loss(ifp->name, health.sent_ppm, "sends");
		report_loss(ifp->name, health.received_ppm, "receives");
		if (weft_flaps_hold(&health.flaps, weft_now_ms()) && has_neighbor(view->bgp, ifp))
			weft_found(
				WEFT_LINK_FLAPPING, ifp->name,
				"%s is flapping: it has gone down %u times, and is held out for %" PRIu64
				" s more",
				ifp->name, health.flaps.count,
				(health.flaps.held_until_ms - weft_now_ms()) / 1000);
		if (weft_link_is_kept(ifp))
			weft_found(WEFT_LINK_KEPT, ifp->name,
				   "%s stays in use, as draining it would leave too little",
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

/* What the shim has found. It may be of another version, with kinds that we do not know. */
static void pass_on(char **texts, size_t count, Weft__FindingKind **kinds, size_t kind_count,
		    enum weft_finding unknown)
{
	for (size_t i = 0; i < count; i++)
		weft_found(i < kind_count ? weft_finding_named(kinds[i]->code, unknown) : unknown,
			   i < kind_count ? kinds[i]->port : NULL, "weft-shim: %s", texts[i]);
}

static void find_problems(struct weft_view *view)
{
	size_t without_room = count_routes_without_room(view->bgp->vrf_id);
	const Weft__ZebraStatus *zebra = view->reply->zebra;
	const Weft__ShimStatus *shim = view->reply->shim;

	if (without_room)
		weft_found(WEFT_TABLE_FULL, NULL,
			   "%zu routes have no path set, as the limit of %d is reached",
			   without_room, WEFT_MAX_SETS);
	report_mismatches(view);
	weft_check_paths(view->bgp);
	report_links(view);
	if (weft_restart_waiting_for())
		weft_found(WEFT_RESTARTING, NULL, "bgpd has restarted, and is waiting for %s",
			   weft_restart_waiting_for());
	else if (zebra && zebra->restarting)
		weft_found(WEFT_RESTARTING, NULL,
			   "routes from before a restart have yet to be replaced");
	if (!zebra || (!shim && (zebra->shim_connected || needs_shim(weft_config_of(view->bgp)))))
		weft_found(WEFT_DAEMON_MISSING, NULL, "%s", weft_view_no_shim_reason(view));
	if (!zebra)
		return;

	for (size_t i = 0; i < zebra->n_failed_sets; i++)
		weft_found(WEFT_NOT_PROGRAMMED, NULL, "path set %u is not installed in the kernel",
			   zebra->failed_sets[i]);
	if (shim)
		pass_on(shim->problems, shim->n_problems, shim->problem_kinds,
			shim->n_problem_kinds, WEFT_BACKEND_FAILED);
	if (shim && shim->synchronized && view->audited)
		compare_sets(view);
}

static void warn_of_sessions(struct weft_view *view)
{
	struct peer *peer;

	for_each_neighbor (peer, view->bgp)
		if (peer_established(peer->connection) && peer->nexthop.ifp &&
		    !if_is_loopback(peer->nexthop.ifp) && !weft_session_speed_bytes_per_s(peer))
			weft_found(WEFT_NO_SPEED, peer->nexthop.ifp->name,
				   "the speed of %s is unknown: set its \"bandwidth\"",
				   peer->nexthop.ifp->name);
}

static void warn_of_classes(const struct weft_config *config)
{
	const struct weft_rule *classes = config->colors.classes;

	for (size_t i = 0; i < config->colors.class_count; i++) {
		size_t earlier = 0;

		while (earlier < i && !weft_rule_shadows(&classes[earlier], &classes[i]))
			earlier++;
		if (weft_rule_is_impossible(&classes[i]))
			weft_found(
				WEFT_CLASS_UNREACHABLE, NULL,
				"class %u can never match: no packet has both a VNI and a queue pair",
				classes[i].id);
		else if (earlier < i)
			weft_found(WEFT_CLASS_UNREACHABLE, NULL,
				   "class %u can never match: class %u takes all its packets",
				   classes[i].id, classes[earlier].id);
	}
}

static void warn_of_tenants(struct weft_view *view, const struct weft_config *config)
{
	const struct weft_static_config *statics = &config->statics;
	struct interface *ifp;

	if (!statics->pinning && statics->pin_count)
		weft_found(WEFT_LINE_UNUSED, NULL, "pins do nothing outside static mode");
	if (!statics->pinning && !statics->tenant_count)
		return;
	if (!statics->uplink_count && statics->tenant_count)
		weft_found(WEFT_LINE_UNUSED, NULL,
			   "tenants reach no other leaf without \"bgp fabric uplinks\"");
	else if (!statics->uplink_count && statics->pin_count)
		weft_found(WEFT_LINE_UNUSED, NULL,
			   "nothing is pinned without \"bgp fabric uplinks\"");
	for (size_t i = 0; i < statics->uplink_count; i++)
		if (!ifname2ifindex(statics->uplinks[i], VRF_DEFAULT))
			weft_found(WEFT_NAME_UNKNOWN, statics->uplinks[i],
				   "uplink %s does not exist", statics->uplinks[i]);
	for (size_t i = 0; i < statics->tenant_count; i++) {
		const struct weft_tenant *tenant = &statics->tenants[i];

		if (!tenant->route_target)
			weft_found(WEFT_LINE_UNUSED, NULL,
				   "tenant %s has no route target, so its hosts stay local",
				   tenant->name);
		if (tenant->vrf && weft_tenant_place(tenant).vrf_id == VRF_DEFAULT)
			weft_found(WEFT_NAME_UNKNOWN, NULL, "VRF %s of tenant %s does not exist",
				   tenant->vrf, tenant->name);
	}
	FOR_ALL_INTERFACES (vrf_lookup_by_id(view->bgp->vrf_id), ifp)
		if (ifp->ifindex && weft_port_refused_hosts(ifp->ifindex))
			weft_found(WEFT_HOST_LIMIT, ifp->name,
				   "%s has %u hosts over the limit of %u", ifp->name,
				   weft_port_refused_hosts(ifp->ifindex), statics->hosts_per_port);
}

static void find_warnings(struct weft_view *view)
{
	const Weft__ZebraStatus *zebra = view->reply->zebra;
	const Weft__ShimStatus *shim = view->reply->shim;

	warn_of_sessions(view);
	weft_check_restarts(view->bgp);
	warn_of_classes(weft_config_of(view->bgp));
	warn_of_tenants(view, weft_config_of(view->bgp));
	if (!zebra)
		return;
	if (!zebra->shim_connected && !needs_shim(weft_config_of(view->bgp)))
		weft_found(WEFT_NO_SHIM, NULL,
			   "the kernel forwards, and a reweight moves more flows: %s",
			   weft_view_no_shim_reason(view));
	if (shim && !shim->synchronized)
		weft_found(WEFT_CATCHING_UP, NULL, "weft-shim is still being sent its tables");
	if (shim)
		pass_on(shim->warnings, shim->n_warnings, shim->warning_kinds,
			shim->n_warning_kinds, WEFT_BACKEND_ADVICE);
	if (zebra->audit && zebra->audit->unfinished)
		weft_found(
			WEFT_CATCHING_UP, NULL,
			"zebra has yet to read the kernel's routes: a later check lists any repairs");
	if (zebra->routes_carry_weights)
		weft_found(
			WEFT_SLOW_REWEIGHT, NULL,
			"zebra does not send nexthop groups, so a reweight rewrites every route");
	if (zebra->nexthop_compat_mode)
		weft_found(WEFT_SLOW_REWEIGHT, NULL,
			   "net.ipv4.nexthop_compat_mode is 1, which makes reweights slow");
}

/* What an audit has found during this very check is a problem. */
static void report_new_repairs(const Weft__Audit *audit)
{
	for (size_t i = 0; audit && i < audit->n_repairs; i++)
		if (audit->repairs[i]->just_found)
			weft_found(WEFT_REPAIRING, NULL, "%s: repairing", audit->repairs[i]->what);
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
		weft_audit_compare(view->audited ? view->reply->zebra : NULL, view->writes_before),
		view->reply->zebra ? view->reply->zebra->audit : NULL,
		view->reply->shim ? view->reply->shim->audit : NULL,
	};
	bool ok;

	if (weft_config_is_active(config) || weft_config_has_tenants(config))
		find_problems(view);
	else if (config->statics.tenant_count)
		weft_found(WEFT_TENANTS_OPEN, NULL,
			   "tenants are not kept apart, as no \"bgp fabric mode\" is set");
	for (size_t i = 0; i < array_size(audits); i++)
		report_new_repairs(audits[i]);
	if (config->mode == WEFT_MODE_OFF)
		weft_found(WEFT_NO_MODE, NULL,
			   "no \"bgp fabric mode\" is set, so Weft changes nothing");
	else
		find_warnings(view);
	weft_check_neighbors(view->bgp, view->audited);
	ok = weft_findings_put(out);

	weft_open_table(out, "repairs");
	for (size_t i = 0; i < array_size(audits); i++)
		put_earlier_repairs(out, audits[i]);
	weft_close_table(out);
	weft_put_bool(out, NULL, "ok", ok);
	weft_say(out, "%s\n", ok ? "No problems found" : "Problems found");
	return CMD_SUCCESS;
}
