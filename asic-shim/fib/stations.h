// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The class of a bridge's member. A packet is routed as having come in on the bridge, so the back
 * end is given the member's class for each MAC address that the bridge has learned there.
 */
#ifndef WEFT_SHIM_FIB_STATIONS_H
#define WEFT_SHIM_FIB_STATIONS_H

#include "asic-shim/backend/backend.h"
#include "daemon/report.h"

/* After a change of ports or their classes. The back end follows soon, or at the next commit. */
void stations_outdate(void);
void stations_follow_member(uint32_t member);
void stations_commit(void);

/* The class that a packet on this port gets for having come in on that member, or 0. */
uint32_t stations_class(uint32_t ifindex, uint32_t member);

void stations_report(struct report *report);

#endif
