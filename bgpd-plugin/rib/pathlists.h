// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Caches the weights and advertised bandwidths of each pathlist. When a link or an advert changes,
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

/* Notes that a neighbour was sent one of the pathlist's prefixes with its values. */
void weft_pathlist_told_values(struct weft_pathlist *pathlist);

/* Whether our advert for its origin holds for its prefixes. It does until it is found to differ. */
bool weft_pathlist_follows(const struct weft_pathlist *pathlist);

/* For a new pathlist whose first prefix comes from one that did not follow. */
void weft_pathlist_assume_differs(struct weft_pathlist *pathlist);

/*
 * Takes the result of a comparison with the advert. As with path sets, a difference counts only
 * once prefixes have stopped coming and going. Returns whether it is waiting for that.
 */
bool weft_pathlist_compared(struct weft_pathlist *pathlist, bool equal, uint64_t now_ms);

/* After a change of links or configuration. */
void weft_pathlists_recompute_all(void);

/* After a change in what the neighbours say. */
void weft_pathlists_follow_heard(void);

void weft_pathlist_deleted(struct weft_pathlist *pathlist);

#endif
