// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * When all sessions come up together, path selection waits until their first tables have been read.
 * bgpd reads each neighbour by turns of ten UPDATEs, so the one that gets through its small anchors
 * first stays far ahead, and most prefixes would be selected and installed twice.
 */
#ifndef WEFT_INTAKE_H
#define WEFT_INTAKE_H

#include "bgpd-plugin/frr.h"

/* For each route received. */
void weft_intake_notice(const struct peer *peer, afi_t afi);

void weft_intake_stop(void);

#endif
