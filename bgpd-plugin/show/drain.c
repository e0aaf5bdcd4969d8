// SPDX-License-Identifier: GPL-2.0-or-later
/* "show fabric drain" */
#include "bgpd-plugin/rib/pathlists.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/show/show.h"
#include "bgpd-plugin/state/drain.h"
#include "bgpd-plugin/state/neighbors.h"

static bool is_quiet(const struct peer *peer)
{
	const struct interface *port = weft_peer_port(peer);

	return (port && !if_is_operative(port)) || weft_is_quiet(&weft_neighbor_of(peer)->quiet);
}

const char *weft_drain_format(const struct peer *peer)
{
	if (!weft_drain_cause(peer))
		return NULL;
	return is_quiet(peer) ? "quiet" : "draining";
}

static bool forwards_over(struct weft_pathlist *pathlist, const struct interface *port)
{
	const struct weft_paths *paths = &pathlist->paths;
	const struct weft_ucmp *ucmp = weft_pathlist_ucmp(pathlist);

	for (size_t i = 0; ucmp && paths->kind != WEFT_PATHS_OWN && i < paths->member_count; i++)
		for (size_t row = 0; row < paths->class_count; row++)
			if (paths->members[i].nexthop.ifindex == (uint32_t)port->ifindex &&
			    weft_ucmp_weights(ucmp, row)[i])
				return true;
	return false;
}

static size_t count_routes_over(const struct interface *port)
{
	struct weft_pathlist *pathlist;
	size_t count = 0;

	LIST_FOREACH (pathlist, &weft_sets.all_pathlists, link)
		if (port && forwards_over(pathlist, port))
			count += pathlist->route_count;
	return count;
}

static const char *why_busy(const struct peer *peer, size_t routes)
{
	const struct weft_quiet *quiet = &weft_neighbor_of(peer)->quiet;

	if (is_quiet(peer))
		return NULL;
	if (!quiet->has_rates)
		return "weft-shim has given no counters yet";
	if (quiet->sent_per_s >= WEFT_QUIET_PACKETS_PER_S)
		return routes ? "some routes have no better path" : "flows are still moving";
	if (quiet->received_per_s >= WEFT_QUIET_PACKETS_PER_S)
		return "the neighbor is still sending";
	return "it has only just gone idle";
}

static void put_link(struct weft_output *out, const struct peer *peer)
{
	const struct weft_neighbor *neighbor = weft_neighbor_of(peer);
	const struct interface *port = weft_peer_port(peer);
	const struct weft_quiet *quiet = &neighbor->quiet;
	size_t routes = count_routes_over(port);

	weft_open_row(out);
	weft_put_text(out, "Neighbor", "neighbor", weft_peer_name(peer));
	weft_put_text(out, "Port", "interface", port ? port->name : NULL);
	weft_put_text(out, "By", "by", weft_drain_cause(peer));
	weft_put_age(out, "Since", "sinceMs", neighbor->drained_ms ?: weft_now_ms());
	weft_put_number(out, "Routes", "routes", routes);
	weft_put_optional(out, "Sent/s", "sentPacketsPerSec", quiet->has_rates, quiet->sent_per_s);
	weft_put_optional(out, "Received/s", "receivedPacketsPerSec", quiet->has_rates,
			  quiet->received_per_s);
	weft_put_text(out, "State", "state", weft_drain_format(peer));
	weft_put_text(out, "Why", "why", why_busy(peer, routes));
}

int weft_draw_drain(struct weft_view *view)
{
	size_t drained = 0, quiet = 0;
	struct peer *peer;

	weft_open_table(&view->out, "links");
	for_each_neighbor (peer, view->bgp) {
		if (!weft_drain_cause(peer))
			continue;
		put_link(&view->out, peer);
		drained++;
		quiet += is_quiet(peer);
	}
	weft_close_table(&view->out);

	weft_put_bool(&view->out, NULL, "quiet", drained && quiet == drained);
	if (drained)
		weft_say(&view->out, "\n%zu of %zu drained links are quiet\n", quiet, drained);
	else
		weft_say(&view->out, "Nothing is drained\n");
	return CMD_SUCCESS;
}
