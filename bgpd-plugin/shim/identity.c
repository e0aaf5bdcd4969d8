// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/shim/identity.h"
#include "bgpd-plugin/config/rules.h"
#include "bgpd-plugin/config/tenants.h"
#include "bgpd-plugin/state/drain.h"
#include "bgpd-plugin/state/links.h"
#include "bgpd-plugin/state/neighbors.h"
#include "core/flow.h"

/* A list of count messages, in one block with the messages themselves. */
static void *new_list(size_t count, const ProtobufCMessageDescriptor *type)
{
	void **list = XCALLOC(MTYPE_TMP, (count + 1) * (sizeof(*list) + type->sizeof_message));

	for (size_t i = 0; i < count; i++) {
		list[i] = (char *)(list + count) + i * type->sizeof_message;
		protobuf_c_message_init(type, list[i]);
	}
	return list;
}

static void put_colors(Weft__Identity *identity, const struct weft_color_config *colors)
{
	identity->n_colors = colors->palette.count;
	identity->colors = new_list(identity->n_colors, &weft__color__descriptor);
	for (size_t i = 0; i < identity->n_colors; i++) {
		identity->colors[i]->number = colors->palette.colors[i].number;
		identity->colors[i]->name = (char *)(colors->names[i] ?: "");
		identity->colors[i]->exclusive = colors->palette.colors[i].exclusive;
		identity->colors[i]->class_id = colors->palette.colors[i].class_id;
	}

	identity->n_classes = colors->class_count;
	identity->classes = new_list(identity->n_classes, &weft__class_name__descriptor);
	for (size_t i = 0; i < identity->n_classes; i++) {
		identity->classes[i]->sequence = colors->classes[i].id;
		identity->classes[i]->matches =
			XSTRDUP(MTYPE_TMP, weft_matches_format(&colors->classes[i]));
	}
}

static void put_tenants(Weft__Identity *identity, const struct weft_static_config *statics)
{
	identity->n_tenants = statics->tenant_count;
	identity->tenants = new_list(identity->n_tenants, &weft__tenant_name__descriptor);
	for (size_t i = 0; i < identity->n_tenants; i++) {
		identity->tenants[i]->table = weft_tenant_place(&statics->tenants[i]).table;
		identity->tenants[i]->name = (char *)statics->tenants[i].name;
	}
}

static uint64_t hash_of_end(const union sockunion *end)
{
	return end ? weft_hash_bytes(end->sin.sin_port, sockunion_get_addr(end),
				     sockunion_get_addrlen(end))
		   : 0;
}

/* A numbered link has a session for each family, and one that is up speaks for it. */
static void put_neighbor(Weft__Identity *identity, const struct peer *peer)
{
	struct weft_neighbor *known = weft_neighbor_of(peer);
	bool established = peer_established(peer->connection);
	Weft__Neighbor *neighbor;
	size_t at = 0;

	if (established && weft_peer_port(peer)) {
		known->last_ifindex = weft_peer_port(peer)->ifindex;
		known->last_router_id = ntohl(peer->remote_id.s_addr);
	}
	while (at < identity->n_neighbors &&
	       identity->neighbors[at]->ifindex != known->last_ifindex)
		at++;
	neighbor = identity->neighbors[at];
	if (!known->last_ifindex)
		return;
	neighbor->drained |= established && weft_drain_cause(peer);
	/* A sum, as the two ends name the sessions, and their ends, in different orders. */
	if (established)
		neighbor->session_id += hash_of_end(peer->connection->su_local) +
					hash_of_end(peer->connection->su_remote);
	if (neighbor->established)
		return;
	identity->n_neighbors += at == identity->n_neighbors;
	neighbor->ifindex = known->last_ifindex;
	neighbor->router_id = known->last_router_id;
	neighbor->asn = peer->as;
	neighbor->hostname = peer->hostname ?: (char *)"";
	neighbor->color = weft_peer_color(peer);
	neighbor->established = established;
	neighbor->speaks_weft = weft_peer_speaks_weft(peer);
	neighbor->flapping = weft_link_is_flapping(known->last_ifindex);
}

Weft__Identity *weft_identity_new(void)
{
	const struct weft_config *config = weft_config_of_vrf(VRF_DEFAULT);
	struct bgp *bgp = bgp_get_default();
	Weft__Identity *identity;
	struct listnode *node;
	struct peer *peer;

	if (!bgp || config->mode == WEFT_MODE_OFF)
		return NULL;
	identity = XMALLOC(MTYPE_TMP, sizeof(*identity));
	weft__identity__init(identity);
	identity->router_id = ntohl(bgp->router_id.s_addr);
	identity->asn = bgp->as;
	identity->hostname = (char *)(cmd_hostname_get() ?: "");
	put_colors(identity, &config->colors);
	put_tenants(identity, weft_static_config());
	identity->neighbors = new_list(listcount(bgp->peer), &weft__neighbor__descriptor);
	for (ALL_LIST_ELEMENTS_RO(bgp->peer, node, peer))
		if (CHECK_FLAG(peer->flags, PEER_FLAG_CONFIG_NODE))
			put_neighbor(identity, peer);
	return identity;
}

void weft_identity_free(Weft__Identity *identity)
{
	if (!identity)
		return;
	for (size_t i = 0; i < identity->n_classes; i++)
		XFREE(MTYPE_TMP, identity->classes[i]->matches);
	XFREE(MTYPE_TMP, identity->classes);
	XFREE(MTYPE_TMP, identity->colors);
	XFREE(MTYPE_TMP, identity->tenants);
	XFREE(MTYPE_TMP, identity->neighbors);
	XFREE(MTYPE_TMP, identity);
}
