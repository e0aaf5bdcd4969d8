// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "asic-shim/group_place.h"
#include "asic-shim/moves.h"
#include "asic-shim/system.h"

static struct backend_bucket buckets[WEFT_MAX_BUCKETS + WEFT_SPLITS];

static void create(struct group *group)
{
	struct weft_place_group *place = group->place = must_calloc(1, sizeof(*place));

	place->size = group->size;
	place->table = must_calloc(group->size + WEFT_SPLITS, sizeof(*place->table));
	place->slots = must_calloc(group->size + WEFT_SPLITS, sizeof(*place->slots));
	place->member_count = group->count;
	place->members = must_calloc(group->count, sizeof(*place->members));
	place->user = group;
}

void group_place_free(struct group *group)
{
	if (!group->place)
		return;
	free(group->place->table);
	free(group->place->slots);
	free(group->place->members);
	free(group->place);
	group->place = NULL;
}

static bool has_traffic(struct group *group)
{
	uint64_t bytes = 0, before = group->placed_bytes;

	for (size_t i = 0; i < group->count; i++)
		bytes += backend->member_counter(group->handle, i).bytes;
	group->placed_bytes = bytes;
	for (size_t i = 0; group->place && i < group->size + WEFT_SPLITS; i++)
		if (group->place->slots[i].rate_bytes_per_s > 0)
			return true;
	return bytes != before;
}

bool group_place_read(struct group *group)
{
	struct weft_place_group *place;

	if (!has_traffic(group))
		return false;
	if (!group->place)
		create(group);
	place = group->place;

	place->by_ratings = group->by_ratings;
	for (size_t i = 0; i < group->count; i++) {
		place->members[i].weight = group->members[i].live_weight;
		place->members[i].remote = group->members[i].remote;
		place->members[i].remote_bytes_per_s = group->members[i].remote_bytes_per_s;
	}
	backend->group_read(group->handle, buckets);
	for (size_t i = 0; i < group->size + WEFT_SPLITS; i++) {
		place->table[i] = buckets[i].target;
		place->slots[i].current = buckets[i].member;
		place->slots[i].bytes = buckets[i].bytes;
		place->slots[i].last_hash = buckets[i].last_hash;
	}
	return true;
}

void group_place_write(struct group *group, const struct weft_move *move, uint64_t force_ns)
{
	struct backend_bucket *bucket = &buckets[move->slot];

	backend->group_read(group->handle, buckets);
	bucket->target = move->to;
	bucket->deadline_ns = moves_deadline_ns(monotonic_ns(), force_ns);
	if (move->reason == WEFT_MOVE_SPLIT) {
		/* Its bucket may have moved since the placer looked. */
		bucket->member =
			buckets[move->group->splits.hashes[move->slot - group->size] % group->size]
				.member;
		bucket->place = true;
	}
	/* A group in service is written in place. If that fails, the next round sees no move. */
	backend->group_write(group->handle, buckets, group->timing.move_gap_ns);
	if (move->reason == WEFT_MOVE_SPLIT || move->reason == WEFT_MOVE_UNSPLIT)
		backend->group_set_splits(group->handle, &move->group->splits);
	group_totals.writes++;
}

void group_place_inherit(struct group *group, const struct group *model)
{
	if (!model->place || group_is_small(group) || model->size != group->size)
		return;
	create(group);
	memcpy(group->place->slots, model->place->slots,
	       (group->size + WEFT_SPLITS) * sizeof(*group->place->slots));
	group->place->splits = model->place->splits;
	backend->group_set_splits(group->handle, &group->place->splits);
}

void group_place_adopt(struct group *group, const struct backend_bucket *adopted,
		       const struct weft_splits *splits)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < group->size + WEFT_SPLITS; i++)
		bytes += adopted[i].bytes;
	if (!bytes || group_is_small(group))
		return;
	create(group);
	/* Until their rates have been measured again. */
	for (size_t i = 0; i < group->size; i++)
		group->place->slots[i].heavy = adopted[i].bytes > bytes / group->size;
	group->place->splits = *splits;
	backend->group_set_splits(group->handle, splits);
}

void group_place_find_heavy(const struct group *group, bool *heavy)
{
	for (size_t i = 0; i < group->size; i++)
		heavy[i] = group->place && group->place->slots[i].heavy;
}
