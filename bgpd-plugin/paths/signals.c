// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/paths/signals.h"
#include "bgpd-plugin/base/communities.h"
#include "bgpd-plugin/state/heard.h"
#include "bgpd-plugin/state/neighbors.h"
#include "core/flow.h"

static bool is_session_address(const struct weft_address *gateway, const struct peer *peer)
{
	const union sockunion *address = &peer->connection->su;

	return sockunion_get_addrlen(address) == weft_address_size(gateway) &&
	       !memcmp(sockunion_get_addr(address), gateway->words, weft_address_size(gateway));
}

/* One session can give a prefix several paths: by add-path, or under several RDs. */
static bool session_has_other_gateway(const struct weft_path_snapshot_entry *entry,
				      const struct bgp_path_info *received)
{
	struct bgp_path_info *other;

	if (received == entry->path && !received->addpath_rx_id)
		return false;
	for_each_path (other, entry->path->net)
		if (bgp_get_imported_bpi_ultimate(other)->peer == received->peer &&
		    !CHECK_FLAG(other->flags, BGP_PATH_REMOVED) &&
		    !weft_path_has_gateway(other, &entry->hop.member.nexthop.gateway))
			return true;
	return false;
}

static uint64_t node_at(const struct weft_member *member)
{
	uint64_t port = weft_hash_step(0, (uint64_t)member->vrf_id << 32 | member->nexthop.ifindex);

	return weft_hash_address(port, &member->nexthop.gateway);
}

/*
 * Whether the path's only reflector has surely left the next hop alone. Behind several, or with an
 * address of another family than the session's, it may be a reflector's own.
 */
static bool leads_to_originator(const struct weft_member *member,
				const struct bgp_path_info *received)
{
	const struct cluster_list *reflectors = bgp_attr_get_cluster(received->attr);
	const struct peer *peer = received->peer;
	const union sockunion *address = &peer->connection->su;

	if (peer->sort != BGP_PEER_IBGP || !reflectors ||
	    reflectors->length != (int)sizeof(struct in_addr))
		return false;
	if (sockunion_family(address) == AF_INET6 &&
	    IN6_IS_ADDR_LINKLOCAL(&address->sin6.sin6_addr))
		return member->nexthop.ifindex != address->sin6.sin6_scope_id;
	return sockunion_get_addrlen(address) == weft_address_size(&member->nexthop.gateway) &&
	       !weft_gateway_is_link_local(&member->nexthop.gateway) &&
	       !is_session_address(&member->nexthop.gateway, peer);
}

/*
 * A value speaks for the router at the next hop, and parallel links to one router count together.
 * ORIGINATOR_ID names that router only if no reflector has set itself as the next hop. Otherwise
 * the sender stands for it, unless the sender leads to several. A value that our own route-map has
 * set is meant for that one path.
 */
static uint64_t node_of(const struct weft_path_snapshot_entry *entry,
			const struct bgp_path_info *received)
{
	const struct weft_member *member = &entry->hop.member;
	const struct peer *peer = received->peer;

	if (CHECK_FLAG(entry->path->attr->rmap_change_flags, BATTR_RMAP_LINK_BW_SET) ||
	    (!is_session_address(&member->nexthop.gateway, peer) &&
	     session_has_other_gateway(entry, received)))
		return node_at(member);
	if (leads_to_originator(member, received))
		return (uint64_t)peer->as << 32 | ntohl(received->attr->originator_id.s_addr);
	/* A router ID is unique only in its AS, and bgpd forgets it while the router restarts. */
	return (uint64_t)peer->as << 32 |
	       (ntohl(peer->remote_id.s_addr) ?: weft_neighbor_of(peer)->last_router_id);
}

static bool leads_to_reflector(const struct weft_path_snapshot_entry *entry,
			       const struct bgp_path_info *received)
{
	const struct weft_address *gateway = &entry->hop.member.nexthop.gateway;

	return received->peer->sort == BGP_PEER_IBGP &&
	       CHECK_FLAG(received->attr->flag, ATTR_FLAG_BIT(BGP_ATTR_ORIGINATOR_ID)) &&
	       (weft_gateway_is_link_local(gateway) || is_session_address(gateway, received->peer));
}

/* Only a router in another AS, or member AS, has put its own number in the path. */
static bool is_from_origin(const struct weft_path_snapshot_entry *entry,
			   const struct bgp_path_info *received)
{
	struct aspath *as_path = received->attr->aspath;

	return aspath_count_hops(as_path) + aspath_count_confeds(as_path) <=
		       (received->peer->sort != BGP_PEER_IBGP) &&
	       !leads_to_reflector(entry, received);
}

/* A value made by the other rule would make its path look idle, or full, whatever its load. */
static bool shares_our_rule(const struct weft_config *config, struct weft_peer_info info)
{
	bool we_sum = config->dynamic.quality.combine == WEFT_COMBINE_SUM;

	return config->mode == WEFT_MODE_DYNAMIC && info.mode == WEFT_MODE_DYNAMIC &&
	       we_sum == !!(info.flags & WEFT_PEER_INFO_SUM);
}

/* Ignores a value that a plain router merely passed on: AS_TRANS could be anyone's. */
static struct weft_bandwidth path_bandwidth_of(const struct weft_config *config,
					       const struct peer *peer, const struct attr *attr,
					       struct weft_peer_info info)
{
	struct weft_communities list = weft_attr_communities(attr);
	struct weft_rating rating = weft_path_bandwidth_find(&list, config->dynamic.code);
	bool counts = info.mode == WEFT_MODE_DYNAMIC
			      ? shares_our_rule(config, info)
			      : rating.as == peer->as && rating.as != BGP_AS_TRANS;

	return counts ? rating.bandwidth : (struct weft_bandwidth){ 0 };
}

/* A value that our own route-map has set wins over the neighbour's advert. */
static bool can_follow(const struct weft_path_snapshot_entry *entry, uint64_t origin)
{
	const struct bgp_path_info *path = entry->path;
	struct weft_communities list = weft_attr_communities(path->attr);
	const struct interface *port = weft_peer_last_port(path->peer);

	return port && (uint32_t)port->ifindex == entry->hop.member.nexthop.ifindex &&
	       weft_router_of_origin(origin) && weft_route_origin_find(&list) == origin &&
	       !CHECK_FLAG(path->attr->rmap_change_flags, BATTR_RMAP_LINK_BW_SET);
}

static void follow(struct weft_signal *signal, const struct weft_heard *heard, bool with_load)
{
	signal->follows = WEFT_FOLLOWS_UNHEARD;
	if (!heard || heard->lapsed)
		return;
	signal->follows = WEFT_FOLLOWS_HEARD;
	if (signal->link_bytes_per_s != WEFT_NO_VALUE) {
		signal->link_bytes_per_s = signal->link_bytes_per_s != 0;
		signal->path_bytes_per_s = with_load ? 0 : WEFT_NO_VALUE;
	}
}

static struct weft_signal signal_of(const struct weft_path_snapshot_entry *entry,
				    const struct weft_config *config, uint64_t origin)
{
	const struct bgp_path_info *received = bgp_get_imported_bpi_ultimate(entry->path);
	const struct peer *peer = received->peer;
	const struct attr *attr = entry->path->attr;
	struct weft_peer_info info = weft_peer_info_in(peer, attr);
	struct weft_signal signal = {
		.node = node_of(entry, received),
		.ports = entry->hop.ports,
		.speed_bytes_per_s = entry->hop.speed_bytes_per_s,
		.link_bytes_per_s = weft_signal_value(weft_attr_link_bandwidth(attr).bandwidth),
		.path_bytes_per_s = WEFT_NO_VALUE,
		.from_origin = is_from_origin(entry, received),
	};

	/* A plain reflector's AS is that of whoever did set the value. */
	if (config->mode == WEFT_MODE_DYNAMIC &&
	    (info.mode == WEFT_MODE_DYNAMIC || !leads_to_reflector(entry, received)))
		signal.path_bytes_per_s =
			weft_signal_value(path_bandwidth_of(config, peer, attr, info));
	if ((info.flags & WEFT_PEER_INFO_FOLLOWS) && can_follow(entry, origin))
		follow(&signal, weft_heard_of(entry->hop.member.nexthop.ifindex, origin),
		       shares_our_rule(config, info));
	return signal;
}

/*
 * Under `bottleneck` the origins' values are only compared with each other. With one origin they
 * mean nothing, and would only give each of its hosts a path set of its own.
 */
static void forget_lone_origins_value(struct weft_path_snapshot *snapshot)
{
	const struct weft_signal *first = NULL;

	for (size_t i = 0; i < snapshot->paths.member_count; i++) {
		const struct weft_signal *signal = &snapshot->signals[i];

		if (!snapshot->entries[i].path)
			continue;
		first = first ?: signal;
		if (signal->node != first->node || !signal->from_origin ||
		    signal->link_bytes_per_s != WEFT_NO_VALUE)
			return;
	}
	for (size_t i = 0; i < snapshot->paths.member_count; i++)
		snapshot->signals[i].path_bytes_per_s = WEFT_NO_VALUE;
}

void weft_signals_read(struct weft_path_snapshot *snapshot, const struct weft_config *config)
{
	static const struct weft_signal silence = { .link_bytes_per_s = WEFT_NO_VALUE,
						    .path_bytes_per_s = WEFT_NO_VALUE };

	for (size_t i = 0; i < snapshot->paths.member_count; i++)
		snapshot->signals[i] =
			snapshot->entries[i].path
				? signal_of(&snapshot->entries[i], config, snapshot->paths.origin)
				: silence;
	if (config->mode == WEFT_MODE_DYNAMIC &&
	    config->dynamic.quality.combine == WEFT_COMBINE_BOTTLENECK)
		forget_lone_origins_value(snapshot);
}
