// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/rib/boot.h"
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
	bool unread = false;
	struct peer *peer;

	if (bgp->established_peers < 2 || !weft_config_is_active(weft_config_of(bgp)))
		return 0;
	for (ALL_LIST_ELEMENTS_RO(bgp->peer, node, peer)) {
		if (!peer_established(peer->connection))
			continue;
		oldest_s = MAX(oldest_s, now_s - peer->uptime);
		if (oldest_s >= BOOT_S)
			return 0;
		unread |= (owes_routes(peer, AFI_IP) || owes_routes(peer, AFI_IP6)) &&
			  stream_fifo_count_safe(peer->connection->ibuf);
	}
	return (unread && oldest_s < NEW_SESSION_S) || has_batch_for_zebra();
}
