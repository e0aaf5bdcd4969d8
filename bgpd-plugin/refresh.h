// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Catching up with changes that bgpd's path selection does not see. All of it happens later and
 * in slices, so these are cheap to call, and calls in a row count as one.
 */
#ifndef WEFT_REFRESH_H
#define WEFT_REFRESH_H

#include "bgpd-plugin/frr.h"

/* The configuration changed. */
void weft_refresh_all(void);
/* A port's speed or state changed. */
void weft_refresh_links(void);
/* The peer_status_changed hook. */
int weft_refresh_sessions(struct peer *peer);

/* An instance is going, and a walk must not be in it. */
void weft_refresh_leave(const struct bgp *bgp);
void weft_refresh_stop(void);

#endif
