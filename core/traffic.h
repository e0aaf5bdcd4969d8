// SPDX-License-Identifier: GPL-2.0-or-later
/* Private to placement: the rates and loads that it decides by, worked out from the counters. */
#ifndef WEFT_TRAFFIC_H
#define WEFT_TRAFFIC_H

#include "core/placement.h"

/* False if the time since the last call is of no use for a rate. */
bool weft_traffic_measure(struct weft_placer *placer, struct weft_place_group *const *groups,
			  size_t count, uint64_t now_ms);

/* Whether traffic may be put on a member. Any number is acceptable. */
static inline bool weft_member_usable(const struct weft_placer *placer,
				      const struct weft_place_group *group, size_t index)
{
	return index < group->member_count && group->members[index].weight &&
	       group->members[index].port < placer->port_count &&
	       placer->ports[group->members[index].port].speed_bytes_per_s;
}

#endif
