// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * "show fabric check". A problem means that traffic is not steered as configured. A warning is
 * advice.
 */
#include "bgpd-plugin/show.h"
#include "bgpd-plugin/config.h"
#include "bgpd-plugin/routes.h"
#include "bgpd-plugin/sessions.h"
#include "bgpd-plugin/sets.h"

#define PROBLEM(view, ...) weft_put_format(&(view)->out, "Problem", NULL, __VA_ARGS__)
#define WARNING(view, ...) weft_put_format(&(view)->out, "Warning", NULL, __VA_ARGS__)

static bool shim_agrees(const struct weft_paths *paths, const Weft__SetState *state)
{
	for (size_t row = 0; row < paths->class_count; row++) {
		const Weft__GroupState *group = weft_reply_group(state, paths->classes[row]);

		for (size_t i = 0; i < paths->member_count; i++) {
			const Weft__MemberState *member =
				weft_reply_member(group, &paths->members[i].nexthop);

			if (!member || member->weight != weft_paths_weights(paths, row)[i])
				return false;
		}
	}
	return true;
}

static void compare_sets(struct weft_view *view)
{
	const struct weft_set *set;

	/* The two ends differ, rightly, while a change is on its way. */
	if (view->reply->zebra->backlog || view->writes_before != weft_sets_writes())
		return;

	TAILQ_FOREACH (set, &weft_sets.all, link) {
		const Weft__SetState *state = weft_reply_set(view->reply, set->id);

		if (set->paths->vrf_id != view->bgp->vrf_id || !weft_set_is_published(set))
			continue;
		if (state && state->error[0])
			PROBLEM(view, "path set %u is not programmed: %s", set->id, state->error);
		else if (!shim_agrees(set->paths, state))
			PROBLEM(view, "path set %u is missing or different in weft-shim", set->id);
	}
}

static void find_problems(struct weft_view *view)
{
	size_t without_room = weft_routes_count(view->bgp).without_room;
	const Weft__ZebraStatus *zebra = view->reply->zebra;
	const Weft__ShimStatus *shim = view->reply->shim;

	if (without_room)
		PROBLEM(view, "%zu routes have no path set, as the limit of %d is reached",
			without_room, WEFT_MAX_SETS);
	if (!zebra || (!shim && zebra->shim_connected))
		PROBLEM(view, "%s", weft_view_shim_obstacle(view));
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
	struct listnode *node;
	struct peer *peer;

	for (ALL_LIST_ELEMENTS_RO(view->bgp->peer, node, peer))
		if (peer_established(peer->connection) && peer->nexthop.ifp &&
		    !if_is_loopback(peer->nexthop.ifp) && !weft_session_speed_bytes_per_s(peer))
			WARNING(view, "the speed of %s is unknown: set its \"bandwidth\"",
				peer->nexthop.ifp->name);
}

static void find_warnings(struct weft_view *view)
{
	const Weft__ZebraStatus *zebra = view->reply->zebra;
	const Weft__ShimStatus *shim = view->reply->shim;

	warn_of_sessions(view);
	if (!zebra)
		return;
	if (!zebra->shim_connected)
		WARNING(view, "the kernel forwards, and a reweight moves more flows: %s",
			weft_view_shim_obstacle(view));
	if (shim && !shim->synchronized)
		WARNING(view, "weft-shim is still being sent its tables");
	if (zebra->nexthop_compat_mode)
		WARNING(view, "net.ipv4.nexthop_compat_mode is 1, which makes reweights slow");
	if (zebra->protocol_route_map)
		WARNING(view,
			"zebra does not apply its \"protocol\" route-map to routes with a path set");
}

int weft_draw_check(struct weft_view *view)
{
	const struct weft_config *config = weft_config_of(view->bgp);
	struct weft_output *out = &view->out;
	bool ok;

	weft_open_list(out, "problems");
	if (weft_config_is_active(config))
		find_problems(view);
	ok = !weft_list_length(out);
	weft_close(out);

	weft_open_list(out, "warnings");
	if (config->mode == WEFT_MODE_OFF)
		WARNING(view, "no \"bgp fabric mode\" is set, so Weft changes nothing");
	else
		find_warnings(view);
	weft_close(out);

	weft_put_bool(out, NULL, "ok", ok);
	weft_say(out, "%s\n", ok ? "No problems found" : "Problems found");
	return CMD_SUCCESS;
}
