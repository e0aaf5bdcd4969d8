// SPDX-License-Identifier: GPL-2.0-or-later
/* The shim at the far end of each port that bgpd has named, and the health of the link to it. */
#ifndef WEFT_SHIM_CHANNEL_PEERS_H
#define WEFT_SHIM_CHANNEL_PEERS_H

#include <event2/event.h>

#include "asic-shim/channel/udp.h"
#include "core/health.h"
#include "core/pace.h"
#include "daemon/index.h"
#include "daemon/report.h"

/* It outlives its session for as long as its link is lossy, so that a reset clears no link. */
struct peer {
	uint32_t ifindex;
	const Weft__ChannelPort *port; /* NULL while it has no session */

	struct event *readable; /* NULL while it has no socket */
	int error;		/* why that could not be opened */
	struct in6_addr address;
	uint64_t sequence;
	size_t cursor;
	struct weft_sender sender;
	struct weft_pace pace;

	struct weft_health health;
	unsigned int tests; /* packets that are yet to be sent */
	uint64_t lacks_fec_until_ms;
	bool has_other_stations;
	Weft__LinkLoss reported;
};

extern struct index peers;

/* Returns why they are malformed, or NULL. */
const char *peers_check(const Weft__Channel *message);

/* The message must last until the next call. */
void peers_configure(const Weft__Channel *message);

/* Gives a socket to each peer that should have one, and only to those. */
void peers_open_sockets(struct event_base *base, event_callback_fn on_readable);

/* False if the back end has no counters for the port. */
bool peer_read_frames(const struct peer *peer, struct weft_frames *frames);

/* Call this once a second. */
void peer_read_fec(struct peer *peer, uint64_t now_ms);
/* Whether all that the port sends is meant for the peer, and is counted as it leaves. */
bool peer_is_other_end(const struct peer *peer);

/* Call this once a second. */
void peers_find_other_stations(void);

/* Tells bgpd of the links that are lossy, if that has changed or must be repeated. */
void peers_report_loss(uint64_t now_ms);

/* NULL if the port has no peer. */
Weft__PortHealth *peers_describe(uint32_t ifindex, struct report *report);

#endif
