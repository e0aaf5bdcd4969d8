// SPDX-License-Identifier: GPL-2.0-or-later
/* Which interfaces are built on which, as zebra's plugin last said. */
#ifndef WEFT_BGPD_STATE_STACK_H
#define WEFT_BGPD_STATE_STACK_H

#include "bgpd-plugin/base/frr.h"
#include "core/pins.h"

void weft_stack_take(const Weft__StackReport *report);
void weft_stack_fini(void);

/* All zero for a plain port. */
struct weft_stacking weft_stacking_of(ifindex_t ifindex);

/* The next member of a bond, in order of ifindex, or 0. Start from 0. */
ifindex_t weft_bond_member_after(ifindex_t bond, ifindex_t member);

/* Whether this interface routes for that member of a bridge: it is the bridge, or a VLAN of it. */
bool weft_port_routes_for(ifindex_t ifindex, ifindex_t member);

#endif
