// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/rib/boot.h"

#include <sys/ioctl.h>

#include "lib/ringbuf.h"

#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/zebra/client.h"

/* An older session may be carrying traffic, and must not wait for others' tables. */
#define NEW_SESSION_S 10
/* Long enough to select and install a million prefixes. */
#define BOOT_S 120
/* bgpd sends zebra this many routes in a turn of its loop. */
#define ZEBRA_BATCH 1000

static bool owes_routes(const struct peer *peer, afi_t afi)
{
	return peer->afc_nego[afi][SAFI_UNICAST] &&
	       !CHECK_FLAG(peer->af_sflags[afi][SAFI_UNICAST], PEER_STATUS_EOR_RECEIVED);
}

/*
 * On a busy CPU the I/O thread falls behind, and leaves input in the socket or in its own buffer.
 * What it leaves in that buffer at the input queue's limit stays until the next keepalive.
 */
static bool has_unread_input(const struct peer *peer, time_t now_s)
{
	struct peer_connection *connection = peer->connection;
	int in_socket = 0;

	frr_mutex_lock_autounlock(&connection->io_mtx);
	return connection->ibuf->count ||
	       (now_s - peer->readtime <= 1 && ringbuf_remain(connection->ibuf_work)) ||
	       (!ioctl(connection->fd, FIONREAD, &in_socket) && in_socket);
}

/* A full batch goes in bgpd's next turn. A zebra that is slow or away holds nothing up. */
static bool has_batch_for_zebra(void)
{
	return bm->t_bgp_zebra_route && !weft_zebra_is_clogged() &&
	       zebra_announce_count(&bm->zebra_announce_head) >= ZEBRA_BATCH;
}

int weft_boot_postpones_selection(struct bgp *bgp)
{
	time_t now_s = monotime(NULL), oldest_s = 0;
	struct listnode *node;
	struct peer *peer;

	if (bgp->established_peers < 2 || !weft_config_is_active(weft_config_of(bgp)))
		return 0;
	for (ALL_LIST_ELEMENTS_RO(bgp->peer, node, peer)) {
		if (!peer_established(peer->connection))
			continue;
		oldest_s = MAX(oldest_s, now_s - peer->uptime);
		if (oldest_s >= BOOT_S)
			return 0;
	}
	for (ALL_LIST_ELEMENTS_RO(bgp->peer, node, peer))
		if (oldest_s < NEW_SESSION_S && peer_established(peer->connection) &&
		    (owes_routes(peer, AFI_IP) || owes_routes(peer, AFI_IP6)) &&
		    has_unread_input(peer, now_s))
			return 1;
	return has_batch_for_zebra();
}
