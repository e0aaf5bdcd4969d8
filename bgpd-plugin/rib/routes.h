// SPDX-License-Identifier: GPL-2.0-or-later
/* Weft's record of each prefix: what it last decided, and what zebra has been sent. */
#ifndef WEFT_BGPD_RIB_ROUTES_H
#define WEFT_BGPD_RIB_ROUTES_H

#include "bgpd-plugin/base/frr.h"
#include "bgpd-plugin/rib/announce.h"
#include "bgpd-plugin/static/tenants.h"
#include "core/pathset.h"

PREDECL_HASH(weft_prefixes);

struct weft_prefix_state {
	struct weft_prefixes_item item;
	struct bgp_dest *dest; /* locked */

	struct weft_route route;
	struct weft_prefix_pins *pins;
	struct weft_tenancy tenancy;
	struct weft_announcement announcement;
	bool tracked;  /* it has a best path, and a mode applies to it */
	bool active;   /* and the mode is not just observing */
	bool outdated; /* a new snapshot is due before it is announced */
	bool colored;  /* that mode has colours */
	bool summed;   /* a neighbour may have been sent bgpd's own sum of its paths' bandwidths */
	/* The settings of the last snapshot. bgpd does not select again when these change. */
	bool table_mapped;
	enum bgp_link_bw_handling bestpath_bandwidth;

	struct weft_set *installed; /* held, because zebra's route names it */
	uint64_t installed_digest;  /* of the rest of that route */
	struct weft_table_entry *in_tenant;
};

struct weft_prefix_state *weft_prefix_state_of(const struct bgp_dest *dest);

/* In no particular order. Start from NULL. */
const struct weft_prefix_state *weft_prefix_state_after(const struct weft_prefix_state *state);

/* Notes the set that zebra's route names, if any. The state is freed if nothing is left in it. */
void weft_prefix_set_installed(struct weft_prefix_state *state, struct weft_set *set);

/* Takes a snapshot. Returns whether zebra or our neighbours need to hear of the result. */
bool weft_route_decide(struct bgp *bgp, struct bgp_dest *dest, struct bgp_path_info *best);

/* Takes a new snapshot outside path selection, and installs and announces any change. */
void weft_route_refresh(struct bgp_dest *dest);

/* The same, in its turn among the prefixes that are to be announced. */
void weft_route_refresh_later(struct weft_route *route);

/* For a route on its way to zebra: snapshots it again if bgpd's rules for that may have changed. */
void weft_route_catch_up(struct bgp_dest *dest);

/* Installs or announces a route again, after its pathlist's weights have changed. */
void weft_route_pass_on(struct weft_route *route, bool to_zebra, enum weft_urgency to_neighbors);

/* Gives each aggregate the bandwidth of its contributors. */
void weft_routes_review_aggregates(void);

size_t weft_routes_count(const struct bgp *bgp);

/* For a new zebra: sends it every route again. */
void weft_routes_replay(void);

void weft_routes_forget(const struct bgp *bgp);
void weft_routes_start(void);

#endif
