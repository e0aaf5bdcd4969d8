// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/policy/sessions.h"
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/policy/capability.h"
#include "bgpd-plugin/policy/default_route.h"
#include "bgpd-plugin/policy/edge.h"
#include "bgpd-plugin/policy/import.h"
#include "bgpd-plugin/state/links.h"
#include "bgpd-plugin/state/neighbors.h"

/* Unpatched FRR holds a Link Bandwidth in 32 bits. This is 34G. */
#define PLAIN_FRR_MAX_BYTES_PER_S 4250000000U

_Static_assert(sizeof(struct weft_export_params) <=
		       sizeof(((struct peer *)NULL)->updgrp_module_key),
	       "the parameters must fit bgpd's key");

uint64_t weft_session_speed_bytes_per_s(const struct peer *peer)
{
	return weft_link_speed_bytes_per_s(weft_peer_port(peer));
}

static int port_compare(const void *a, const void *b)
{
	return numcmp(weft_peer_port(*(struct peer *const *)a),
		      weft_peer_port(*(struct peer *const *)b));
}

/*
 * A neighbour counts parallel sessions to us once, so each of them is sent their joint share.
 * Sessions on one port share its speed.
 */
static void divide(struct weft_export_params *params, const struct peer *peer, afi_t afi)
{
	struct peer **sharing =
		XCALLOC(MTYPE_TMP, (listcount(peer->bgp->peer) + 1) * sizeof(struct peer *));
	struct listnode *node;
	struct peer *other;
	size_t count = 0;

	for (ALL_LIST_ELEMENTS_RO(peer->bgp->peer, node, other))
		if (peer_established(other->connection) && other->afc_nego[afi][SAFI_UNICAST] &&
		    weft_bandwidth_policy_of(other).divide &&
		    weft_peer_color(other) == params->info.color)
			sharing[count++] = other;
	qsort(sharing, count, sizeof(struct peer *), port_compare);

	for (size_t first = 0, end; first < count; first = end) {
		uint64_t speed;

		end = first + 1;
		while (end < count && !port_compare(&sharing[first], &sharing[end]))
			end++;
		/* Links of unknown speed share equally. */
		speed = weft_session_speed_bytes_per_s(sharing[first]) / (end - first) ?: 1;
		for (size_t i = first; i < end; i++) {
			params->shares_bytes_per_s += speed;
			if (sharing[i]->as == peer->as &&
			    sharing[i]->remote_id.s_addr == peer->remote_id.s_addr)
				params->share_bytes_per_s += speed;
		}
	}
	XFREE(MTYPE_TMP, sharing);
}

static enum weft_bandwidth_encoding encoding_for(const struct peer *peer)
{
	if (CHECK_FLAG(peer->flags, PEER_FLAG_EXTENDED_LINK_BANDWIDTH))
		return WEFT_ENCODING_WIDE;
	if (CHECK_FLAG(peer->flags, PEER_FLAG_DISABLE_LINK_BW_ENCODING_IEEE))
		return WEFT_ENCODING_INTEGER;
	return WEFT_ENCODING_IEEE;
}

void weft_export_params_fill(struct weft_export_params *params, struct peer *peer, afi_t afi,
			     safi_t safi)
{
	struct weft_peer_info info = weft_peer_info_for(peer);
	struct weft_bandwidth_policy policy = weft_bandwidth_policy_of(peer);

	memset(params, 0, sizeof(*params));
	if (!weft_is_unicast(safi))
		return;
	params->withholds_tags = weft_session_filter(peer).route_targets;
	if (!info.mode)
		return;

	params->info.mode = info.mode;
	params->info.flags = info.flags;
	params->info.color = info.color;
	params->code = weft_config_of(peer->bgp)->dynamic.code;
	params->speaks_weft = weft_peer_speaks_weft(peer);
	params->edge = weft_session_is_edge(peer);
	params->follows =
		params->speaks_weft && weft_neighbor_of(peer)->info.mode && safi == SAFI_UNICAST;
	params->longer_path = weft_config_of(peer->bgp)->drain || weft_session_marks_of(peer).drain;
	params->hears_path_bandwidth =
		safi == SAFI_UNICAST &&
		(!policy.is_default || weft_session_hears_path_bandwidth(peer));
	params->action = policy.action;
	params->encoding = encoding_for(peer);
	params->non_transitive = policy.non_transitive;
	params->scale = policy.scale;
	if (weft_peer_is_plain_frr(peer)) {
		params->misreads_bandwidth = params->encoding == WEFT_ENCODING_IEEE;
		params->has_bandwidth_line = !policy.is_default;
		/* It finds a coloured route invalid if the next hop is link-local. */
		params->misreads_colors =
			peer->shared_network && (afi == AFI_IP6 || peer_cap_enhe(peer, afi, safi));
	}
	if (policy.divide)
		divide(params, peer, afi);
}

int weft_session_key(struct peer *peer, afi_t afi, safi_t safi, void *key, size_t size)
{
	struct weft_export_params params;

	weft_export_params_fill(&params, peer, afi, safi);
	memcpy(key, &params, sizeof(params));
	return 0;
}

struct weft_export_params weft_export_params_in(const struct peer *copy)
{
	struct weft_export_params params;

	memcpy(&params, copy->updgrp_module_key, sizeof(params));
	return params;
}

/*
 * A capped value would starve the neighbour, if it passed that on. Small ones go only if asked for:
 * under skip-missing, a degraded router's would win over a healthy router's lack of one.
 */
bool weft_withholds_bandwidth(const struct weft_export_params *params, uint64_t bytes_per_s)
{
	return params->misreads_bandwidth &&
	       (!params->has_bandwidth_line || bytes_per_s > PLAIN_FRR_MAX_BYTES_PER_S);
}

static void refresh(struct peer *peer, afi_t afi)
{
	safi_t safi = weft_unicast_safi(peer, afi);
	struct peer_af *family = peer_af_find(peer, afi, safi);
	uint64_t key[array_size(peer->updgrp_module_key)] = { 0 };
	const struct peer *copy;
	bool newly_colored;

	if (!family || !PAF_SUBGRP(family))
		return;
	copy = PAF_UPDGRP(family)->conf;
	weft_session_key(peer, afi, safi, key, sizeof(key));
	if (!memcmp(key, copy->updgrp_module_key, sizeof(key)))
		return;

	newly_colored = !weft_export_params_in(copy).info.color && weft_peer_info_for(peer).color;
	update_group_adjust_peer(family);
	bgp_announce_route(peer, afi, safi, false);
	/* Until now bgpd has dropped the AIGP of what it received. */
	if (newly_colored)
		peer_clear_soft(peer, afi, safi, BGP_CLEAR_SOFT_IN);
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
	weft_default_routes_refresh();
}
