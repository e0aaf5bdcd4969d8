// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The kernel tells of a lost carrier at most once a second, which is too slow for a class that has
 * a standby, and for the channel. So while there is either, the ports are asked directly.
 */
#ifndef WEFT_SHIM_FIB_CARRIER_H
#define WEFT_SHIM_FIB_CARRIER_H

#include <stdbool.h>

/* Each path set that has a standby holds the polling on, and so do the adverts. */
void carrier_hold(void);
void carrier_release(void);

/*
 * While no port has traffic little can be lost, so they are polled less often, the more so the
 * higher the degree. It lasts for a second, and 0 ends it.
 */
void carrier_rest(unsigned int degree);

/* Call when the served ports may have changed. */
void carrier_follow_ports(void);

#endif
