// SPDX-License-Identifier: GPL-2.0-or-later
/* "show fabric summary" */
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/paths/snapshot.h"
#include "bgpd-plugin/rib/install.h"
#include "bgpd-plugin/rib/routes.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/show/show.h"
#include "bgpd-plugin/zebra/client.h"

static size_t count_sets(const struct bgp *bgp)
{
	const struct weft_set *set;
	size_t count = 0;

	TAILQ_FOREACH (set, &weft_sets.all, link)
		count += set->paths->vrf_id == bgp->vrf_id;
	return count;
}

static void put_connection(struct weft_output *out, const char *label, const char *reason)
{
	weft_say(out, "\n");
	weft_put_text(out, label, NULL, reason ?: "connected");
	weft_put_bool(out, NULL, "connected", !reason);
	weft_put_text(out, NULL, "reason", reason);
}

static void put_zebra(struct weft_view *view)
{
	const Weft__ZebraStatus *zebra = view->reply->zebra;
	struct weft_output *out = &view->out;

	weft_open_object(out, "zebra");
	put_connection(out, "zebra plugin", zebra ? NULL : weft_view_no_shim_reason(view));
	if (zebra) {
		weft_put_number(out, "  Route writes", "routeWrites", zebra->route_writes);
		weft_put_number(out, "  Group writes", "groupWrites", zebra->group_writes);
		weft_put_number(out, "  Waiting for the shim", "backlog", zebra->backlog);
		weft_put_number(out, NULL, "lastAckMonotonicUs", zebra->last_ack_us);
	}
	weft_close(out);
}

static void put_usage(struct weft_output *out, const char *label, const char *key,
		      const char *limit_key, const Weft__Usage *usage)
{
	if (!usage)
		return;
	weft_put_format(out, label, NULL, "%" PRIu64 " of %" PRIu64, usage->used, usage->limit);
	weft_put_number(out, NULL, key, usage->used);
	weft_put_number(out, NULL, limit_key, usage->limit);
}

static void put_counters(struct weft_output *out, const char *label, const char *key,
			 Weft__Counter *const *counters, size_t count)
{
	weft_open_object(out, key);
	for (size_t i = 0; i < count; i++) {
		weft_put_number(out, NULL, counters[i]->name, counters[i]->packets);
		if (counters[i]->packets)
			weft_put_format(out, label, NULL, "%" PRIu64 " (%s)", counters[i]->packets,
					counters[i]->name);
	}
	weft_close(out);
}

static void put_ports(struct weft_output *out, const Weft__ShimStatus *shim)
{
	weft_say(out, "\n");
	weft_open_table(out, "ports");
	for (size_t i = 0; i < shim->n_ports; i++) {
		const Weft__PortState *port = shim->ports[i];

		weft_open_row(out);
		weft_put_text(out, "Port", "interface", weft_port_name(port->ifindex));
		weft_put_bool(out, "Up", "up", port->up);
		weft_put_number(out, "Received", "receivedPackets", port->received_packets);
		weft_put_number(out, "Sent", "sentPackets", port->sent_packets);
		weft_put_number(out, "Sent bytes", "sentBytes", port->sent_bytes);
	}
	weft_close_table(out);
}

static void put_shim(struct weft_view *view)
{
	const Weft__ShimStatus *shim = view->reply->shim;
	struct weft_output *out = &view->out;

	weft_open_object(out, "shim");
	put_connection(out, "weft-shim", shim ? NULL : weft_view_no_shim_reason(view));
	if (shim) {
		weft_put_text(out, "  Back end", "backend", shim->backend);
		weft_put_bool(out, "  Synchronized", "synchronized", shim->synchronized);
		put_usage(out, "  Routes", "routes", "routeLimit", shim->routes);
		put_usage(out, "  Groups", "groups", "groupLimit", shim->groups);
		put_usage(out, "  Entries", "entries", "entryLimit", shim->entries);
		if (shim->entries)
			weft_put_number(out, "  Groups with no table", "borrowingGroups",
					shim->borrowing_groups);
		put_usage(out, "  Rules", "rules", "ruleLimit", shim->rules);
		weft_put_number(out, "  Route writes", "routeWrites", shim->route_writes);
		weft_put_number(out, "  Group writes", "groupWrites", shim->group_writes);
		weft_put_number(out, "  Dropped packets", "droppedPackets", shim->dropped_packets);
		put_counters(out, "  Left to the kernel", "punts", shim->punts, shim->n_punts);
		put_counters(out, "  Channel datagrams", "datagrams", shim->datagrams,
			     shim->n_datagrams);
		put_ports(out, shim);
	}
	weft_close(out);
}

static void put_force(struct weft_output *out, uint32_t force_ms)
{
	const char *label = "Moves without a gap";

	weft_put_bool(out, NULL, "neverReorder", !force_ms);
	if (!force_ms) {
		weft_put_text(out, label, NULL, "never");
		return;
	}
	weft_put_format(out, label, NULL, "after %u ms", force_ms);
	weft_put_number(out, NULL, "placementForceMs", force_ms);
}

static const char *missing_bandwidth_name(const struct bgp *bgp)
{
	enum weft_missing_bandwidth missing = weft_missing_bandwidth_in(bgp, weft_config_of(bgp));

	if (missing == WEFT_MISSING_LEAST)
		return "default-weight-for-missing";
	return missing == WEFT_MISSING_UNWEIGHTED ? "ignore" : weft_missing_bandwidth_name(missing);
}

int weft_draw_summary(struct weft_view *view)
{
	const struct weft_config *config = weft_config_of(view->bgp);
	struct weft_output *out = &view->out;

	weft_put_text(out, "VRF", "vrf", weft_vrf_name(view->bgp));
	weft_put_text(out, "Mode", "mode", weft_mode_name(config->mode));
	weft_put_bool(out, "Only observing", "observe", config->observe);
	if (weft_config_is_held(view->bgp))
		weft_say(out, "Changes are waiting for the configuration to be quiet.\n");
	weft_put_bool(out, NULL, "changesPending", weft_config_is_held(view->bgp));
	weft_put_text(out, "Missing bandwidth", "missingBandwidth",
		      missing_bandwidth_name(view->bgp));
	if (config->mode == WEFT_MODE_DYNAMIC ||
	    (config->mode != WEFT_MODE_OFF && !config->dynamic.placement_force_ms))
		put_force(out, config->dynamic.placement_force_ms);
	weft_put_number(out, "Routes", "routes", weft_routes_count(view->bgp));
	weft_put_number(out, "Path sets", "pathSets", count_sets(view->bgp));

	weft_open_object(out, "bgpd");
	weft_put_number(out, "Route writes", "routeWrites", weft_route_writes());
	weft_put_number(out, "Path set writes", "pathSetWrites", weft_sets_writes());
	weft_close(out);

	put_zebra(view);
	put_shim(view);
	return CMD_SUCCESS;
}
