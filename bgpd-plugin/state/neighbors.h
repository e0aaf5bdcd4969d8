// SPDX-License-Identifier: GPL-2.0-or-later
/* What we have learned of each neighbour, from its OPEN and its UPDATEs. */
#ifndef WEFT_BGPD_STATE_NEIGHBORS_H
#define WEFT_BGPD_STATE_NEIGHBORS_H

#include "bgpd-plugin/base/frr.h"
#include "core/filter.h"
#include "core/quiet.h"

/* Our bits in peer->cap. */
#define PEER_SPEAKS_WEFT PEER_CAP_MODULE(0)
#define PEER_SENT_COLOR PEER_CAP_MODULE(1)

PREDECL_HASH(weft_neighbors);

struct weft_neighbor {
	struct weft_neighbors_item item;
	const struct peer *peer;

	/* The latest. Its mode is off for a plain neighbour, and for one that only observes. */
	struct weft_peer_info info;
	uint64_t established_ms;
	/* Of its latest session, as bgpd forgets them when that ends. */
	uint32_t last_ifindex, last_router_id;

	/* The strict colours in the last OPENs, or 0. */
	uint32_t our_strict_color, their_strict_color;
	bool refused; /* by us, for its colour */

	/* What its routes were last imported under, and whether it could not send them again. */
	struct weft_filter filter;
	bool imported_drained, has_stale_routes;
	struct weft_seen seen;
	bool was_filtered; /* it has sent a tag or a colour that the filter removed */

	uint64_t default_digest[AFI_MAX]; /* of what its default-originate route was made from */

	uint64_t drained_ms; /* since when, or 0 */
	struct weft_quiet quiet;
};

/* For the stand-in that bgpd makes for an incoming connection, the configured neighbour's. */
struct weft_neighbor *weft_neighbor_of(const struct peer *peer);
void weft_neighbor_forget(const struct peer *peer);
void weft_neighbors_forget_all(void);

/* bgpd forgets a numbered session's port when the session ends, but its routes may stay. */
const struct interface *weft_peer_last_port(const struct peer *peer);

/* One that is up, or whose routes are kept while the neighbour restarts. */
bool weft_port_has_session(const struct bgp *bgp, const struct interface *port);

/* Whether a fabric-edge line is in force for it. */
bool weft_session_is_edge(const struct peer *peer);
/* Whether it sent our capability, and is not beyond the edge. */
bool weft_peer_speaks_weft(const struct peer *peer);
/* By our own line for this neighbour, which acts on what we receive as well as on what we send. */
bool weft_session_is_drained(const struct peer *peer);

void weft_neighbor_set_info(const struct peer *peer, struct weft_peer_info info);

/* The latest that it sent, unless we are not to listen. */
struct weft_peer_info weft_peer_info_of(const struct peer *peer);

/* What we tell this neighbour of ourselves. */
struct weft_peer_info weft_peer_info_for(const struct peer *peer);

/* What a route says of its sender. Empty unless that is a Weft router. */
struct weft_peer_info weft_peer_info_in(const struct peer *from, const struct attr *attr);

/* Whether it seems to be FRR without our module, and so without our fixes. */
bool weft_peer_is_plain_frr(const struct peer *peer);

/* The session's colour, while colours are in force. */
uint32_t weft_peer_color(const struct peer *peer);

enum weft_mismatch {
	WEFT_MISMATCH_NONE,
	WEFT_MISMATCH_IDLE, /* it has Weft, and no mode in force */
	WEFT_MISMATCH_MODE,
	WEFT_MISMATCH_COMBINE,
	WEFT_MISMATCH_COLOR,
};

/* Also gives the neighbour's colour, or 0. */
enum weft_mismatch weft_neighbor_mismatch(const struct peer *peer, uint32_t *their_color);

#endif
