// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/rib/selected.h"
#include "bgpd-plugin/rib/routes.h"

#define CHANGE_FLAGS (BGP_PATH_ATTR_CHANGED | BGP_PATH_MULTIPATH_CHG | BGP_PATH_LINK_BW_CHG)

/* The last best path, if it came to selection unchanged. Selection itself may flag it. */
static const struct bgp_path_info *unchanged_best;
static uint32_t multipaths_before;

int weft_selection_begins(struct bgp *bgp, afi_t afi, safi_t safi, struct bgp_dest *dest)
{
	struct bgp_path_info *best = safi == SAFI_UNICAST ? weft_best_path(dest) : NULL;

	unchanged_best =
		best && !CHECK_FLAG(best->flags, CHANGE_FLAGS | BGP_PATH_UNSORTED) ? best : NULL;
	multipaths_before = best ? bgp_path_info_mpath_count(best) : 0;
	return 0;
}

/* Whether zebra and the neighbours know of the other multipaths only through the path set. */
static bool is_told_by_its_set(struct bgp *bgp, const struct weft_prefix_state *state)
{
	return state && state->active && state->installed && state->installed == state->route.set &&
	       !state->summed && !state->table_mapped && !bgp->l3vni &&
	       !BGP_SUPPRESS_FIB_ENABLED(bgp) && !bgp->rmap_def_originate_eval_timer &&
	       !CHECK_FLAG(bgp->flags, BGP_FLAG_MULTIPATH_RELAX_AS_SET);
}

int weft_selection_ends(struct bgp *bgp, afi_t afi, safi_t safi, struct bgp_dest *dest,
			struct bgp_path_info *best)
{
	bool changed = safi == SAFI_UNICAST && weft_route_decide(bgp, dest, best);
	struct bgp_path_info *path;

	if (!best)
		return 0;
	if (changed) {
		SET_FLAG(best->flags, BGP_PATH_LINK_BW_CHG);
	} else if (best == unchanged_best && bgp_path_info_mpath_count(best) == multipaths_before &&
		   is_told_by_its_set(bgp, weft_prefix_state_of(dest))) {
		for_each_path (path, dest)
			if (path == best || CHECK_FLAG(path->flags, BGP_PATH_MULTIPATH))
				UNSET_FLAG(path->flags, CHANGE_FLAGS);
	}
	return 0;
}
