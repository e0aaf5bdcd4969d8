// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The origins that we speak of on the channel. One pathlist stands for each, and the prefixes that
 * are offered anything else go by BGP alone.
 */
#ifndef WEFT_BGPD_RIB_ORIGINS_H
#define WEFT_BGPD_RIB_ORIGINS_H

#include "bgpd-plugin/rib/pathlists.h"

struct weft_origin {
	uint32_t vrf_id, router_id;
	/* Valid until bgpd's next event. NULL for a while after its last prefix has gone. */
	struct weft_pathlist *pathlist;
	uint64_t seen_ms;
};

struct weft_origins {
	struct weft_origin *at;
	size_t count;
	bool is_settling; /* so another review must follow */
};

struct weft_origins weft_origins_review(void);

/* What the sessions of one class are told. */
struct weft_advertised weft_origin_advertised(const struct weft_origin *origin, uint32_t class_id);

void weft_origins_stop(void);

#endif
