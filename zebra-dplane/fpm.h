// SPDX-License-Identifier: GPL-2.0-or-later
/* Whether a change to a nexthop group reaches the forwarding plane by itself. */
#ifndef WEFT_ZEBRA_FPM_H
#define WEFT_ZEBRA_FPM_H

#include <stdbool.h>

/* True if each route carries its own next hops and weights: to FPM, or else to the kernel. */
bool weft_routes_carry_weights(void);

#endif
