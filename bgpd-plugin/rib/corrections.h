// SPDX-License-Identifier: GPL-2.0-or-later
/* Dynamic mode's corrections to one path set: the control law's state for each of its classes. */
#ifndef WEFT_BGPD_RIB_CORRECTIONS_H
#define WEFT_BGPD_RIB_CORRECTIONS_H

#include "bgpd-plugin/base/frr.h"
#include "core/pathset.h"
#include "core/quality.h"

struct weft_corrections;

/* For a new set, so that its members keep their proportions. NULL if parent is. */
struct weft_corrections *weft_corrections_inherit(const struct weft_set *set,
						  const struct weft_corrections *parent);
void weft_corrections_free(struct weft_corrections **corrections);

/*
 * Steps the control law, making *corrections if need be. Returns whether any weight changed.
 * With `hurried`, only a class that is in a hurry steps, and that sets *hurried.
 */
bool weft_corrections_step(struct weft_corrections **corrections, struct weft_set *set,
			   bool *hurried);

/* Whether steps are needless until the set, its readings or the configuration change. */
bool weft_corrections_are_at_rest(const struct weft_corrections *corrections);

/* Writes one class's weights with the corrections applied. corrections may be NULL. */
void weft_corrections_weights(const struct weft_corrections *corrections,
			      const struct weft_set *set, size_t row, uint64_t *weights);

/* False, and nothing is read, outside dynamic mode. */
bool weft_corrections_read(struct weft_pathlist *pathlist, size_t row,
			   struct weft_reading *readings);

#endif
