// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/base/originate.h"
#include "bgpd-plugin/base/communities.h"

static struct bgp_path_info *our_path(const struct bgp *bgp, struct bgp_dest *dest)
{
	struct bgp_path_info *path;

	for_each_path (path, dest)
		if (path->peer == bgp->peer_self && path->type == WEFT_ROUTE_TYPE)
			break;
	return path;
}

static struct attr *intern_attr(struct bgp *bgp, afi_t afi, ifindex_t ifindex, uint64_t community)
{
	uint8_t octets[WEFT_COMMUNITY_SIZE];
	struct attr attr, *interned;

	bgp_attr_default_set(&attr, bgp, BGP_ORIGIN_IGP);
	attr.nh_ifindex = ifindex;
	attr.mp_nexthop_len = afi == AFI_IP ? BGP_ATTR_NHLEN_IPV4 : BGP_ATTR_NHLEN_IPV6_GLOBAL;
	COND_FLAG(attr.flag, ATTR_FLAG_BIT(BGP_ATTR_NEXT_HOP), afi == AFI_IP);
	weft_community_from_number(octets, community);
	weft_attr_replace(&attr, weft_route_target_is, octets, sizeof(octets));

	interned = bgp_attr_intern(&attr);
	aspath_unintern(&attr.aspath);
	return interned;
}

void weft_originate(struct bgp *bgp, const struct prefix *prefix, ifindex_t ifindex,
		    uint64_t community)
{
	afi_t afi = family2afi(prefix->family);
	struct bgp_dest *dest = bgp_node_get(bgp->rib[afi][SAFI_UNICAST], prefix);
	struct attr *attr = intern_attr(bgp, afi, ifindex, community);
	struct bgp_path_info *path = our_path(bgp, dest);

	if (!path) {
		path = info_make(WEFT_ROUTE_TYPE, BGP_ROUTE_REDISTRIBUTE, 0, bgp->peer_self, attr,
				 dest);
		SET_FLAG(path->flags, BGP_PATH_VALID);
		bgp_path_info_add(dest, path);
	} else {
		if (CHECK_FLAG(path->flags, BGP_PATH_REMOVED))
			bgp_path_info_restore(dest, path);
		else
			bgp_aggregate_decrement(bgp, prefix, path, afi, SAFI_UNICAST);
		bgp_path_info_set_flag(dest, path, BGP_PATH_ATTR_CHANGED);
		bgp_attr_unintern(&path->attr);
		path->attr = attr;
	}
	/* There is nothing for suppress-fib-pending to wait for. */
	SET_FLAG(dest->flags, BGP_NODE_FIB_INSTALLED);
	bgp_aggregate_increment(bgp, prefix, path, afi, SAFI_UNICAST);
	bgp_process(bgp, dest, path, afi, SAFI_UNICAST);
	bgp_dest_unlock_node(dest);
}

void weft_withdraw(struct bgp *bgp, const struct prefix *prefix)
{
	afi_t afi = family2afi(prefix->family);
	struct bgp_dest *dest = weft_dest_find(bgp, prefix);
	struct bgp_path_info *path = dest ? our_path(bgp, dest) : NULL;

	if (path && !CHECK_FLAG(path->flags, BGP_PATH_REMOVED)) {
		bgp_aggregate_decrement(bgp, prefix, path, afi, SAFI_UNICAST);
		bgp_path_info_delete(dest, path);
		bgp_process(bgp, dest, path, afi, SAFI_UNICAST);
	}
}
