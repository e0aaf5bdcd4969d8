// SPDX-License-Identifier: GPL-2.0-or-later
/* The hooks on routes going out: which path a session is sent, and with which communities. */
#ifndef WEFT_BGPD_POLICY_EXPORT_H
#define WEFT_BGPD_POLICY_EXPORT_H

#include "bgpd-plugin/policy/sessions.h"
#include "bgpd-plugin/rib/pathlists.h"

int weft_route_export_path(struct update_subgroup *subgroup, struct bgp_dest *dest,
			   struct bgp_path_info **path);
int weft_route_export(struct update_subgroup *subgroup, struct bgp_dest *dest,
		      struct bgp_path_info *path, struct attr *attr, bool nexthop_reset);

/* The same for a route that is in no table, with the bandwidths of pathlist. Returns whether to
 * send it. */
bool weft_export_made_up(struct update_subgroup *subgroup, const struct prefix *prefix,
			 struct weft_pathlist *pathlist, struct attr *attr);

/* The class whose bandwidths a session is sent. */
uint32_t weft_export_class(const struct bgp *bgp, const struct weft_export_params *params);

/* What these sessions are offered, before any division. pathlist may be NULL. */
struct weft_advertised weft_export_advertised(const struct update_subgroup *subgroup,
					      struct weft_pathlist *pathlist);

#endif
