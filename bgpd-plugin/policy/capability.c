// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/policy/capability.h"
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/state/neighbors.h"

/* From the experimental range, which anyone may use: hence the name in the value. */
#define CAPABILITY_CODE 239
/* Release 0.1.0 sends routes of its own making to whoever says "Weft". */
#define CAPABILITY_NAME "WEFT"
#define NAME_SIZE (sizeof(CAPABILITY_NAME) - 1)
#define CAPABILITY_VERSION 1
#define CAPABILITY_SIZE (NAME_SIZE + 1 + WEFT_COMMUNITY_SIZE)
#define REFUSED_WAIT_S 4U

static uint32_t strict_color(const struct peer *peer)
{
	struct weft_session_color session = weft_session_color_of(peer);

	return session.strict && weft_config_is_active(weft_config_of(peer->bgp)) ? session.color
										  : 0;
}

int weft_capability_write(struct peer *peer, struct stream *open)
{
	uint8_t info[WEFT_COMMUNITY_SIZE];
	uint32_t color = strict_color(peer);

	/* The OPEN carries peer info too, as we may never send this neighbour a route. */
	weft_peer_info_encode(info, weft_session_is_edge(peer) ? (struct weft_peer_info){ 0 }
							       : weft_peer_info_for(peer));
	stream_putc(open, CAPABILITY_CODE);
	stream_putc(open, CAPABILITY_SIZE);
	stream_put(open, CAPABILITY_NAME, NAME_SIZE);
	stream_putc(open, CAPABILITY_VERSION);
	stream_put(open, info, sizeof(info));

	weft_neighbor_of(peer)->our_strict_color = color;
	if (color) {
		stream_putc(open, weft_config_of(peer->bgp)->colors.capability);
		stream_putc(open, sizeof(color));
		stream_putl(open, color);
	}
	return 0;
}

/* Each version includes the ones before it, and may add octets. */
static bool read_weft(struct peer *peer, const uint8_t *value, size_t length)
{
	struct weft_communities info = { value + NAME_SIZE + 1, 1, WEFT_COMMUNITY_SIZE };

	if (length < CAPABILITY_SIZE || memcmp(value, CAPABILITY_NAME, NAME_SIZE) != 0 ||
	    value[NAME_SIZE] < CAPABILITY_VERSION)
		return false;
	SET_FLAG(peer->cap, PEER_SPEAKS_WEFT);
	weft_neighbor_set_info(peer, weft_peer_info_find(&info));
	return true;
}

/* A colour capability of the wrong length is ignored. */
int weft_capability_read(struct peer *peer, uint8_t code, const uint8_t *value, size_t length)
{
	if (code == CAPABILITY_CODE && read_weft(peer, value, length))
		return 1;
	if (!code || code != weft_config_of(peer->bgp)->colors.capability ||
	    length != sizeof(uint32_t))
		return 0;
	SET_FLAG(peer->cap, PEER_SENT_COLOR);
	ptr_get_be32(value, &weft_neighbor_of(peer)->their_strict_color);
	return 1;
}

/* Graceful restart would keep using a link whose ends have come back with different colours. */
static void drop_stale_routes(struct peer *peer)
{
	if (peer && CHECK_FLAG(peer->sflags, PEER_STATUS_NSF_WAIT))
		peer_nsf_stop(peer);
}

int weft_capability_refuse(struct peer *peer)
{
	struct weft_neighbor *neighbor = weft_neighbor_of(peer);
	uint32_t ours = strict_color(peer);
	bool refused_before = neighbor->refused;

	if (!CHECK_FLAG(peer->cap, PEER_SENT_COLOR))
		neighbor->their_strict_color = 0;
	if (!weft_peer_speaks_weft(peer))
		neighbor->info = (struct weft_peer_info){ 0 };

	if (ours != neighbor->their_strict_color) {
		/* bgpd doubles its wait at each refusal, and would be slow to see a correction. */
		peer->v_start = MIN(peer->v_start, REFUSED_WAIT_S / 2);
		drop_stale_routes(peer);
		drop_stale_routes(peer->doppelganger);
	}

	neighbor->refused = ours && ours != neighbor->their_strict_color;
	if (!neighbor->refused)
		return 0;
	if (!refused_before)
		zlog_warn("weft: refusing %s, whose strict color is %u and not %u", peer->host,
			  neighbor->their_strict_color, ours);
	/* Not "unsupported capability", on which a neighbour may try again with none at all. */
	bgp_notify_send(peer->connection, BGP_NOTIFY_CEASE, BGP_NOTIFY_CEASE_CONNECT_REJECT);
	return 1;
}

void weft_capability_refresh(struct peer *peer)
{
	uint32_t color = strict_color(peer);

	/* After "other configuration change" the neighbour would keep our routes (RFC 8538). */
	if (color && peer_established(peer->connection) &&
	    color != weft_neighbor_of(peer)->our_strict_color)
		bgp_notify_send(peer->connection, BGP_NOTIFY_CEASE, BGP_NOTIFY_CEASE_PEER_UNCONFIG);
}
