// SPDX-License-Identifier: GPL-2.0-or-later
/* A group as core/placement.h sees it, kept in step with the back end's buckets. */
#ifndef WEFT_SHIM_GROUP_PLACE_H
#define WEFT_SHIM_GROUP_PLACE_H

#include "asic-shim/group.h"

/* Brings group->place up to date. False if the group has no traffic to place. */
bool group_place_read(struct group *group);
/* Carries out a move. force_ns may be MOVES_NEVER. */
void group_place_write(struct group *group, const struct weft_move *move, uint64_t force_ns);

/* A new group takes over what is known of its model's flows, and their split slots. */
void group_place_inherit(struct group *group, const struct group *model);
/* The same, from the last shim's group. */
void group_place_adopt(struct group *group, const struct backend_bucket *adopted,
		       const struct weft_splits *splits);
/* Marks the buckets that a reweight should leave where they were put. */
void group_place_find_heavy(const struct group *group, bool *heavy);
void group_place_free(struct group *group);

#endif
