// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/policy/default_route.h"

#include "lib/jhash.h"

#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/policy/export.h"
#include "bgpd-plugin/policy/sessions.h"
#include "bgpd-plugin/rib/pathlists.h"
#include "bgpd-plugin/rib/routes.h"
#include "bgpd-plugin/state/neighbors.h"

static struct event *t_refresh;
static bool stopped;

static struct prefix default_prefix(const struct update_subgroup *subgroup)
{
	return (struct prefix){ .family = afi2family(SUBGRP_AFI(subgroup)) };
}

/* The pathlist of the default route in our own table, or NULL. */
static struct weft_pathlist *default_pathlist(const struct update_subgroup *subgroup)
{
	const struct prefix prefix = default_prefix(subgroup);
	struct bgp_dest *dest = weft_dest_find(SUBGRP_INST(subgroup), &prefix);
	const struct weft_prefix_state *state = dest ? weft_prefix_state_of(dest) : NULL;

	return state ? state->route.wanted : NULL;
}

/* A digest of all that Weft makes the route from, or 0 where it leaves the route alone. */
static uint64_t digest_of(const struct update_subgroup *subgroup)
{
	const struct peer *copy = SUBGRP_PEER(subgroup);
	const struct weft_config *config = weft_config_of(copy->bgp);
	const struct weft_export_params params = weft_export_params_in(copy);
	struct weft_advertised advertised;
	uint64_t digest;

	if (!params.info.mode)
		return 0;
	advertised = weft_export_advertised(subgroup, default_pathlist(subgroup));
	digest =
		jhash(copy->updgrp_module_key, sizeof(copy->updgrp_module_key), config->generation);
	digest = weft_hash_step(digest, advertised.link_bandwidth.bytes_per_s +
						advertised.link_bandwidth.present);
	return weft_hash_step(digest, advertised.path_bandwidth.bytes_per_s +
					      advertised.path_bandwidth.present) |
	       1;
}

int weft_default_export(struct update_subgroup *subgroup, struct attr *attr)
{
	const struct prefix prefix = default_prefix(subgroup);
	uint64_t digest = digest_of(subgroup);
	struct peer_af *family;

	SUBGRP_FOREACH_PEER(subgroup, family)
	weft_neighbor_of(PAF_PEER(family))->default_digest[family->afi] = digest;
	return !weft_export_made_up(subgroup, &prefix, default_pathlist(subgroup), attr);
}

static void refresh_session(struct peer *peer, afi_t afi)
{
	safi_t safi = weft_unicast_safi(peer, afi);
	struct update_subgroup *subgroup = peer_subgroup(peer, afi, safi);
	struct weft_pathlist *pathlist;

	if (!subgroup || !CHECK_FLAG(peer->af_flags[afi][safi], PEER_FLAG_DEFAULT_ORIGINATE) ||
	    !CHECK_FLAG(subgroup->sflags, SUBGRP_STATUS_DEFAULT_ORIGINATE))
		return;
	/* Even if nothing is sent now: a new pathlist with the old values must report a change. */
	pathlist = default_pathlist(subgroup);
	if (pathlist)
		weft_pathlist_told_values(pathlist);
	if (digest_of(subgroup) == weft_neighbor_of(peer)->default_digest[afi])
		return;
	UNSET_FLAG(subgroup->sflags, SUBGRP_STATUS_DEFAULT_ORIGINATE);
	subgroup_default_originate(subgroup, false);
}

static void refresh(struct event *event)
{
	struct listnode *bgp_node, *peer_node;
	struct peer *peer;
	struct bgp *bgp;

	for (ALL_LIST_ELEMENTS_RO(bm->bgp, bgp_node, bgp)) {
		for (ALL_LIST_ELEMENTS_RO(bgp->peer, peer_node, peer)) {
			refresh_session(peer, AFI_IP);
			refresh_session(peer, AFI_IP6);
		}
	}
}

void weft_default_routes_refresh(void)
{
	if (!stopped)
		event_add_event(bm->master, refresh, NULL, 0, &t_refresh);
}

void weft_default_routes_stop(void)
{
	stopped = true;
	event_cancel(&t_refresh);
}
