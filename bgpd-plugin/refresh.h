// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Catching up with changes that bgpd's path selection does not see. What takes long happens later
 * and in slices, so these are cheap to call, and calls in a row count as one.
 */
#ifndef WEFT_REFRESH_H
#define WEFT_REFRESH_H

#include "bgpd-plugin/frr.h"

/* The configuration changed. */
void weft_refresh_all(void);
/* A port's speed or state changed. */
void weft_refresh_links(void);
/* Everything that is not per prefix: sessions' terms, our anchors, tenants, rules and settings. */
void weft_refresh_sessions(void);
/* Every prefix. */
void weft_refresh_routes(void);
bool weft_refresh_is_walking(void);

/* The peer_status_changed hook. */
int weft_refresh_peer(struct peer *peer);

/* An instance is going, and a walk must not be in it. */
void weft_refresh_leave(const struct bgp *bgp);
void weft_refresh_stop(void);

#endif
