// SPDX-License-Identifier: GPL-2.0-or-later
/* What zebra's own routes and interfaces mean to the shim. */
#ifndef WEFT_ROUTE_H
#define WEFT_ROUTE_H

#include "zebra/zebra_dplane.h"

void weft_route_mirror(const struct zebra_dplane_ctx *context);
int weft_port_mirror(struct interface *ifp, bool exists);

#endif
