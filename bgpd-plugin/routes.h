// SPDX-License-Identifier: GPL-2.0-or-later
/* Weft's record of each prefix: what it last decided, and what zebra has been sent. */
#ifndef WEFT_ROUTES_H
#define WEFT_ROUTES_H

#include "bgpd-plugin/frr.h"
#include "core/bandwidth.h"
#include "core/pathset.h"

PREDECL_HASH(weft_prefixes);

struct weft_prefix_state {
	struct weft_prefixes_item item;
	struct bgp_dest *dest; /* locked */

	struct weft_route route;
	struct weft_bandwidth offered;
	uint64_t unshared_digest; /* of its weights, if it has no set */
	bool surveyed;		  /* it has a best path, and a mode governs that */
	bool active;		  /* and the mode is not just observing */

	struct weft_set *installed; /* held, because zebra's route names it */
	uint64_t installed_digest;  /* of the rest of that route */
};

struct weft_prefix_state *weft_prefix_state_of(const struct bgp_dest *dest);

/* Notes the set that zebra's route names, if any. The state is freed if nothing is left in it. */
void weft_prefix_set_installed(struct weft_prefix_state *state, struct weft_set *set);

/* The bgp_route_selected hook. */
int weft_route_selected(struct bgp *bgp, afi_t afi, safi_t safi, struct bgp_dest *dest,
			struct bgp_path_info *best);

/* Surveys a prefix again outside path selection, and installs and announces any change. */
void weft_route_refresh(struct bgp_dest *dest);

struct weft_route_counts {
	size_t surveyed;
	size_t without_room;
};

struct weft_route_counts weft_routes_count(const struct bgp *bgp);

/* For a new zebra: sends it every route again. */
void weft_routes_replay(void);

void weft_routes_forget(const struct bgp *bgp);
void weft_routes_start(void);

#endif
