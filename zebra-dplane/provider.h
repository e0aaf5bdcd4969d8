// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The dataplane provider. It sees each route after the kernel has taken it, passes it to the
 * shim, and holds zebra's "installed" back until the shim has acknowledged it.
 *
 * It only hands routes over on the dataplane's pthread. Everything else in this plugin runs on
 * zebra's main one, so that a reweight goes from bgpd's socket to the shim's without a hop.
 */
#ifndef WEFT_PROVIDER_H
#define WEFT_PROVIDER_H

#include <stdint.h>

/* Gives zebra back the routes that need not be held any longer. */
void weft_provider_release(void);

uint64_t weft_provider_route_writes(void);

void weft_provider_start(void);
void weft_provider_stop(void);

#endif
