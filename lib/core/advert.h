// SPDX-License-Identifier: GPL-2.0-or-later
/* What a router says that it can carry: for one prefix in BGP, or for one origin on the channel. */
#ifndef WEFT_CORE_ADVERT_H
#define WEFT_CORE_ADVERT_H

#include "core/bandwidth.h"

/* The most origins that one switch speaks of on the channel. The rest go by BGP. */
#define WEFT_MAX_ORIGINS 4096

#define WEFT_ALL_PPM 1000000U
/* Less loss than this drains nothing. */
#define WEFT_TOLERATED_PPM 250

struct weft_advertised {
	struct weft_bandwidth link_bandwidth;
	struct weft_bandwidth path_bandwidth;

	/* Only the channel carries these. */
	uint32_t loss_ppm; /* on lossy links that could not be drained */
	bool down;	   /* no path is left */
};

struct weft_advert {
	uint32_t router_id; /* of the origin */
	struct weft_advertised values;
};

static inline bool weft_advertised_equal(const struct weft_advertised *a,
					 const struct weft_advertised *b)
{
	return weft_bandwidth_equal(a->link_bandwidth, b->link_bandwidth) &&
	       weft_bandwidth_equal(a->path_bandwidth, b->path_bandwidth) &&
	       a->loss_ppm == b->loss_ppm && a->down == b->down;
}

#endif
