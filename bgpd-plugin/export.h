// SPDX-License-Identifier: GPL-2.0-or-later
/* The communities that Weft puts on outgoing routes. */
#ifndef WEFT_EXPORT_H
#define WEFT_EXPORT_H

#include "bgpd-plugin/frr.h"

/* The bgp_route_export hook. */
int weft_route_export(struct update_subgroup *subgroup, struct bgp_dest *dest,
		      struct bgp_path_info *path, struct attr *attr, bool nexthop_reset);

#endif
