// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/state/drain.h"

#include "bgpd/bgp_community.h"

#include "bgpd-plugin/base/communities.h"
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/state/neighbors.h"

const char *weft_drain_cause(const struct peer *peer)
{
	const struct weft_config *config = weft_config_of(peer->bgp);

	if (!weft_config_is_active(config))
		return NULL;
	if (weft_session_marks_of(peer).drain)
		return "fabric-drain";
	if (config->drain)
		return "bgp fabric drain";
	if (weft_session_is_drained(peer) || bgp_in_graceful_shutdown(peer->bgp))
		return "graceful-shutdown";
	if (peer_established(peer->connection) &&
	    (weft_peer_info_of(peer).flags & WEFT_PEER_INFO_DRAINING))
		return "the neighbor";
	return NULL;
}

/* Many routers ignore RFC 8326's community by default, but all of them avoid a longer path. */
static void lengthen(struct attr *attr, const struct peer *peer, as_t as)
{
	if (peer->sort == BGP_PEER_EBGP)
		attr->aspath = aspath_add_seq(
			attr->aspath->refcnt ? aspath_dup(attr->aspath) : attr->aspath, as);
}

void weft_drain_received(const struct peer *from, struct attr *attr)
{
	struct weft_peer_info info = weft_peer_info_in(from, attr);
	uint8_t community[WEFT_COMMUNITY_SIZE];

	bgp_attr_add_gshut_community(attr);
	if (weft_session_marks_of(from).drain) {
		lengthen(attr, from, from->as);
		attr->weight = 0;
	}
	/* As if the neighbour had drained its end. It lasts until the route is received again. */
	info.flags |= WEFT_PEER_INFO_DRAINING;
	weft_peer_info_encode(community, info);
	weft_attr_replace(attr, weft_peer_info_is, community, sizeof(community));
}

void weft_drain_sent(const struct peer *to, struct attr *attr, bool longer)
{
	bgp_attr_add_gshut_community(attr);
	if (longer)
		lengthen(attr, to, to->change_local_as ?: to->local_as);
}

bool weft_path_is_drained_here(const struct bgp_path_info *path)
{
	struct weft_communities list = weft_attr_communities(path->attr);

	return weft_peer_info_find(&list).flags & WEFT_PEER_INFO_DRAINING;
}

bool weft_path_is_drained(const struct bgp_path_info *path)
{
	struct community *list = bgp_attr_get_community(path->attr);

	return (list && community_include(list, COMMUNITY_GSHUT)) ||
	       weft_path_is_drained_here(path);
}
