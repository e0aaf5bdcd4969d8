// SPDX-License-Identifier: GPL-2.0-or-later
/* One prefix's chosen paths, weighed. It changes nothing, so "show" takes surveys too. */
#ifndef WEFT_SURVEY_H
#define WEFT_SURVEY_H

#include "bgpd-plugin/config.h"
#include "bgpd-plugin/nexthop.h"

#define WEFT_SURVEY_MAX MIN_CONSTANT(MULTIPATH_NUM, WEFT_MAX_PATHS)
#define MIN_CONSTANT(a, b) ((a) < (b) ? (a) : (b))

struct weft_survey {
	/* Paths whose port is down are left out. The rest are in the order of a set's members. */
	size_t count;
	struct weft_survey_entry {
		struct bgp_path_info *path;
		const struct peer *peer; /* that it came from, in whichever VRF */
		struct weft_hop hop;
	} entries[WEFT_SURVEY_MAX];
	struct weft_capacity_path capacity[WEFT_SURVEY_MAX];

	uint64_t origin;
	struct weft_bandwidth offered;
	/* Why it cannot have a path set, or NULL. Its weights then go in FRR's ordinary route. */
	const char *unshared_because;
};

/* What governs a prefix. A leaked one follows its source VRF unless its own has a mode. */
const struct weft_config *weft_config_for_path(const struct bgp *bgp,
					       const struct bgp_path_info *best);

void weft_survey_take(struct weft_survey *survey, const struct weft_config *config,
		      struct bgp_dest *dest, struct bgp_path_info *best);

#endif
