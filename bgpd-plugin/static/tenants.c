// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/static/tenants.h"
#include "bgpd-plugin/base/communities.h"
#include "bgpd-plugin/state/neighbors.h"
#include "bgpd-plugin/static/hosts.h"
#include "bgpd-plugin/static/ingress.h"
#include "bgpd-plugin/static/pins.h"
#include "bgpd-plugin/static/ports.h"

static_assert(WEFT_CLOSED_TABLE >= WEFT_FIRST_TENANT_TABLE, "zebra must know our tables");

const struct weft_tenant *weft_tenant_of_path(const struct bgp_path_info *path)
{
	const struct weft_static_config *statics = weft_static_config();
	struct weft_communities list = weft_attr_communities(path->attr);

	for (size_t i = 0; i < list.count; i++) {
		const uint8_t *community = weft_community_at(&list, i);

		if (!weft_route_target_is(community, list.unit_size))
			continue;
		for (size_t j = 0; j < statics->tenant_count; j++)
			if (statics->tenants[j].route_target == weft_community_number(community))
				return &statics->tenants[j];
	}
	return NULL;
}

/* Packets from the uplinks need such a route in the default table. A Weft router is no host. */
static bool is_behind_a_host(const struct bgp_path_info *path)
{
	const struct interface *port = weft_peer_last_port(path->peer);
	const struct nexthop *hop = path->nexthop ? path->nexthop->nexthop : NULL;

	if (!weft_static_config()->uplink_count || weft_peer_speaks_weft(path->peer))
		return false;
	if (port && !if_is_loopback(port))
		return !weft_port_is_uplink(port->ifindex);
	/* The session is between loopbacks. */
	return hop && hop->ifindex && !weft_port_is_uplink(hop->ifindex);
}

struct weft_tenancy weft_tenancy_of(struct bgp_dest *dest, struct bgp_path_info *best)
{
	const struct weft_static_config *statics = weft_static_config();
	struct weft_tenancy tenancy = { 0 };
	const struct weft_tenant *tenant;

	if (!statics->tenant_count || bgp_dest_table(dest)->bgp->vrf_id != VRF_DEFAULT)
		return tenancy;
	weft_ingress_note(dest);
	if (best->sub_type != BGP_ROUTE_NORMAL)
		return tenancy;

	tenant = weft_tenant_of_path(best);
	if (tenant)
		tenancy.place = weft_tenant_place(tenant);
	/* A default route is everyone's way out. */
	tenancy.closed = bgp_dest_get_prefix(dest)->prefixlen &&
			 weft_attr_has_route_target(best->attr) &&
			 !(tenant && is_behind_a_host(best));
	return tenancy;
}

/* Only the closed table has dead ends. In a tenant's they would stop the switch's own packets. */
static void want_dead_ends(void)
{
	static const struct weft_place place = { VRF_DEFAULT, WEFT_CLOSED_TABLE };
	static const struct weft_local_route dead_end = { .kind = WEFT_LOCAL_DEAD_END };

	weft_table_want(place, &(struct weft_prefix){ .address.family = WEFT_IPV4 }, &dead_end);
	weft_table_want(place, &(struct weft_prefix){ .address.family = WEFT_IPV6 }, &dead_end);
}

static void want_local_routes(void)
{
	const struct weft_subnets subnets = weft_tenant_subnets();
	const struct weft_tenant *tenant;

	want_dead_ends();

	/* So that a packet for a silent host makes the kernel ask for it. */
	for (size_t i = 0; i < subnets.count; i++)
		if ((tenant = weft_tenant_of_source(&subnets.at[i].prefix)))
			weft_table_want(weft_tenant_place(tenant), &subnets.at[i].prefix,
					&(struct weft_local_route){ WEFT_LOCAL_SUBNET,
								    subnets.at[i].ifindex });

	for (const struct weft_host *host = NULL; (host = weft_host_after(host));)
		if ((tenant = weft_tenant_of_source(&host->prefix)))
			weft_table_want(weft_tenant_place(tenant), &host->prefix,
					&(struct weft_local_route){ WEFT_LOCAL_HOST, host->ifindex,
								    tenant->route_target,
								    host->learned_ms });
}

void weft_tenants_refresh(void)
{
	if (weft_static_config()->tenant_count)
		want_local_routes();
	weft_tables_commit();
}
