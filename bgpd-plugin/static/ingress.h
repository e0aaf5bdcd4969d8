// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The ports, other than uplinks, that may send from a tenant's source: those with a subnet in it,
 * and those that a route into it leads to, if that has the tenant's tag.
 */
#ifndef WEFT_STATIC_INGRESS_H
#define WEFT_STATIC_INGRESS_H

#include "bgpd-plugin/static/ports.h"

/* Each is a port and a source. Of sources that are nested, only the outermost is listed. */
struct weft_subnets weft_ingresses(void);
bool weft_source_is_outermost(const struct weft_prefix *source);

/* Looks at every path of a prefix, since a port may send whether or not its path is chosen. */
void weft_ingress_note(struct bgp_dest *dest);

/* Follows the downlinks' subnets. */
void weft_ingress_refresh(void);
void weft_ingress_fini(void);

#endif
