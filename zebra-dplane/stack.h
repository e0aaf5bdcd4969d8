// SPDX-License-Identifier: GPL-2.0-or-later
/* Tells bgpd which interfaces are built on which. ZAPI does not say, and only zebra knows. */
#ifndef WEFT_STACK_H
#define WEFT_STACK_H

#include "lib/if.h"

/* The zebra_if_updated hook. */
int weft_stack_port_changed(struct interface *ifp, bool exists);

/* For a new bgpd. */
void weft_stack_repeat(void);
void weft_stack_stop(void);

#endif
