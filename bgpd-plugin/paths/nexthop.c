// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/paths/nexthop.h"
#include "bgpd-plugin/state/links.h"

static vrf_id_t nexthop_vrf(const struct bgp_path_info *path)
{
	if (path->extra && path->extra->vrfleak && path->extra->vrfleak->bgp_orig)
		return path->extra->vrfleak->bgp_orig->vrf_id;
	return path->peer->bgp->vrf_id;
}

static struct interface *live_port(ifindex_t ifindex, vrf_id_t vrf_id)
{
	struct interface *ifp = if_lookup_by_index(ifindex, vrf_id);

	return ifp && if_is_operative(ifp) ? ifp : NULL;
}

static void resolve_to_neighbor(struct weft_hop *hop, const struct interface *ifp)
{
	struct weft_address gateway = hop->member.nexthop.gateway;

	hop->resolved_count = 1;
	hop->member = weft_member_on(ifp);
	hop->member.nexthop.gateway = gateway;
}

static void resolve_link_local(struct weft_hop *hop, struct bgp_path_info *path, ifindex_t ifindex)
{
	const struct interface *ifp = bgp_get_imported_bpi_ultimate(path)->peer->nexthop.ifp;

	ifp = live_port(!ifindex && ifp ? ifp->ifindex : ifindex, hop->member.vrf_id);
	if (ifp)
		resolve_to_neighbor(hop, ifp);
}

/*
 * A path set's member is a plain gateway in one of its port's subnets. Any other needs what zebra
 * adds as it resolves it: the onlink flag, a label or a SID.
 */
static bool is_neighbor(const struct weft_address *gateway, const struct nexthop *via,
			struct interface *ifp)
{
	struct prefix address = weft_prefix_to_frr(&(struct weft_prefix){
		.address = *gateway, .length = 8 * weft_address_size(gateway) });

	return (via->type == NEXTHOP_TYPE_IFINDEX ||
		!memcmp(&via->gate, gateway->words, weft_address_size(gateway))) &&
	       !via->nh_label && !via->nh_srv6 && connected_lookup_prefix(ifp, &address);
}

static void resolve_recursively(struct weft_hop *hop, const struct nexthop *via)
{
	uint64_t ports[MULTIPATH_NUM];
	size_t count = 0;

	for (; via && count < array_size(ports); via = via->next) {
		const struct interface *ifp = live_port(via->ifindex, via->vrf_id);
		struct weft_member member;
		struct weft_link link;
		size_t seen = 0;

		hop->resolved_count += ifp || via->type == NEXTHOP_TYPE_BLACKHOLE;
		if (!ifp)
			continue;
		member = weft_member_on(ifp);
		link = weft_link_of(&member);
		while (seen < count && ports[seen] != link.port)
			seen++;
		if (seen < count)
			continue;
		ports[count++] = link.port;
		hop->ports += link.port;
		hop->speed_bytes_per_s += link.speed_bytes_per_s;
	}
}

static void resolve_by_cache(struct weft_hop *hop, const struct bgp_nexthop_cache *cache)
{
	const struct nexthop *via = cache ? cache->nexthop : NULL;
	struct interface *ifp = via && !via->next ? live_port(via->ifindex, via->vrf_id) : NULL;

	/* Without zebra, or without tracking, bgpd takes the path on trust. So do we. */
	if (!via)
		hop->resolved_count = 1;
	else if (ifp && is_neighbor(&hop->member.nexthop.gateway, via, ifp))
		resolve_to_neighbor(hop, ifp);
	else
		resolve_recursively(hop, via);
}

/* Also sets ifindex, if the path names the port of a link-local address. */
static struct weft_address gateway_of(struct bgp_path_info *path, ifindex_t *ifindex)
{
	const struct in6_addr *ipv6 = bgp_path_info_to_ipv6_nexthop(path, ifindex);
	struct weft_address gateway = { 0 };

	if (ipv6)
		weft_address_from_bytes(&gateway, ipv6, sizeof(*ipv6));
	else
		weft_address_from_bytes(&gateway, &path->attr->nexthop,
					sizeof(path->attr->nexthop));
	return gateway;
}

bool weft_path_has_gateway(struct bgp_path_info *path, const struct weft_address *gateway)
{
	ifindex_t unused;
	struct weft_address own = gateway_of(path, &unused);

	return !weft_address_compare(&own, gateway);
}

struct weft_hop weft_hop_of(struct bgp_path_info *path)
{
	struct weft_hop hop = { .member.vrf_id = nexthop_vrf(path) };
	ifindex_t ifindex = 0;

	hop.member.nexthop.gateway = gateway_of(path, &ifindex);
	if (weft_gateway_is_link_local(&hop.member.nexthop.gateway))
		resolve_link_local(&hop, path, ifindex);
	else
		resolve_by_cache(&hop, path->nexthop);
	return hop;
}

/* FRR's if_lookup_address() finds no IPv6 subnet. */
struct interface *weft_port_of_subnet(const struct bgp *bgp, const struct prefix *inside)
{
	struct vrf *vrf = vrf_lookup_by_id(bgp->vrf_id);
	const struct connected *best = NULL;
	struct interface *ifp;

	if (!vrf)
		return NULL;
	FOR_ALL_INTERFACES (vrf, ifp) {
		const struct connected *found = connected_lookup_prefix(ifp, inside);

		if (found && (!best || found->address->prefixlen > best->address->prefixlen))
			best = found;
	}
	return best && !if_is_loopback(best->ifp) ? best->ifp : NULL;
}

struct interface *weft_downlink_of(struct bgp *bgp, const struct bgp_path_info *path,
				   const struct prefix *prefix)
{
	struct interface *ifp;

	/* A redistributed route names its port. A "network" statement's does not. */
	if (!path->attr->nh_ifindex)
		return weft_port_of_subnet(bgp, prefix);
	ifp = if_lookup_by_index(path->attr->nh_ifindex, bgp->vrf_id);
	return ifp && !if_is_loopback(ifp) ? ifp : NULL;
}
