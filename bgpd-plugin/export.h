// SPDX-License-Identifier: GPL-2.0-or-later
/* The hooks on routes going out: which path a session is sent, and with which communities. */
#ifndef WEFT_EXPORT_H
#define WEFT_EXPORT_H

#include "bgpd-plugin/frr.h"

int weft_route_export_path(struct update_subgroup *subgroup, struct bgp_dest *dest,
			   struct bgp_path_info **path);
int weft_route_export(struct update_subgroup *subgroup, struct bgp_dest *dest,
		      struct bgp_path_info *path, struct attr *attr, bool nexthop_reset);

#endif
