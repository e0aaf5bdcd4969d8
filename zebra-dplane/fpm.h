// SPDX-License-Identifier: GPL-2.0-or-later
/* Whether a change to a nexthop group reaches the forwarding plane by itself. */
#ifndef WEFT_ZEBRA_FPM_H
#define WEFT_ZEBRA_FPM_H

#include <stdbool.h>
#include <stdint.h>

bool weft_has_fpm(void);
/* True if each route carries its own next hops and weights: to FPM, or else to the kernel. */
bool weft_routes_carry_weights(void);

/* Takes the module's argument, which may be NULL: "fpmsyncd" or "fpmsyncd=SUM". Logs a bad one. */
bool weft_fpm_configure(const char *argument);
/* True if each route carries them to SONiC's fpmsyncd. See core/inline_weights.h. */
bool weft_fpmsyncd_takes_weights(void);
/* 0 unless one was given. */
uint32_t weft_fpmsyncd_max_sum(void);

#endif
