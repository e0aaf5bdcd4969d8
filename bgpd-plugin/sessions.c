// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/sessions.h"
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/edge.h"
#include "bgpd-plugin/import.h"
#include "bgpd-plugin/links.h"
#include "bgpd-plugin/capability.h"
#include "bgpd-plugin/neighbors.h"

_Static_assert(sizeof(struct weft_terms) <= sizeof(((struct peer *)NULL)->updgrp_module_key),
	       "the terms must fit bgpd's key");

uint64_t weft_session_speed_bytes_per_s(const struct peer *peer)
{
	return weft_port_speed_bytes_per_s(weft_peer_port(peer));
}

/* A neighbour counts parallel sessions to us once, so each of them is sent their joint share. */
static void divide(struct weft_terms *terms, const struct peer *peer, afi_t afi)
{
	struct listnode *node;
	struct peer *other;

	for (ALL_LIST_ELEMENTS_RO(peer->bgp->peer, node, other)) {
		uint64_t speed;

		if (!peer_established(other->connection) || !other->afc_nego[afi][SAFI_UNICAST] ||
		    !weft_bandwidth_policy_of(other).divide ||
		    weft_peer_color(other) != terms->greeting.color)
			continue;
		/* Links of unknown speed share equally. */
		speed = weft_session_speed_bytes_per_s(other) ?: 1;
		terms->shares_bytes_per_s += speed;
		if (other->as == peer->as && other->remote_id.s_addr == peer->remote_id.s_addr)
			terms->share_bytes_per_s += speed;
	}
}

static enum weft_bandwidth_encoding encoding_for(const struct peer *peer)
{
	if (CHECK_FLAG(peer->flags, PEER_FLAG_EXTENDED_LINK_BANDWIDTH))
		return WEFT_ENCODING_WIDE;
	if (CHECK_FLAG(peer->flags, PEER_FLAG_DISABLE_LINK_BW_ENCODING_IEEE))
		return WEFT_ENCODING_INTEGER;
	return WEFT_ENCODING_IEEE;
}

static void fill_terms(struct weft_terms *terms, const struct peer *peer, afi_t afi, safi_t safi)
{
	struct weft_greeting greeting = weft_greeting_for(peer);
	struct weft_bandwidth_policy policy = weft_bandwidth_policy_of(peer);

	memset(terms, 0, sizeof(*terms));
	if (safi != SAFI_UNICAST || !greeting.mode)
		return;

	terms->greeting.mode = greeting.mode;
	terms->greeting.flags = greeting.flags;
	terms->greeting.color = greeting.color;
	terms->code = weft_config_of(peer->bgp)->dynamic.code;
	terms->speaks_weft = weft_peer_speaks_weft(peer);
	terms->edge = weft_session_is_edge(peer);
	terms->follows = terms->speaks_weft && weft_neighbor_of(peer)->greeting.mode;
	terms->action = policy.action;
	terms->encoding = encoding_for(peer);
	terms->non_transitive = policy.non_transitive;
	terms->scale = policy.scale;
	if (policy.divide)
		divide(terms, peer, afi);
}

int weft_session_key(struct peer *peer, afi_t afi, safi_t safi, void *key, size_t size)
{
	struct weft_terms terms;

	fill_terms(&terms, peer, afi, safi);
	memcpy(key, &terms, sizeof(terms));
	return 0;
}

struct weft_terms weft_terms_in(const struct peer *copy)
{
	struct weft_terms terms;

	memcpy(&terms, copy->updgrp_module_key, sizeof(terms));
	return terms;
}

static void refresh(struct peer *peer, afi_t afi)
{
	struct peer_af *family = peer_af_find(peer, afi, SAFI_UNICAST);
	uint64_t key[array_size(peer->updgrp_module_key)] = { 0 };
	const struct peer *copy;
	bool newly_colored;

	if (!family || !PAF_SUBGRP(family))
		return;
	copy = PAF_UPDGRP(family)->conf;
	weft_session_key(peer, afi, SAFI_UNICAST, key, sizeof(key));
	if (!memcmp(key, copy->updgrp_module_key, sizeof(key)))
		return;

	newly_colored = !weft_terms_in(copy).greeting.color && weft_greeting_for(peer).color;
	update_group_adjust_peer(family);
	bgp_announce_route(peer, afi, SAFI_UNICAST, false);
	/* Until now bgpd has dropped the AIGP of what it received. */
	if (newly_colored)
		peer_clear_soft(peer, afi, SAFI_UNICAST, BGP_CLEAR_SOFT_IN);
}

void weft_sessions_refresh(void)
{
	struct listnode *bgp_node, *peer_node, *next;
	struct peer *peer;
	struct bgp *bgp;

	for (ALL_LIST_ELEMENTS_RO(bm->bgp, bgp_node, bgp)) {
		for (ALL_LIST_ELEMENTS(bgp->peer, peer_node, next, peer)) {
			refresh(peer, AFI_IP);
			refresh(peer, AFI_IP6);
			weft_import_follow_session(peer);
			weft_capability_refresh(peer);
		}
	}
}
