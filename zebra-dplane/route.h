// SPDX-License-Identifier: GPL-2.0-or-later
/* What zebra's own routes and interfaces mean to the shim. */
#ifndef WEFT_ROUTE_H
#define WEFT_ROUTE_H

#include "zebra/zebra_dplane.h"

#include "protocol/protocol.h"

/* The shim and the audit see only that one's ports and tables. */
bool weft_is_in_our_namespace(vrf_id_t vrf_id);

/* The routes that zebra has chosen to forward by, in every table. */
void weft_routes_each_selected(void (*visit)(struct route_node *node, struct route_entry *route));

void weft_route_mirror(const struct zebra_dplane_ctx *context);
int weft_port_mirror(struct interface *ifp, bool exists);

/* The nexthop group of zebra's route for that table and prefix, or 0. key may be NULL. */
uint32_t weft_route_group_id(const Weft__Route *key);

#endif
