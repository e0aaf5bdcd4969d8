// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/state/neighbors.h"
#include "bgpd-plugin/base/communities.h"
#include "bgpd-plugin/base/schedule.h"
#include "bgpd-plugin/config/config.h"

DEFINE_MTYPE_STATIC(WEFT, WEFT_NEIGHBOR, "Weft neighbor");

static int neighbor_compare(const struct weft_neighbor *a, const struct weft_neighbor *b)
{
	return numcmp(a->peer, b->peer);
}

static uint32_t neighbor_hash(const struct weft_neighbor *neighbor)
{
	return weft_hash_step(0, (uintptr_t)neighbor->peer);
}

DECLARE_HASH(weft_neighbors, struct weft_neighbor, item, neighbor_compare, neighbor_hash);

static struct weft_neighbors_head neighbors;

static struct weft_neighbor *find(const struct peer *peer)
{
	return weft_neighbors_find(&neighbors, &(struct weft_neighbor){ .peer = peer });
}

struct weft_neighbor *weft_neighbor_of(const struct peer *peer)
{
	static struct weft_neighbor blank;
	struct weft_neighbor *neighbor;

	if (!CHECK_FLAG(peer->flags, PEER_FLAG_CONFIG_NODE) && peer->doppelganger)
		peer = peer->doppelganger;
	neighbor = find(peer);
	/* A deleted peer's paths outlive it, and nothing would free a new record. */
	if (!neighbor && peer->connection->status == Deleted) {
		blank = (struct weft_neighbor){ .peer = peer };
		return &blank;
	}
	if (!neighbor) {
		neighbor = XCALLOC(MTYPE_WEFT_NEIGHBOR, sizeof(*neighbor));
		neighbor->peer = peer;
		weft_neighbors_add(&neighbors, neighbor);
	}
	return neighbor;
}

void weft_neighbor_forget(const struct peer *peer)
{
	struct weft_neighbor *neighbor = find(peer);

	if (neighbor)
		weft_neighbors_del(&neighbors, neighbor);
	XFREE(MTYPE_WEFT_NEIGHBOR, neighbor);
}

void weft_neighbors_forget_all(void)
{
	struct weft_neighbor *neighbor;

	while ((neighbor = weft_neighbors_pop(&neighbors)))
		XFREE(MTYPE_WEFT_NEIGHBOR, neighbor);
}

const struct interface *weft_peer_last_port(const struct peer *peer)
{
	const struct interface *port = weft_peer_port(peer);
	struct weft_neighbor *neighbor = weft_neighbor_of(peer);

	if (!port)
		return if_lookup_by_index((ifindex_t)neighbor->last_ifindex, peer->bgp->vrf_id);
	if (peer_established(peer->connection))
		neighbor->last_ifindex = port->ifindex;
	return port;
}

static bool forwards(const struct peer *peer)
{
	return peer_established(peer->connection) || CHECK_FLAG(peer->sflags, PEER_STATUS_NSF_WAIT);
}

bool weft_port_has_session(const struct bgp *bgp, const struct interface *port)
{
	struct listnode *node;
	struct peer *peer;

	for (ALL_LIST_ELEMENTS_RO(bgp->peer, node, peer))
		if (forwards(peer) && weft_peer_last_port(peer) == port)
			return true;
	return false;
}

bool weft_session_is_edge(const struct peer *peer)
{
	return weft_session_marks_of(peer).edge && weft_config_is_active(weft_config_of(peer->bgp));
}

bool weft_peer_speaks_weft(const struct peer *peer)
{
	return CHECK_FLAG(peer->cap, PEER_SPEAKS_WEFT) && !weft_session_is_edge(peer);
}

bool weft_session_is_drained(const struct peer *peer)
{
	return weft_config_is_active(weft_config_of(peer->bgp)) &&
	       (CHECK_FLAG(peer->flags, PEER_FLAG_GRACEFUL_SHUTDOWN) ||
		weft_session_marks_of(peer).drain);
}

void weft_neighbor_set_info(const struct peer *peer, struct weft_peer_info info)
{
	struct weft_neighbor *neighbor = weft_neighbor_of(peer);

	/* The export parameters depend on its having a mode, and the drain watch on its flag. */
	if (!info.mode != !neighbor->info.mode ||
	    ((info.flags ^ neighbor->info.flags) & WEFT_PEER_INFO_DRAINING))
		weft_refresh_sessions();
	neighbor->info = info;
}

struct weft_peer_info weft_peer_info_of(const struct peer *peer)
{
	return weft_peer_speaks_weft(peer) ? weft_neighbor_of(peer)->info
					   : (struct weft_peer_info){ 0 };
}

/* FRR gives its version only if told to. Few other routers offer all three of these. */
bool weft_peer_is_plain_frr(const struct peer *peer)
{
	if (weft_peer_speaks_weft(peer))
		return false;
	if (peer->soft_version)
		return frrstr_startswith(peer->soft_version, "FRRouting");
	return CHECK_FLAG(peer->cap, PEER_CAP_HOSTNAME_RCV) &&
	       CHECK_FLAG(peer->cap, PEER_CAP_ENHANCED_RR_RCV) &&
	       CHECK_FLAG(peer->cap, PEER_CAP_EXTENDED_MESSAGE_RCV);
}

uint32_t weft_peer_color(const struct peer *peer)
{
	if (!weft_config_has_colors(weft_config_of(peer->bgp)) || peer == peer->bgp->peer_self)
		return 0;
	return weft_session_color_of(peer).color;
}

struct weft_peer_info weft_peer_info_for(const struct peer *peer)
{
	const struct weft_config *config = weft_config_of(peer->bgp);
	bool by_sum = config->mode == WEFT_MODE_DYNAMIC &&
		      config->dynamic.quality.combine == WEFT_COMBINE_SUM;
	bool draining = config->drain || weft_session_is_drained(peer);

	if (!weft_config_is_active(config))
		return (struct weft_peer_info){ 0 };
	return (struct weft_peer_info){
		.mode = config->mode,
		.flags = (by_sum ? WEFT_PEER_INFO_SUM : 0) |
			 (draining ? WEFT_PEER_INFO_DRAINING : 0),
		.color = weft_peer_color(peer),
	};
}

struct weft_peer_info weft_peer_info_in(const struct peer *from, const struct attr *attr)
{
	struct weft_communities list = weft_attr_communities(attr);

	/* A restarting neighbour's routes outlive its capabilities. */
	if (!weft_peer_speaks_weft(from) && peer_established(from->connection))
		return (struct weft_peer_info){ 0 };
	return weft_peer_info_find(&list);
}

enum weft_mismatch weft_neighbor_mismatch(const struct peer *peer, uint32_t *their_color)
{
	const struct weft_neighbor *neighbor = weft_neighbor_of(peer);
	struct weft_peer_info ours = weft_peer_info_for(peer), theirs = weft_peer_info_of(peer);
	bool established = peer_established(peer->connection);

	*their_color = established && theirs.mode ? theirs.color : neighbor->their_strict_color;
	if (!ours.mode)
		return WEFT_MISMATCH_NONE;
	/* A strict neighbour refuses us too if we send no colour, whatever ours is. */
	if (!established)
		return neighbor->refused ||
				       (*their_color && *their_color != neighbor->our_strict_color)
			       ? WEFT_MISMATCH_COLOR
			       : WEFT_MISMATCH_NONE;

	if (ours.color && *their_color && ours.color != *their_color)
		return WEFT_MISMATCH_COLOR;
	if (!weft_peer_speaks_weft(peer))
		return WEFT_MISMATCH_NONE;
	if (ours.mode != theirs.mode)
		return theirs.mode ? WEFT_MISMATCH_MODE : WEFT_MISMATCH_IDLE;
	return (ours.flags ^ theirs.flags) & WEFT_PEER_INFO_SUM ? WEFT_MISMATCH_COMBINE
								: WEFT_MISMATCH_NONE;
}
