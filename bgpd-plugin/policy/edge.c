// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/policy/edge.h"
#include "bgpd-plugin/base/communities.h"
#include "bgpd-plugin/base/schedule.h"
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/config/tenants.h"
#include "bgpd-plugin/state/neighbors.h"

/* This goes by the neighbour's address, as a host can connect to an uplink's address too. */
static bool is_on_uplink(const struct peer *peer, const struct weft_static_config *statics)
{
	const char *name = peer->conf_if ?: peer->ifname;
	struct interface *port = weft_peer_port(peer);
	struct prefix address;

	if (name)
		return weft_uplink_position(statics, name) >= 0;
	return port && weft_uplink_position(statics, port->name) >= 0 &&
	       sockunion2hostprefix(&peer->connection->su, &address) &&
	       !weft_is_link_local(&address) && connected_lookup_prefix(port, &address);
}

static struct weft_session_facts facts_of(const struct peer *peer)
{
	const struct weft_config *config = weft_config_of(peer->bgp);
	const struct weft_static_config *statics = &config->statics;
	struct weft_session_marks marks = weft_session_marks_of(peer);

	return (struct weft_session_facts){
		.edge = marks.edge,
		.trusted = marks.trust || is_on_uplink(peer, statics),
		.speaks_weft = weft_peer_speaks_weft(peer),
		.color = weft_peer_color(peer),
		.on_leaf = statics->uplink_count || statics->tenant_count,
		.has_tenants = statics->tenant_count || (config->mode == WEFT_MODE_STATIC &&
							 peer->bgp->vrf_id == VRF_DEFAULT),
	};
}

bool weft_session_is_trusted(const struct peer *peer)
{
	const struct weft_session_facts facts = facts_of(peer);

	return weft_is_trusted(&facts);
}

bool weft_session_hears_path_bandwidth(const struct peer *peer)
{
	const struct weft_session_facts facts = facts_of(peer);

	return weft_hears_path_bandwidth(&facts);
}

struct weft_filter weft_session_filter(const struct peer *peer)
{
	const struct weft_config *config = weft_config_of(peer->bgp);
	struct weft_session_facts facts;

	if (!weft_config_is_active(config))
		return (struct weft_filter){
			.route_targets =
				weft_config_has_tenants(config) && !weft_session_is_trusted(peer),
		};
	facts = facts_of(peer);
	return weft_filter_for(&facts, &config->colors.palette, config->dynamic.code);
}

static bool is_filtered(const uint8_t *community, size_t size, const void *filter)
{
	return weft_filter_removes(filter, community, size);
}

void weft_edge_strip(struct attr *attr, struct weft_code_point path_bandwidth)
{
	weft_attr_remove(attr, is_filtered,
			 &(struct weft_filter){ .edge = true, .path_bandwidth = path_bandwidth });
	weft_attr_forget_bandwidth(attr);
}

/*
 * Runs the inbound route-map again, on an attr without communities. Its first result cannot tell
 * what it has set from what the neighbour sent. The caller flushes the result.
 */
static struct attr set_by_route_map(struct peer *peer, const struct prefix *prefix,
				    const struct attr *received)
{
	afi_t afi = family2afi(prefix->family);
	struct route_map *map = ROUTE_MAP_IN(&peer->filter[afi][weft_unicast_safi(peer, afi)]);
	struct attr matched, set = weft_attr_copy(received);
	struct bgp_labels labels = { 0 };
	struct bgp_path_info_extra extra = { .labels = &labels };
	struct bgp_path_info from = { .peer = peer, .attr = &matched, .extra = &extra }, to = from;

	bgp_attr_set_ecommunity(&set, NULL);
	if (!map)
		return set;
	matched = weft_attr_copy(received);
	to.attr = &set;
	to.net = from.net = bgp_node_get(peer->bgp->rib[afi][SAFI_UNICAST], prefix);
	SET_FLAG(peer->rmap_type, PEER_RMAP_TYPE_IN);
	route_map_apply_ext(map, prefix, &from, &to, NULL);
	peer->rmap_type = 0;
	bgp_dest_unlock_node(from.net);
	bgp_attr_flush(&matched);
	return set;
}

struct exception {
	const struct weft_filter *filter;
	struct attr ours;
};

static bool is_filtered_and_not_ours(const uint8_t *community, size_t size, const void *context)
{
	const struct exception *exception = context;

	return weft_filter_removes(exception->filter, community, size) &&
	       !weft_attr_includes(&exception->ours, community, size);
}

static void apply_filter(struct peer *peer, const struct prefix *prefix,
			 const struct attr *received, struct attr *attr)
{
	const struct weft_communities list = weft_attr_communities(attr);
	const struct weft_filter filter =
		weft_filter_for_route(weft_neighbor_of(peer)->filter, &list);
	struct exception exception = { .filter = &filter };

	if (filter.edge) {
		weft_edge_strip(attr, filter.path_bandwidth);
		return;
	}
	exception.ours = set_by_route_map(peer, prefix, received);
	if (weft_attr_remove(attr, is_filtered_and_not_ours, &exception))
		weft_neighbor_of(peer)->was_filtered = true;
	bgp_attr_flush(&exception.ours);
}

static void note_route(struct weft_seen *seen, const struct attr *attr)
{
	struct weft_communities list = weft_attr_communities(attr);

	weft_seen_add(seen, &list);
	seen->any |= bgp_attr_get_ipv6_ecommunity(attr) != NULL;
}

void weft_edge_filter_received(struct peer *peer, const struct prefix *prefix,
			       const struct attr *received, struct attr *attr)
{
	struct weft_neighbor *neighbor = weft_neighbor_of(peer);
	struct weft_seen in_route = { 0 };

	note_route(&neighbor->seen, attr);
	note_route(&in_route, attr);
	if (weft_filter_may_remove(&neighbor->filter, &in_route))
		apply_filter(peer, prefix, received, attr);
}

static void filter_path(struct bgp_dest *dest, struct bgp_path_info *path)
{
	const struct prefix *prefix = bgp_dest_get_prefix(dest);
	const struct bgp_table *table = bgp_dest_table(dest);
	struct attr attr = weft_attr_copy(path->attr), *old = path->attr;

	weft_edge_filter_received(path->peer, prefix, old, &attr);
	if (attrhash_cmp(&attr, old)) {
		bgp_attr_flush(&attr);
		return;
	}
	weft_attr_keep_encoding(&attr, path->peer);
	bgp_aggregate_decrement(table->bgp, prefix, path, table->afi, table->safi);
	path->attr = bgp_attr_intern(&attr);
	bgp_attr_unintern(&old);
	bgp_path_info_set_flag(dest, path, BGP_PATH_ATTR_CHANGED);
	bgp_aggregate_increment(table->bgp, prefix, path, table->afi, table->safi);
	bgp_process(table->bgp, dest, path, table->afi, table->safi);
}

/* In place, since a neighbour that ignores a route refresh must not keep what it has. */
static void filter_table(const struct peer *peer, struct bgp_table *table)
{
	struct bgp_path_info *path, *next;

	for (struct bgp_dest *dest = bgp_table_top(table); dest; dest = bgp_route_next(dest)) {
		/* bgp_process() moves a path to the front. */
		for (path = bgp_dest_get_bgp_path_info(dest); path; path = next) {
			next = path->next;
			if (path->peer == peer && path->sub_type == BGP_ROUTE_NORMAL &&
			    !CHECK_FLAG(path->flags, BGP_PATH_REMOVED))
				filter_path(dest, path);
		}
	}
}

bool weft_edge_follow_session(struct peer *peer)
{
	struct weft_neighbor *neighbor = weft_neighbor_of(peer);
	const struct weft_filter filter = weft_session_filter(peer);
	bool had_lost_some = neighbor->was_filtered || neighbor->filter.edge;
	bool has_routes = peer->pcount[AFI_IP][SAFI_UNICAST] || peer->pcount[AFI_IP6][SAFI_UNICAST];

	/* A restarting neighbour's routes stay as they were admitted. */
	if (!peer_established(peer->connection) ||
	    !memcmp(&filter, &neighbor->filter, sizeof(filter)))
		return false;
	if (has_routes && filter.route_targets != neighbor->filter.route_targets)
		weft_refresh_routes();
	neighbor->filter = filter;
	neighbor->was_filtered = false;
	if (has_routes && weft_filter_may_remove(&filter, &neighbor->seen))
		for (afi_t afi = AFI_IP; afi <= AFI_IP6; afi++)
			filter_table(peer, peer->bgp->rib[afi][SAFI_UNICAST]);
	/* In place, the route-map has seen only its own result, and may have judged otherwise. */
	return !filter.edge && (had_lost_some || neighbor->was_filtered);
}

void weft_edge_session_established(struct peer *peer)
{
	weft_edge_follow_session(peer);
	weft_neighbor_of(peer)->was_filtered = false;
}

const struct weft_tenant *weft_tenant_invaded_by(const struct bgp_path_info *path)
{
	const struct weft_tenant *tenant;
	struct weft_prefix prefix;
	struct prefix address;

	if (path->sub_type != BGP_ROUTE_NORMAL || path->peer->bgp->vrf_id != VRF_DEFAULT ||
	    !weft_static_config()->tenant_count ||
	    !weft_neighbor_of(path->peer)->filter.route_targets)
		return NULL;
	prefix = weft_prefix_from_frr(bgp_dest_get_prefix(path->net));
	/* A tag that is still there is our route-map's. */
	tenant = weft_attr_has_route_target(path->attr) ? NULL : weft_tenant_of_source(&prefix);
	if (!tenant || !sockunion2hostprefix(&path->peer->connection->su, &address))
		return tenant;
	prefix = weft_prefix_from_frr(&address);
	return weft_tenant_of_source(&prefix) == tenant ? NULL : tenant;
}
