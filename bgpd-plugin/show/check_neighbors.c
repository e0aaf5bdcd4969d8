// SPDX-License-Identifier: GPL-2.0-or-later
/* The warnings of "show fabric check" about neighbours: drains, restarts and plain FRR. */
#include "bgpd-plugin/show/findings.h"

#include "bgpd/bgp_advertise.h"
#include "lib/bfd.h"

#include "bgpd-plugin/base/communities.h"
#include "bgpd-plugin/policy/edge.h"
#include "bgpd-plugin/policy/export.h"
#include "bgpd-plugin/policy/sessions.h"
#include "bgpd-plugin/rib/routes.h"
#include "bgpd-plugin/shim/exclusive.h"
#include "bgpd-plugin/state/drain.h"
#include "bgpd-plugin/state/neighbors.h"

/* A sample of each family is enough: a fabric's routes are much alike, and bgpd must not stall. */
#define MAX_ROUTES_LOOKED_AT 2000
/* In a check with no audit, which the agent asks for often. */
#define FEW_ROUTES 50

struct sent {
	uint64_t withheld_bytes_per_s; /* the largest */
	bool colors;
};

static void note_route(struct sent *sent, const struct peer *peer, const struct bgp_adj_out *route)
{
	const struct weft_export_params params =
		weft_export_params_in(SUBGRP_PEER(route->subgroup));
	const struct weft_prefix_state *state = weft_prefix_state_of(route->dest);
	struct weft_communities list = weft_attr_communities(route->attr);
	struct weft_bandwidth offered;

	/* The neighbour drops what has been through it already. */
	if (aspath_loop_check(route->attr->aspath, peer->as))
		return;
	sent->colors |= weft_route_color(&list) != 0;
	if (!state || !params.misreads_bandwidth || params.action == WEFT_BANDWIDTH_REMOVE ||
	    weft_attr_count_link_bandwidths(route->attr))
		return;
	offered = weft_capacity_portion(
		weft_export_advertised(route->subgroup, state->route.wanted).link_bandwidth,
		params.share_bytes_per_s, params.shares_bytes_per_s, params.scale);
	if (weft_withholds_bandwidth(&params, offered.bytes_per_s))
		sent->withheld_bytes_per_s = MAX(sent->withheld_bytes_per_s, offered.bytes_per_s);
}

static struct sent sent_to(struct peer *peer, size_t limit)
{
	struct sent sent = { 0 };

	for (afi_t afi = AFI_IP; afi <= AFI_IP6; afi++) {
		struct update_subgroup *subgroup =
			peer_subgroup(peer, afi, weft_unicast_safi(peer, afi));
		struct bgp_adj_out *route;
		size_t count = 0;

		if (!subgroup)
			continue;
		SUBGRP_FOREACH_ADJ(subgroup, route)
		{
			if (count++ == limit)
				break;
			if (route->attr)
				note_route(&sent, peer, route);
		}
	}
	return sent;
}

static void warn_of_plain_frr(struct peer *peer, bool audited)
{
	struct sent sent = sent_to(peer, audited ? MAX_ROUTES_LOOKED_AT : FEW_ROUTES);

	if (sent.withheld_bytes_per_s)
		weft_found_at_neighbor(
			WEFT_NEIGHBOR_PLAIN_FRR, peer,
			"seems to be FRR without Weft, which misreads a bandwidth over 34G, so it is sent none in place of %s: use \"fabric-bandwidth regenerate scale 1000\"",
			weft_bandwidth_format(weft_bandwidth_of(sent.withheld_bytes_per_s)).text);
	if (sent.colors)
		weft_found_at_neighbor(
			WEFT_NEIGHBOR_PLAIN_FRR, peer,
			"seems to be FRR without Weft, which takes a color for an SR-TE policy, and may not pass it on");
}

static bool sends_no_extended_communities(const struct peer *peer)
{
	for (afi_t afi = AFI_IP; afi <= AFI_IP6; afi++) {
		safi_t safi = weft_unicast_safi(peer, afi);

		if (peer->afc_nego[afi][safi] &&
		    !CHECK_FLAG(peer->af_flags[afi][safi], PEER_FLAG_SEND_EXT_COMMUNITY))
			return true;
	}
	return false;
}

static void warn_of_session(struct peer *peer, bool audited)
{
	if (weft_neighbor_of(peer)->has_stale_routes)
		weft_found_at_neighbor(
			WEFT_NEIGHBOR_STALE, peer,
			"cannot send its routes again, so a change of its drain or its trust does not apply to them: clear the session");
	if (weft_session_is_edge(peer))
		return;
	if (weft_neighbor_of(peer)->was_filtered)
		weft_found_at_neighbor(
			WEFT_NEIGHBOR_UNTRUSTED, peer,
			"has sent a route target or an exclusive color, which was removed: \"fabric-trust\" lets them in");
	if (sends_no_extended_communities(peer))
		weft_found_at_neighbor(
			WEFT_NO_EXTENDED_COMMUNITIES, peer,
			"hears of no bandwidth or color without \"send-community extended\"");
	else if (weft_peer_is_plain_frr(peer))
		warn_of_plain_frr(peer, audited);
}

void weft_check_neighbors(struct bgp *bgp, bool audited)
{
	const struct weft_config *config = weft_config_of(bgp);
	bool active = weft_config_is_active(config);
	struct peer *peer;

	for_each_neighbor (peer, bgp) {
		struct weft_session_marks marks = weft_session_marks_of(peer);
		const struct interface *unguarded = weft_exclusive_unguarded_port(peer);

		if (!active && (config->drain || marks.drain || marks.edge))
			weft_found_at_neighbor(WEFT_NO_MODE, peer,
					       "is not %s, as no mode is in force",
					       marks.edge ? "treated as an edge" : "drained");
		if (weft_drain_cause(peer))
			weft_found_at_neighbor(WEFT_DRAINED, peer, "is drained, by %s",
					       weft_drain_cause(peer));
		if (active && unguarded)
			weft_found_at_neighbor(
				WEFT_PORT_UNGUARDED, peer,
				"has an exclusive color, but %s is not guarded: give every session on it that color",
				unguarded->name);
		if (active && peer_established(peer->connection))
			warn_of_session(peer, audited);
	}
}

/* Why the neighbour would drop our routes during a graceful restart, or NULL. */
static const char *drop_reason(struct peer *peer)
{
	if (!CHECK_FLAG(peer->cap, PEER_CAP_RESTART_RCV))
		return "it does not offer graceful restart";
	if (!CHECK_FLAG(peer->bgp->flags, BGP_FLAG_GR_PRESERVE_FWD) &&
	    !CHECK_FLAG(bm->flags, BM_FLAG_GRACEFUL_RESTART))
		return "add \"bgp graceful-restart preserve-fw-state\"";
	/* FRR then sets BFD's C bit, though bfdd shares its fate with bgpd (RFC 5882 4.3). */
	if (peer->bfd_config && bfd_sess_cbit(peer->bfd_config->session))
		return "\"bfd check-control-plane-failure\" tells it that BFD outlasts bgpd";
	return NULL;
}

void weft_check_restarts(struct bgp *bgp)
{
	struct peer *peer;

	for_each_neighbor (peer, bgp)
		if (peer_established(peer->connection) &&
		    CHECK_FLAG(peer->flags, PEER_FLAG_GRACEFUL_RESTART) && drop_reason(peer))
			weft_found_at_neighbor(WEFT_RESTART_UNSAFE, peer,
					       "may drop our routes when bgpd restarts: %s",
					       drop_reason(peer));
}
