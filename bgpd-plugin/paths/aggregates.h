// SPDX-License-Identifier: GPL-2.0-or-later
/* An aggregate carries the least of its contributors' bandwidths. */
#ifndef WEFT_BGPD_PATHS_AGGREGATES_H
#define WEFT_BGPD_PATHS_AGGREGATES_H

#include "bgpd-plugin/base/frr.h"
#include "core/bandwidth.h"

/* As of the last review. */
struct weft_bandwidth weft_aggregate_bandwidth(const struct bgp_dest *dest);

/* A prefix has come or gone, or its Link Bandwidth has changed. */
void weft_aggregates_outdate(void);

/*
 * bandwidth_of gives what we advertise for a contributor, and changed is given an aggregate. A
 * review visits every contributor, so it is paced.
 */
void weft_aggregates_review(struct weft_bandwidth (*bandwidth_of)(const struct bgp_dest *dest),
			    void (*changed)(struct bgp_dest *dest));

void weft_aggregates_stop(void);

#endif
