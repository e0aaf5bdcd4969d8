// SPDX-License-Identifier: GPL-2.0-or-later
/* Keeps zebra's speed for each bond up to date. Linux announces no change of it. */
#ifndef WEFT_BONDS_H
#define WEFT_BONDS_H

#include "lib/if.h"

/* The zebra_if_updated hook. */
int weft_bonds_port_changed(struct interface *ifp, bool exists);
void weft_bonds_stop(void);

#endif
