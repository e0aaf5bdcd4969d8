// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/sessions.h"
#include "bgpd-plugin/config.h"
#include "bgpd-plugin/links.h"
#include "core/community.h"

_Static_assert(sizeof(struct weft_terms) <= sizeof(((struct peer *)NULL)->updgrp_module_key),
	       "the terms must fit bgpd's key");

uint64_t weft_session_speed_bytes_per_s(const struct peer *peer)
{
	return weft_link_speed_bytes_per_s(peer_established(peer->connection) ? peer->nexthop.ifp
									      : peer->ifp);
}

/* A neighbour counts parallel sessions to us once, so each of them is sent their joint share. */
static void divide(struct weft_terms *terms, const struct peer *peer, afi_t afi)
{
	struct listnode *node;
	struct peer *other;

	for (ALL_LIST_ELEMENTS_RO(peer->bgp->peer, node, other)) {
		uint64_t speed;

		if (!peer_established(other->connection) || !other->afc_nego[afi][SAFI_UNICAST] ||
		    !weft_bandwidth_policy_of(other).divide)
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

static struct weft_terms terms_of_peer(const struct peer *peer, afi_t afi, safi_t safi)
{
	struct weft_bandwidth_policy policy;
	struct weft_terms terms = { 0 };

	if (safi != SAFI_UNICAST || !weft_config_is_active(weft_config_of(peer->bgp)))
		return terms;

	policy = weft_bandwidth_policy_of(peer);
	terms.active = true;
	terms.action = policy.action;
	terms.encoding = encoding_for(peer);
	terms.non_transitive = policy.non_transitive;
	terms.scale = policy.scale;
	if (policy.divide)
		divide(&terms, peer, afi);
	return terms;
}

int weft_session_key(struct peer *peer, afi_t afi, safi_t safi, void *key, size_t size)
{
	struct weft_terms terms = terms_of_peer(peer, afi, safi);

	memcpy(key, &terms, sizeof(terms));
	return 0;
}

struct weft_terms weft_terms_of_group(const struct update_group *group)
{
	struct weft_terms terms;

	memcpy(&terms, group->conf->updgrp_module_key, sizeof(terms));
	return terms;
}

static void refresh(struct peer *peer, afi_t afi)
{
	struct peer_af *family = peer_af_find(peer, afi, SAFI_UNICAST);
	struct weft_terms old, new;

	if (!family || !PAF_SUBGRP(family))
		return;
	old = weft_terms_of_group(PAF_UPDGRP(family));
	new = terms_of_peer(peer, afi, SAFI_UNICAST);
	if (!memcmp(&old, &new, sizeof(old)))
		return;
	update_group_adjust_peer(family);
	bgp_announce_route(peer, afi, SAFI_UNICAST, false);
}

void weft_sessions_refresh(void)
{
	struct listnode *bgp_node, *peer_node;
	struct peer *peer;
	struct bgp *bgp;

	for (ALL_LIST_ELEMENTS_RO(bm->bgp, bgp_node, bgp)) {
		for (ALL_LIST_ELEMENTS_RO(bgp->peer, peer_node, peer)) {
			refresh(peer, AFI_IP);
			refresh(peer, AFI_IP6);
		}
	}
}
