// SPDX-License-Identifier: GPL-2.0-or-later
#include <zebra.h>

#include "zebra/interface.h"
#include "zebra/zebra_router.h"
#include "zebra/zebra_vrf.h"

#include "frr-module/port.h"
#include "frr-module/zapi.h"
#include "zebra-dplane/groups.h"
#include "zebra-dplane/route.h"
#include "zebra-dplane/shim.h"

bool weft_is_in_our_namespace(vrf_id_t vrf_id)
{
	return vrf_id == VRF_DEFAULT || !vrf_is_backend_netns();
}

static void choose_action(Weft__Route *route, const struct zebra_dplane_ctx *context)
{
	const struct nexthop *nexthop = dplane_ctx_get_ng(context)->nexthop;
	uint32_t id = dplane_ctx_get_nhg_id(context);
	struct weft_group_record *record = weft_group_record(id);
	int type = dplane_ctx_get_type(context);

	if (record)
		record->routes_written = true;
	/*
	 * A route that a new zebra read from the kernel comes ahead of its path set, and does not
	 * come again when bgpd repeats it.
	 */
	if (record || weft_is_set_id(id)) {
		route->action = WEFT__ACTION__ACTION_PATH_SET;
		route->path_set = id;
	} else if ((type == ZEBRA_ROUTE_CONNECT || type == ZEBRA_ROUTE_BGP) && nexthop &&
		   !nexthop->next && nexthop->type == NEXTHOP_TYPE_IFINDEX) {
		route->action = WEFT__ACTION__ACTION_CONNECTED;
		route->ifindex = nexthop->ifindex;
	}
}

void weft_route_mirror(const struct zebra_dplane_ctx *context)
{
	const struct prefix *destination = dplane_ctx_get_dest(context);
	Weft__Change change = WEFT__CHANGE__INIT;
	Weft__Prefix prefix = WEFT__PREFIX__INIT;
	Weft__Route route = WEFT__ROUTE__INIT;

	if (dplane_ctx_get_safi(context) != SAFI_UNICAST || dplane_ctx_get_src(context) ||
	    !weft_is_in_our_namespace(dplane_ctx_get_vrf(context)))
		return;

	prefix.address.data = (uint8_t *)&destination->u.prefix;
	prefix.address.len = prefix_blen(destination);
	prefix.length = destination->prefixlen;
	route.table = dplane_ctx_get_table(context);
	route.prefix = &prefix;

	change.object_case = WEFT__CHANGE__OBJECT_ROUTE;
	change.route = &route;
	change.remove = dplane_ctx_get_op(context) == DPLANE_OP_ROUTE_DELETE;
	if (!change.remove)
		choose_action(&route, context);
	weft_shim_change(&change);
}

void weft_routes_each_selected(void (*visit)(struct route_node *node, struct route_entry *route))
{
	struct zebra_router_table *table;

	RB_FOREACH (table, zebra_router_table_head, &zrouter.tables) {
		for (struct route_node *node = route_top(table->table); node;
		     node = srcdest_route_next(node)) {
			const rib_dest_t *dest = rib_dest_from_rnode(node);

			if (dest && dest->selected_fib && dest->selected_fib->nhe)
				visit(node, dest->selected_fib);
		}
	}
}

static uint32_t group_id_in(struct route_table *table, const struct prefix *prefix)
{
	struct route_node *node = route_node_lookup(table, prefix);
	struct route_entry *route;
	uint32_t id = 0;

	if (!node)
		return 0;
	RNODE_FOREACH_RE (node, route)
		if (route->nhe && weft_is_set_id(route->nhe->id))
			id = route->nhe->id;
	route_unlock_node(node);
	return id;
}

uint32_t weft_route_group_id(const Weft__Route *key)
{
	struct zebra_router_table *table;
	struct weft_prefix read;
	struct prefix prefix;

	if (!key || !weft_prefix_read(&read, key->prefix))
		return 0;
	prefix = (struct prefix){ .family = read.address.family == WEFT_IPV4 ? AF_INET : AF_INET6,
				  .prefixlen = read.length };
	memcpy(&prefix.u.prefix6, read.address.words, weft_address_size(&read.address));
	RB_FOREACH (table, zebra_router_table_head, &zrouter.tables)
		if (table->tableid == key->table && table->afi == family2afi(prefix.family) &&
		    table->safi == SAFI_UNICAST)
			return group_id_in(table->table, &prefix);
	return 0;
}

int weft_port_mirror(struct interface *ifp, bool exists)
{
	const struct zebra_vrf *zvrf = ifp->vrf->info;
	Weft__Change change = WEFT__CHANGE__INIT;
	Weft__Port port = WEFT__PORT__INIT;

	if (ifp->ifindex == IFINDEX_INTERNAL || if_is_loopback(ifp) ||
	    !weft_is_in_our_namespace(ifp->vrf->vrf_id))
		return 0;

	port.ifindex = ifp->ifindex;
	port.table = zvrf ? zvrf->table_id : 0;
	port.speed_bytes_per_s = weft_port_speed_bytes_per_s(ifp);
	change.object_case = WEFT__CHANGE__OBJECT_PORT;
	change.port = &port;
	change.remove = !exists || !zvrf;
	weft_shim_change(&change);
	return 0;
}
