// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Caches the weights and advertised bandwidths of each pathlist. When a link or an anchor changes,
 * this reweights the pathlist's path sets. It visits the prefixes only if zebra or a neighbour
 * holds values for each of them.
 */
#ifndef WEFT_BGPD_RIB_PATHLISTS_H
#define WEFT_BGPD_RIB_PATHLISTS_H

#include "bgpd-plugin/base/frr.h"
#include "core/pathset.h"
#include "core/ucmp.h"

/* For paths that need not be a pathlist's. The caller frees it. NULL if out of memory. */
struct weft_ucmp *weft_ucmp_of(const struct weft_paths *paths);

/* NULL if out of memory. */
const struct weft_ucmp *weft_pathlist_ucmp(struct weft_pathlist *pathlist);

/* What a session of some colour's class is offered. */
struct weft_advertised weft_pathlist_advertised(struct weft_pathlist *pathlist, uint32_t class_id);

/* Notes that a neighbour was sent one of the pathlist's prefixes with values, or as following. */
void weft_pathlist_told_values(struct weft_pathlist *pathlist);
void weft_pathlist_told_to_follow(struct weft_pathlist *pathlist, afi_t afi);
/* With values only because they differ from the anchor's, or that has not come yet. */
void weft_pathlist_could_not_follow(struct weft_pathlist *pathlist, afi_t afi);

/* Whether it offers what its origin's anchor does, to every colour. */
bool weft_pathlist_matches_anchor(struct weft_pathlist *pathlist, afi_t afi);

/* Whether its paths follow an anchor that we do not have. */
bool weft_pathlist_lacks_anchor(const struct weft_pathlist *pathlist);

/* After a change of links or configuration. */
void weft_pathlists_recompute_all(void);

/* After a change of the origin's anchor. An origin of 0 stands for all. */
void weft_pathlists_recompute_origin(uint64_t origin);

void weft_pathlist_deleted(struct weft_pathlist *pathlist);

#endif
