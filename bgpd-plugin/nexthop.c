// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/nexthop.h"
#include "bgpd-plugin/links.h"

static vrf_id_t nexthop_vrf(const struct bgp_path_info *path)
{
	if (path->extra && path->extra->vrfleak && path->extra->vrfleak->bgp_orig)
		return path->extra->vrfleak->bgp_orig->vrf_id;
	return path->peer->bgp->vrf_id;
}

static void add_port(struct weft_hop *hop, ifindex_t ifindex, vrf_id_t vrf_id, bool direct)
{
	const struct interface *ifp = if_lookup_by_index(ifindex, vrf_id);

	if (!ifp || !if_is_operative(ifp))
		return;
	hop->resolved_count++;
	hop->speed_bytes_per_s += weft_port_speed_bytes_per_s(ifp);
	if (direct) {
		struct weft_address gateway = hop->member.nexthop.gateway;

		hop->member = weft_member_on(ifp);
		hop->member.nexthop.gateway = gateway;
	}
}

static void resolve_link_local(struct weft_hop *hop, struct bgp_path_info *path, ifindex_t ifindex)
{
	const struct interface *session_port =
		bgp_get_imported_bpi_ultimate(path)->peer->nexthop.ifp;

	if (!ifindex && session_port)
		ifindex = session_port->ifindex;
	add_port(hop, ifindex, nexthop_vrf(path), true);
}

static void resolve_by_cache(struct weft_hop *hop, const struct bgp_nexthop_cache *cache)
{
	const struct weft_address *gateway = &hop->member.nexthop.gateway;

	/* Without zebra, or without tracking, bgpd takes the path on trust. So do we. */
	if (!cache || !cache->nexthop) {
		hop->resolved_count = 1;
		return;
	}
	for (const struct nexthop *via = cache->nexthop; via; via = via->next) {
		bool on_link = via->type == NEXTHOP_TYPE_IFINDEX ||
			       !memcmp(&via->gate, gateway->words, weft_address_size(gateway));

		add_port(hop, via->ifindex, via->vrf_id,
			 on_link && !cache->nexthop->next && !via->nh_label);
	}
}

struct weft_hop weft_hop_of(struct bgp_path_info *path)
{
	struct weft_hop hop = { 0 };
	ifindex_t ifindex = 0;
	const struct in6_addr *ipv6 = bgp_path_info_to_ipv6_nexthop(path, &ifindex);

	if (ipv6)
		weft_address_from_bytes(&hop.member.nexthop.gateway, ipv6, sizeof(*ipv6));
	else
		weft_address_from_bytes(&hop.member.nexthop.gateway, &path->attr->nexthop,
					sizeof(path->attr->nexthop));

	if (ipv6 && IN6_IS_ADDR_LINKLOCAL(ipv6))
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
