// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/intake.h"

#include "lib/workqueue.h"

#include "bgpd-plugin/config/config.h"

/* An older session may be carrying traffic, and its withdrawals must not wait. */
#define NEW_SESSION_S 10
/* bgpd sends zebra 1,000 routes a turn. Selecting about as many keeps both of them busy. */
#define SHORT_TURN_US 10000

static struct event *t_look;
static unsigned long usual_turn_us;

static bool owes_routes(const struct peer *peer, afi_t afi)
{
	return peer->afc_nego[afi][SAFI_UNICAST] &&
	       !CHECK_FLAG(peer->af_sflags[afi][SAFI_UNICAST], PEER_STATUS_EOR_RECEIVED);
}

/* The neighbours whose first table has arrived and is not yet read. 0 unless all are new. */
static size_t count_unread(const struct bgp *bgp)
{
	time_t now_s = monotime(NULL);
	struct listnode *node;
	struct peer *peer;
	size_t count = 0;

	if (!weft_config_is_active(weft_config_of(bgp)))
		return 0;
	for (ALL_LIST_ELEMENTS_RO(bgp->peer, node, peer)) {
		if (!peer_established(peer->connection))
			continue;
		if (now_s - peer->uptime >= NEW_SESSION_S)
			return 0;
		count += (owes_routes(peer, AFI_IP) || owes_routes(peer, AFI_IP6)) &&
			 stream_fifo_count_safe(peer->connection->ibuf);
	}
	return count;
}

static void restore_turns(struct work_queue *queue)
{
	queue->spec.yield = usual_turn_us;
	queue->spec.completion_func = NULL;
}

static void release(struct work_queue *queue)
{
	unsigned int usual_hold_ms = queue->spec.hold;

	if (!queue->spec.completion_func) {
		usual_turn_us = queue->spec.yield;
		queue->spec.yield = SHORT_TURN_US;
		queue->spec.completion_func = restore_turns;
	}
	/* The routes have waited already. */
	queue->spec.hold = 0;
	work_queue_unplug(queue);
	queue->spec.hold = usual_hold_ms;
}

/* Returns whether selection is waiting. */
static bool hold_or_release(struct bgp *bgp)
{
	struct work_queue *queue = bgp->process_queue;
	bool held;

	/* update-delay holds the same queue. */
	if (!queue || bgp_update_delay_active(bgp))
		return false;
	held = !CHECK_FLAG(queue->flags, WQ_UNPLUGGED);
	if (count_unread(bgp) >= (held ? 1 : 2)) {
		work_queue_plug(queue);
		return true;
	}
	if (held)
		release(queue);
	return false;
}

/* Once in each turn of bgpd's loop, which is busy for as long as anything is unread. */
static void look(struct event *event)
{
	struct listnode *node;
	struct bgp *bgp;

	for (ALL_LIST_ELEMENTS_RO(bm->bgp, node, bgp))
		if (hold_or_release(bgp))
			event_add_event(bm->master, look, NULL, 0, &t_look);
}

void weft_intake_notice(const struct peer *peer, afi_t afi)
{
	if (!t_look && owes_routes(peer, afi))
		event_add_event(bm->master, look, NULL, 0, &t_look);
}

void weft_intake_stop(void)
{
	event_cancel(&t_look);
}
