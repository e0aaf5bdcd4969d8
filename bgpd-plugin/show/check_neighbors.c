// SPDX-License-Identifier: GPL-2.0-or-later
/* The warnings of "show fabric check" about neighbours: drains, and who may misread us. */
#include "bgpd-plugin/show/show.h"

#include "bgpd/bgp_advertise.h"

#include "bgpd-plugin/capability.h"
#include "bgpd-plugin/communities.h"
#include "bgpd-plugin/drain.h"
#include "bgpd-plugin/edge.h"
#include "bgpd-plugin/neighbors.h"

/* Of each family. A fabric's routes are much alike, and bgpd must not stall. */
#define MAX_ROUTES_LOOKED_AT 2000

#define WARN(view, peer, format, ...)                                         \
	weft_put_format(&(view)->out, "Warning", NULL, "neighbor %s " format, \
			weft_peer_name(peer), ##__VA_ARGS__)

struct sent {
	uint64_t largest_bytes_per_s; /* in the usual 8-octet form */
	bool colors;
};

static void note_route(struct sent *sent, const struct peer *peer, const struct attr *attr)
{
	struct weft_communities list = weft_attr_communities(attr);

	/* The neighbour drops what has been through it already. */
	if (aspath_loop_check(attr->aspath, peer->as))
		return;
	sent->colors |= weft_route_color(&list) != 0;
	if (!CHECK_FLAG(peer->flags, PEER_FLAG_DISABLE_LINK_BW_ENCODING_IEEE))
		sent->largest_bytes_per_s =
			MAX(sent->largest_bytes_per_s,
			    weft_link_bandwidth_find(&list, false).bandwidth.bytes_per_s);
}

static struct sent sent_to(struct peer *peer)
{
	struct sent sent = { 0 };

	for (afi_t afi = AFI_IP; afi <= AFI_IP6; afi++) {
		struct update_subgroup *subgroup = peer_subgroup(peer, afi, SAFI_UNICAST);
		struct bgp_adj_out *route;
		size_t count = 0;

		if (!subgroup)
			continue;
		SUBGRP_FOREACH_ADJ(subgroup, route)
		{
			if (count++ == MAX_ROUTES_LOOKED_AT)
				break;
			if (route->attr)
				note_route(&sent, peer, route->attr);
		}
	}
	return sent;
}

/* FRR gives its version only if told to. Few other routers offer all three of these. */
static bool is_frr(const struct peer *peer)
{
	if (peer->soft_version)
		return frrstr_startswith(peer->soft_version, "FRRouting");
	return CHECK_FLAG(peer->cap, PEER_CAP_HOSTNAME_RCV) &&
	       CHECK_FLAG(peer->cap, PEER_CAP_ENHANCED_RR_RCV) &&
	       CHECK_FLAG(peer->cap, PEER_CAP_EXTENDED_MESSAGE_RCV);
}

static void warn_of_plain_frr(struct weft_view *view, struct peer *peer)
{
	struct sent sent = sent_to(peer);

	if (sent.largest_bytes_per_s > UINT32_MAX)
		WARN(view, peer,
		     "seems to be FRR without Weft, which misreads a bandwidth over 34G, and is sent %s: use \"fabric-bandwidth regenerate scale 1000\"",
		     weft_bandwidth_format(weft_bandwidth_of(sent.largest_bytes_per_s)).text);
	if (sent.colors)
		WARN(view, peer,
		     "seems to be FRR without Weft, which takes a color for an SR-TE policy: it may not use the route, and does not pass the color on");
}

static bool withholds(const struct peer *peer, uint64_t send_flag)
{
	for (afi_t afi = AFI_IP; afi <= AFI_IP6; afi++)
		if (peer->afc_nego[afi][SAFI_UNICAST] &&
		    !CHECK_FLAG(peer->af_flags[afi][SAFI_UNICAST], send_flag))
			return true;
	return false;
}

static void warn_of_session(struct weft_view *view, struct peer *peer)
{
	if (weft_neighbor_of(peer)->has_stale_routes)
		WARN(view, peer,
		     "cannot send its routes again, so a drain or an edge does not apply to them: clear the session");
	if (weft_session_is_edge(peer))
		return;
	if (withholds(peer, PEER_FLAG_SEND_EXT_COMMUNITY))
		WARN(view, peer,
		     "hears of no bandwidth or color without \"send-community extended\"");
	else if (!weft_peer_speaks_weft(peer) && is_frr(peer))
		warn_of_plain_frr(view, peer);
}

void weft_warn_of_neighbors(struct weft_view *view)
{
	const struct weft_config *config = weft_config_of(view->bgp);
	bool active = weft_config_is_active(config);
	struct listnode *node;
	struct peer *peer;

	for (ALL_LIST_ELEMENTS_RO(view->bgp->peer, node, peer)) {
		struct weft_session_marks marks = weft_session_marks_of(peer);

		if (!CHECK_FLAG(peer->flags, PEER_FLAG_CONFIG_NODE))
			continue;
		if (!active && (config->drain || marks.drain || marks.edge))
			WARN(view, peer, "is not %s, as no mode is in force",
			     marks.edge ? "treated as an edge" : "drained");
		if (weft_drain_cause(peer))
			WARN(view, peer, "is drained, by %s", weft_drain_cause(peer));
		if (active && peer_established(peer->connection))
			warn_of_session(view, peer);
	}
}
