// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * When a switch comes up, every neighbour sends its whole table. Selecting while they are being
 * read would select, install and announce each prefix several times. After that, selection pauses
 * for each batch that zebra can be sent, so that the two work at the same time.
 */
#ifndef WEFT_BGPD_RIB_BOOT_H
#define WEFT_BGPD_RIB_BOOT_H

#include "bgpd-plugin/base/frr.h"

/* The bgp_selection_postponed hook. */
int weft_boot_postpones_selection(struct bgp *bgp);

#endif
