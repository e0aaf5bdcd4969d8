// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Tells bgpd whether a prefix that it has selected again must be installed and announced. bgpd
 * would do both for new attributes on any multipath, and under load every spine keeps sending new
 * bandwidths. It would do neither for a change that only Weft sees.
 */
#ifndef WEFT_BGPD_RIB_SELECTED_H
#define WEFT_BGPD_RIB_SELECTED_H

#include "bgpd-plugin/base/frr.h"

/* The bgp_route_selecting and bgp_route_selected hooks. */
int weft_selection_begins(struct bgp *bgp, afi_t afi, safi_t safi, struct bgp_dest *dest);
int weft_selection_ends(struct bgp *bgp, afi_t afi, safi_t safi, struct bgp_dest *dest,
			struct bgp_path_info *best);

#endif
