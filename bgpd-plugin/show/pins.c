// SPDX-License-Identifier: GPL-2.0-or-later
/* Static mode's views: "show fabric pins" and "show fabric tenants". */
#include "bgpd-plugin/show/show.h"

#include "lib/printfrr.h"

#include "bgpd-plugin/rib/routes.h"
#include "bgpd-plugin/show/tally.h"
#include "bgpd-plugin/state/drain.h"
#include "bgpd-plugin/state/stack.h"
#include "bgpd-plugin/static/hosts.h"
#include "bgpd-plugin/static/parallel.h"
#include "bgpd-plugin/static/pins.h"
#include "bgpd-plugin/static/ports.h"

static void put_fallback(struct weft_output *out, size_t uplink, afi_t afi, bool has_no_path)
{
	const struct weft_static_config *statics = weft_static_config();
	char buffer[WEFT_MAX_UPLINKS * IFNAMSIZ + 1] = "";
	struct fbuf text = { .buf = buffer, .pos = buffer, .len = sizeof(buffer) - 1 };

	weft_open_list(out, "now");
	for (size_t i = 0; i < statics->uplink_count; i++) {
		if (!weft_uplink_is_live(i, afi) || (i == uplink && has_no_path))
			continue;
		weft_put_text(out, NULL, NULL, statics->uplinks[i]);
		bprintfrr(&text, "%s%s", text.pos > buffer ? "," : "", statics->uplinks[i]);
	}
	weft_close(out);
	weft_put_text(out, "Now", NULL, buffer[0] ? buffer : NULL);
	weft_put_text(out, "State", "state", "fallback");
}

static bool is_drained(const char *uplink)
{
	struct peer *peer;

	for_each_neighbor (peer, bgp_get_default())
		if (weft_peer_port(peer) && strmatch(weft_peer_port(peer)->name, uplink) &&
		    weft_drain_cause(peer))
			return true;
	return false;
}

static void put_state(struct weft_output *out, size_t uplink, uint32_t table, afi_t afi)
{
	const char *name = weft_static_config()->uplinks[uplink];
	struct weft_tally tally = weft_tally_pins(uplink, table, afi);
	uint64_t changed_ms = weft_uplink_changed_ms(uplink);

	if (!weft_uplink_is_live(uplink, afi)) {
		put_fallback(out, uplink, afi, true);
		weft_put_age(out, "Since", "sinceMs", changed_ms);
		weft_put_format(out, "Why", "why", "%s has no session", name);
	} else if (tally.unpinned) {
		put_fallback(out, uplink, afi, tally.without_path);
		if (tally.first_unpinned_ms == UINT64_MAX)
			weft_put_text(out, "Since", NULL, NULL);
		else
			weft_put_age(out, "Since", "sinceMs",
				     MAX(tally.first_unpinned_ms, changed_ms));
		if (tally.lossy)
			weft_put_format(out, "Why", "why",
					"%zu of %zu prefixes have a lossy or flapping path by %s",
					tally.lossy, tally.prefixes, name);
		else if (tally.without_path)
			weft_put_format(out, "Why", "why",
					"%zu of %zu prefixes have no path by %s%s",
					tally.without_path, tally.prefixes, name,
					is_drained(name) ? ", which is drained" : "");
		else
			weft_put_format(out, "Why", "why", "%zu of %zu prefixes %s", tally.unpinned,
					tally.prefixes,
					tally.held ? "are held back, as a path keeps flapping"
						   : "have no path by another uplink");
	} else {
		weft_open_list(out, "now");
		weft_put_text(out, "Now", NULL, name);
		weft_close(out);
		weft_put_text(out, "State", "state", "pinned");
		weft_put_age(out, "Since", "sinceMs", MAX(tally.last_pinned_ms, changed_ms));
		weft_put_text(out, "Why", "why", NULL);
	}
}

/* The port is 0 for a configured pin. */
static void put_pin(struct weft_output *out, const struct weft_prefix *source, int uplink,
		    ifindex_t port)
{
	const struct weft_tenant *tenant = weft_tenant_of_source(source);
	struct prefix prefix = weft_prefix_to_frr(source);

	if (uplink < 0)
		return;
	weft_open_row(out);
	weft_put_format(out, "Source", "source", is_host_route(&prefix) ? "%pFXh" : "%pFX",
			&prefix);
	weft_put_text(out, "Tenant", "tenant", tenant ? tenant->name : NULL);
	weft_put_text(out, "Port", "interface", weft_port_name(port));
	weft_put_text(out, "Pinned", "pinned", weft_static_config()->uplinks[uplink]);
	weft_put_bool(out, NULL, "automatic", port);
	put_state(out, uplink, tenant ? weft_tenant_place(tenant).table : 0,
		  family2afi(prefix.family));
}

/* Returns the configured pin with the longest prefix that covers the source, or NULL. */
static const struct weft_pin *pin_of(const struct weft_prefix *source)
{
	const struct weft_static_config *statics = weft_static_config();

	for (size_t i = 0; i < statics->pin_count; i++)
		if (weft_prefix_covers(&statics->pins[i].source, source))
			return &statics->pins[i];
	return NULL;
}

static void put_subnet_pin(struct weft_output *out, const struct weft_prefix *subnet,
			   const struct interface *routed)
{
	struct interface *port;

	FOR_ALL_INTERFACES (routed->vrf, port)
		if (port == routed || weft_port_routes_for(routed->ifindex, port->ifindex))
			put_pin(out, subnet, weft_downlink_pin(port->ifindex), port->ifindex);
}

/* Without tenants no hosts are learned, so the ports' subnets stand for them. */
static void put_subnet_pins(struct weft_output *out)
{
	struct connected *address;
	struct interface *ifp;

	FOR_ALL_INTERFACES (vrf_lookup_by_id(VRF_DEFAULT), ifp) {
		frr_each (if_connected, ifp->connected, address) {
			struct weft_prefix subnet = weft_prefix_from_frr(CONNECTED_PREFIX(address));

			if (!weft_is_link_local(address->address) && !pin_of(&subnet))
				put_subnet_pin(out, &subnet, ifp);
		}
	}
}

/* Only the default instance has pins and tenants. */
static const struct weft_static_config *statics_of(const struct weft_view *view)
{
	static const struct weft_static_config none;

	return view->bgp == bgp_get_default() ? weft_static_config() : &none;
}

static void put_parallel_links(struct weft_output *out)
{
	struct interface *ifp;

	weft_open_table(out, "parallelLinks");
	FOR_ALL_INTERFACES (vrf_lookup_by_id(VRF_DEFAULT), ifp) {
		uint32_t class_id = weft_parallel_class(ifp->ifindex);

		if (!class_id)
			continue;
		weft_open_row(out);
		weft_put_text(out, "Port", "interface", ifp->name);
		weft_put_number(out, "Link", "position", weft_parallel_position(class_id) + 1);
		weft_put_number(out, "Of", "links", weft_parallel_count(class_id));
	}
	weft_close_table(out);
}

int weft_draw_pins(struct weft_view *view)
{
	const struct weft_static_config *statics = statics_of(view);

	weft_tally_begin();
	weft_open_table(&view->out, "pins");
	for (size_t i = 0; statics->pinning && i < statics->pin_count; i++)
		put_pin(&view->out, &statics->pins[i].source,
			weft_uplink_position(statics, statics->pins[i].uplink), 0);
	for (const struct weft_host *host = NULL;
	     statics->uplink_count && (host = weft_host_after(host));)
		if (!pin_of(&host->prefix))
			put_pin(&view->out, &host->prefix, weft_downlink_pin(weft_host_port(host)),
				weft_host_port(host));
	if (statics->uplink_count && !statics->tenant_count)
		put_subnet_pins(&view->out);
	weft_close_table(&view->out);
	weft_tally_end();
	if (statics->pinning && weft_parallel_any())
		put_parallel_links(&view->out);
	return CMD_SUCCESS;
}

static void put_tenant(struct weft_output *out, const struct weft_tenant *tenant)
{
	struct weft_place place = weft_tenant_place(tenant);
	struct weft_table_counts counts = weft_table_count(place);

	weft_open_row(out);
	weft_put_text(out, "Tenant", "name", tenant->name);
	weft_put_text(out, "Route target", "routeTarget", tenant->route_target_text);
	weft_put_text(out, "VRF", "vrf", place.vrf_id == VRF_DEFAULT ? NULL : tenant->vrf);
	weft_put_number(out, "Table", "table", place.table);
	weft_put_number(out, "Sources", "sources", tenant->source_count);
	weft_put_number(out, "Local hosts", "localHosts", counts.local_hosts);
	weft_put_number(out, "Remote routes", "remoteRoutes", counts.remote_routes);
}

int weft_draw_tenants(struct weft_view *view)
{
	const struct weft_static_config *statics = statics_of(view);
	struct weft_output *out = &view->out;

	weft_open_table(out, "tenants");
	for (size_t i = 0; i < statics->tenant_count; i++)
		put_tenant(out, &statics->tenants[i]);
	weft_close_table(out);
	weft_say(out, "\n");

	weft_open_table(out, "hosts");
	for (const struct weft_host *host = NULL;
	     statics->tenant_count && (host = weft_host_after(host));) {
		const struct weft_tenant *tenant = weft_tenant_of_source(&host->prefix);
		struct prefix address = weft_prefix_to_frr(&host->prefix);

		weft_open_row(out);
		weft_put_format(out, "Host", "address", "%pFXh", &address);
		weft_put_text(out, "Tenant", "tenant", tenant ? tenant->name : NULL);
		weft_put_text(out, "Port", "interface", weft_port_name(host->ifindex));
		weft_put_text(out, "Member", "member", weft_port_name(host->member));
		weft_put_age(out, "Age", "ageMs", host->learned_ms);
	}
	weft_close_table(out);
	return CMD_SUCCESS;
}
