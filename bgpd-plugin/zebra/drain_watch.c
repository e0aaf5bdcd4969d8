// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/zebra/drain_watch.h"
#include "bgpd-plugin/base/events.h"
#include "bgpd-plugin/state/drain.h"
#include "bgpd-plugin/state/neighbors.h"
#include "bgpd-plugin/zebra/client.h"

#define SAMPLE_MS 1000
/* Far from the ids of "show", which count up from 1, and of the audit, which count down. */
#define QUERY_ID 0xd0000000U

static struct event *t_sample;

static void each_peer(void (*visit)(const struct peer *peer, const Weft__ShimStatus *shim),
		      const Weft__ShimStatus *shim)
{
	struct listnode *bgp_node, *peer_node;
	struct peer *peer;
	struct bgp *bgp;

	for (ALL_LIST_ELEMENTS_RO(bm->bgp, bgp_node, bgp))
		for (ALL_LIST_ELEMENTS_RO(bgp->peer, peer_node, peer))
			if (CHECK_FLAG(peer->flags, PEER_FLAG_CONFIG_NODE))
				visit(peer, shim);
}

/* A back end that has no counters reports zero, where BGP alone would have been counted. */
static const Weft__PortState *counters_of(const struct peer *peer, const Weft__ShimStatus *shim)
{
	const struct interface *port = weft_peer_port(peer);

	for (size_t i = 0; port && shim && i < shim->n_ports; i++)
		if (shim->ports[i]->ifindex == (uint32_t)port->ifindex &&
		    shim->ports[i]->received_packets)
			return shim->ports[i];
	return NULL;
}

static void take_sample(const struct peer *peer, const Weft__ShimStatus *shim)
{
	struct weft_neighbor *neighbor = weft_neighbor_of(peer);
	const Weft__PortState *port = neighbor->drained_ms ? counters_of(peer, shim) : NULL;
	bool was_quiet = weft_is_quiet(&neighbor->quiet);

	if (!port) {
		neighbor->quiet = (struct weft_quiet){ 0 };
		return;
	}
	weft_quiet_sample(&neighbor->quiet,
			  (struct weft_port_sample){ port->sent_packets, port->received_packets,
						     weft_now_ms() });
	if (!was_quiet && weft_is_quiet(&neighbor->quiet))
		weft_event_change(LOG_NOTICE, "it is drained", "the link to %s is quiet",
				  weft_peer_name(peer));
}

void weft_drain_watch_take(const Weft__Reply *reply)
{
	if (reply->id == QUERY_ID)
		each_peer(take_sample, reply->shim);
}

static void on_sample_due(struct event *event)
{
	Weft__Query query = WEFT__QUERY__INIT;

	query.id = QUERY_ID;
	if (weft_zebra_is_ready() && !weft_zebra_is_clogged())
		weft_zebra_ask(&query);
	else
		each_peer(take_sample, NULL);
	weft_drain_watch_refresh();
}

static void follow_cause(const struct peer *peer, const Weft__ShimStatus *shim)
{
	struct weft_neighbor *neighbor = weft_neighbor_of(peer);
	const char *cause = weft_drain_cause(peer);

	if (cause)
		event_add_timer_msec(bm->master, on_sample_due, NULL, SAMPLE_MS, &t_sample);
	if (!cause == !neighbor->drained_ms)
		return;
	neighbor->drained_ms = cause ? weft_now_ms() : 0;
	neighbor->quiet = (struct weft_quiet){ 0 };
	weft_event_change(LOG_NOTICE, cause ?: "its drain has ended", "the link to %s is %s",
			  weft_peer_name(peer), cause ? "being drained" : "no longer drained");
}

void weft_drain_watch_refresh(void)
{
	each_peer(follow_cause, NULL);
}

void weft_drain_watch_stop(void)
{
	event_cancel(&t_sample);
}
