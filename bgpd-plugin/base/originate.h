// SPDX-License-Identifier: GPL-2.0-or-later
/* The only routes that Weft itself puts into BGP: tenants' hosts. */
#ifndef WEFT_BGPD_BASE_ORIGINATE_H
#define WEFT_BGPD_BASE_ORIGINATE_H

#include "bgpd-plugin/base/frr.h"

/* Nothing of this type can be redistributed, so bgpd never takes ours for its own. */
#define WEFT_ROUTE_TYPE ZEBRA_ROUTE_SYSTEM

/* With one extended community, given as a number. */
void weft_originate(struct bgp *bgp, const struct prefix *prefix, ifindex_t ifindex,
		    uint64_t community);
void weft_withdraw(struct bgp *bgp, const struct prefix *prefix);

#endif
