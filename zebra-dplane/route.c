// SPDX-License-Identifier: GPL-2.0-or-later
#include <zebra.h>

#include "zebra/interface.h"
#include "zebra/zebra_vrf.h"

#include "frr-module/port.h"
#include "zebra-dplane/groups.h"
#include "zebra-dplane/route.h"
#include "zebra-dplane/shim.h"

/* The shim sees the ports of its own namespace only. */
static bool is_in_our_namespace(vrf_id_t vrf_id)
{
	return vrf_id == VRF_DEFAULT || !vrf_is_backend_netns();
}

static void choose_action(Weft__Route *route, const struct zebra_dplane_ctx *context)
{
	const struct nexthop *nexthop = dplane_ctx_get_ng(context)->nexthop;
	int type = dplane_ctx_get_type(context);

	if (weft_groups_contain(dplane_ctx_get_nhg_id(context))) {
		route->action = WEFT__ACTION__ACTION_PATH_SET;
		route->path_set = dplane_ctx_get_nhg_id(context);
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
	    !is_in_our_namespace(dplane_ctx_get_vrf(context)))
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

int weft_port_mirror(struct interface *ifp, bool exists)
{
	const struct zebra_vrf *zvrf = ifp->vrf->info;
	Weft__Change change = WEFT__CHANGE__INIT;
	Weft__Port port = WEFT__PORT__INIT;

	if (ifp->ifindex == IFINDEX_INTERNAL || if_is_loopback(ifp) ||
	    !is_in_our_namespace(ifp->vrf->vrf_id))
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
