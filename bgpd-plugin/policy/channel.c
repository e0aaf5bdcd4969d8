// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/policy/channel.h"

#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/policy/export.h"
#include "bgpd-plugin/state/neighbors.h"
#include "core/channel.h"

DEFINE_MTYPE_STATIC(WEFT, WEFT_CHANNEL, "Weft channel");

struct port {
	uint32_t ifindex, router_id, neighbor_id;
	struct in6_addr address;
	bool speaks_weft;
	bool has_several_routers;
	bool has_policy, has_several_policies;
	Weft__AdvertPolicy policy;
};

/* Sorted by ifindex, as a pathlist's members are. */
static struct ports {
	struct port at[WEFT_CHANNEL_MAX_PORTS];
	size_t count;
} ports;

static int port_compare(const void *a, const void *b)
{
	return numcmp(((const struct port *)a)->ifindex, ((const struct port *)b)->ifindex);
}

static struct port *find_port(struct ports *list, uint32_t ifindex)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->at[i].ifindex == ifindex)
			return &list->at[i];
	return NULL;
}

static bool policies_equal(const Weft__AdvertPolicy *a, const Weft__AdvertPolicy *b)
{
	return a->class_id == b->class_id && a->share == b->share && a->shares == b->shares &&
	       a->scale == b->scale && a->path_bandwidth == b->path_bandwidth;
}

/* One advert must hold for every session and family on the port whose routes may follow it. */
static void add_policy(struct port *port, struct peer *peer, afi_t afi)
{
	Weft__AdvertPolicy policy = WEFT__ADVERT_POLICY__INIT;
	struct weft_export_params params;

	weft_export_params_fill(&params, peer, afi, SAFI_UNICAST);
	if (!peer->afc_nego[afi][SAFI_UNICAST] || !params.follows ||
	    params.action != WEFT_BANDWIDTH_REGENERATE)
		return;
	policy.vrf_id = peer->bgp->vrf_id;
	policy.class_id = weft_export_class(peer->bgp, &params);
	policy.share = params.share_bytes_per_s;
	policy.shares = params.shares_bytes_per_s;
	policy.scale = params.scale;
	policy.path_bandwidth = params.hears_path_bandwidth;
	port->has_several_policies |= port->has_policy && !policies_equal(&port->policy, &policy);
	port->has_policy = true;
	port->policy = policy;
}

static void add_session(struct ports *next, struct peer *peer)
{
	const struct interface *ifp = peer->shared_network ? weft_peer_port(peer) : NULL;
	const union sockunion *address = &peer->connection->su;
	uint32_t neighbor_id = ntohl(peer->remote_id.s_addr);
	struct port *port = ifp ? find_port(next, ifp->ifindex) : NULL;

	if (!ifp || !ifp->ifindex || if_is_loopback(ifp) ||
	    (!port && next->count == WEFT_CHANNEL_MAX_PORTS))
		return;
	if (!port) {
		port = &next->at[next->count++];
		*port = (struct port){ .ifindex = ifp->ifindex,
				       .router_id = ntohl(peer->local_id.s_addr),
				       .neighbor_id = neighbor_id };
	}
	port->has_several_routers |= port->neighbor_id != neighbor_id;
	port->speaks_weft |= weft_peer_info_of(peer).mode != WEFT_MODE_OFF;
	if (sockunion_family(address) == AF_INET6 &&
	    IN6_IS_ADDR_LINKLOCAL(&address->sin6.sin6_addr))
		port->address = address->sin6.sin6_addr;
	add_policy(port, peer, AFI_IP);
	add_policy(port, peer, AFI_IP6);
}

/* The shim of a neighbour in graceful restart goes on talking. */
static void keep_session(struct ports *next, const struct peer *peer)
{
	const struct interface *ifp = weft_peer_last_port(peer);
	const struct port *old = ifp ? find_port(&ports, ifp->ifindex) : NULL;

	if (old && !find_port(next, old->ifindex) && next->count < WEFT_CHANNEL_MAX_PORTS)
		next->at[next->count++] = *old;
}

static void each_session(struct ports *next, bool established)
{
	struct listnode *bgp_node, *peer_node;
	struct peer *peer;
	struct bgp *bgp;

	for (ALL_LIST_ELEMENTS_RO(bm->bgp, bgp_node, bgp)) {
		if (!weft_config_is_active(weft_config_of(bgp)))
			continue;
		for (ALL_LIST_ELEMENTS_RO(bgp->peer, peer_node, peer)) {
			if (established && peer_established(peer->connection))
				add_session(next, peer);
			else if (!established && CHECK_FLAG(peer->sflags, PEER_STATUS_NSF_WAIT))
				keep_session(next, peer);
		}
	}
}

void weft_channel_refresh_ports(void)
{
	/* It is too large for the stack. */
	static struct ports next;

	next.count = 0;
	each_session(&next, true);
	each_session(&next, false);

	ports.count = 0;
	for (size_t i = 0; i < next.count; i++) {
		next.at[i].has_policy &= !next.at[i].has_several_policies;
		if (!next.at[i].has_several_routers)
			ports.at[ports.count++] = next.at[i];
	}
	qsort(ports.at, ports.count, sizeof(*ports.at), port_compare);
}

static bool is_sent(const struct port *port, const Weft__AdvertPolicy *policy)
{
	return port->has_policy && port->policy.vrf_id == policy->vrf_id &&
	       port->policy.class_id == policy->class_id;
}

/* The shim tells no neighbour of an origin that we reach through it. On a leaf, that is all. */
static bool has_listener(const struct weft_origin *origin, const Weft__AdvertPolicy *policy)
{
	const struct weft_paths *paths = origin->pathlist ? &origin->pathlist->paths : NULL;
	size_t member = 0;

	for (const struct port *port = ports.at; port < ports.at + ports.count; port++) {
		while (paths && member < paths->member_count &&
		       paths->members[member].nexthop.ifindex < port->ifindex)
			member++;
		if (is_sent(port, policy) &&
		    (!paths || member == paths->member_count ||
		     paths->members[member].nexthop.ifindex != port->ifindex))
			return true;
	}
	return false;
}

struct advert_message {
	Weft__Advert advert;
	uint8_t values[WEFT_ADVERT_SIZE];
};

static void put_adverts(Weft__Channel *message, const struct weft_origins *origins,
			const Weft__AdvertPolicy *policy)
{
	size_t limit = MIN(message->n_adverts + WEFT_MAX_ORIGINS, WEFT_CHANNEL_MAX_ADVERTS);

	message->adverts =
		XREALLOC(MTYPE_WEFT_CHANNEL, message->adverts,
			 (message->n_adverts + origins->count + 1) * sizeof(Weft__Advert *));
	for (size_t i = 0; i < origins->count && message->n_adverts < limit; i++) {
		const struct weft_origin *origin = &origins->at[i];
		const struct weft_set *set =
			origin->pathlist ? LIST_FIRST(&origin->pathlist->routes)->set : NULL;
		struct advert_message *parts;

		if (origin->vrf_id != policy->vrf_id || !has_listener(origin, policy))
			continue;
		parts = XMALLOC(MTYPE_WEFT_CHANNEL, sizeof(*parts));
		weft__advert__init(message->adverts[message->n_adverts++] = &parts->advert);
		parts->advert.vrf_id = policy->vrf_id;
		parts->advert.class_id = policy->class_id;
		parts->advert.path_set = set ? set->id : 0;
		parts->advert.values =
			(ProtobufCBinaryData){ sizeof(parts->values), parts->values };
		weft_advert_write(
			parts->values,
			&(struct weft_advert){ origin->router_id,
					       weft_origin_advertised(origin, policy->class_id) });
	}
}

static void put_port(Weft__ChannelPort *message, struct port *port)
{
	weft__channel_port__init(message);
	message->ifindex = port->ifindex;
	message->router_id = port->router_id;
	message->neighbor_id = port->neighbor_id;
	message->speaks_weft = port->speaks_weft;
	if (!IN6_IS_ADDR_UNSPECIFIED(&port->address))
		message->address =
			(ProtobufCBinaryData){ sizeof(port->address), port->address.s6_addr };
	if (port->has_policy)
		message->policy = &port->policy;
}

ProtobufCBinaryData weft_channel_pack(const struct weft_origins *origins)
{
	static Weft__ChannelPort parts[WEFT_CHANNEL_MAX_PORTS], *list[WEFT_CHANNEL_MAX_PORTS];
	Weft__Channel message = WEFT__CHANNEL__INIT;
	Weft__Change change = WEFT__CHANGE__INIT;
	ProtobufCBinaryData packed;

	for (size_t i = 0; i < ports.count; i++) {
		size_t first = 0;

		put_port(list[i] = &parts[i], &ports.at[i]);
		while (first < i && !is_sent(&ports.at[first], &ports.at[i].policy))
			first++;
		if (ports.at[i].has_policy && first == i)
			put_adverts(&message, origins, &ports.at[i].policy);
	}
	message.n_ports = ports.count;
	message.ports = list;
	change.remove = !ports.count;
	change.object_case = WEFT__CHANGE__OBJECT_CHANNEL;
	change.channel = &message;
	packed = weft_message_pack(&change.base);

	for (size_t i = 0; i < message.n_adverts; i++)
		XFREE(MTYPE_WEFT_CHANNEL, message.adverts[i]);
	XFREE(MTYPE_WEFT_CHANNEL, message.adverts);
	return packed;
}
