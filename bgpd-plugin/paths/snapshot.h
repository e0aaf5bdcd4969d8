// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A path snapshot holds one prefix's chosen paths, copied from bgpd into lib/core's types. Taking
 * one changes nothing, so "show" takes them too.
 */
#ifndef WEFT_BGPD_PATHS_SNAPSHOT_H
#define WEFT_BGPD_PATHS_SNAPSHOT_H

#include "bgpd-plugin/paths/nexthop.h"
#include "bgpd-plugin/paths/selection.h"
#include "core/pins.h"

enum {
	WEFT_SNAPSHOT_MAX = MULTIPATH_NUM < WEFT_MAX_PATHS ? MULTIPATH_NUM : WEFT_MAX_PATHS
};

#define WEFT_SNAPSHOT_ROWS (WEFT_SELECTION_ROWS + WEFT_MAX_UPLINKS)

struct weft_path_snapshot {
	struct weft_paths paths; /* points at the arrays below */
	/* Why it cannot have a path set, or NULL. Its weights then go in FRR's ordinary route. */
	const char *unshared_reason;

	/* One for each member. Of several paths with one next hop, one stands for all. */
	struct weft_path_snapshot_entry {
		/* NULL for a dead member, which stays so that the prefix keeps its set. */
		struct bgp_path_info *path;
		struct weft_hop hop;
		size_t selected_as;
		bool remapped; /* a table-map gives it another next hop */
	} entries[WEFT_SNAPSHOT_MAX];

	struct weft_member members[WEFT_SNAPSHOT_MAX];
	struct weft_signal signals[WEFT_SNAPSHOT_MAX];
	struct weft_class classes[WEFT_SNAPSHOT_ROWS];
	uint8_t eligible[WEFT_SNAPSHOT_ROWS * WEFT_SNAPSHOT_MAX];
};

/*
 * The instance whose configuration applies to a prefix. A leaked prefix follows its source
 * instance, unless its own has a mode.
 */
struct bgp *weft_owning_instance(struct bgp *bgp, const struct bgp_path_info *best);

/* What an instance's "bgp bestpath bandwidth" asks for, or else what config does. */
enum weft_missing_bandwidth weft_missing_bandwidth_in(const struct bgp *bgp,
						      const struct weft_config *config);

/*
 * There is one snapshot, valid until the next. current is the paths of the prefix's set, or NULL:
 * if all that it has lost is members whose port went down, they are kept, so that it stays in that
 * set and no route is written.
 */
struct weft_path_snapshot *weft_path_snapshot_take(struct bgp_dest *dest,
						   struct bgp_path_info *best,
						   const struct weft_paths *current);

/* Appends a class, and returns its row with no member eligible. */
uint8_t *weft_path_snapshot_add_class(struct weft_path_snapshot *snapshot, struct weft_class class);

#endif
