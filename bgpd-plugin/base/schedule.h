// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Any layer may ask here for a refresh, after a change that bgpd's path selection does not see.
 * The work happens later and in slices, so asking is cheap, and requests in a row count as one.
 */
#ifndef WEFT_BGPD_BASE_SCHEDULE_H
#define WEFT_BGPD_BASE_SCHEDULE_H

#include "bgpd-plugin/base/frr.h"

/* Long work gives way to the rest of bgpd after this. */
#define WEFT_SLICE_MS 5

/* Refreshes what is not per prefix: sessions, tenants, rules and settings. */
void weft_refresh_sessions(void);
/* Refreshes what is drawn from many prefixes: the channel's adverts, and aggregates' bandwidths. */
void weft_refresh_origins(void);

/* Refreshes every prefix. */
void weft_refresh_routes(void);
/* Does all three, after a change of configuration. */
void weft_refresh_all(void);

bool weft_refresh_is_walking(void);
/* Takes the walk out of an instance that is about to be deleted. */
void weft_refresh_leave(const struct bgp *bgp);

/* The work itself, which refresh.c supplies. */
struct weft_refresh_jobs {
	void (*sessions)(bool config_changed);
	bool (*origins)(void); /* returns whether to run again soon */
	void (*prefix)(struct bgp_dest *dest);
};

void weft_schedule_init(const struct weft_refresh_jobs *jobs);
void weft_schedule_stop(void);

#endif
