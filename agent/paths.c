// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "agent/datagram.h"
#include "agent/paths.h"
#include "daemon/index.h"
#include "daemon/system.h"
#include "core/ranking.h"
#include "protocol/protocol.h"

struct leaf *leaves[MAX_LEAVES];
size_t leaf_count;

static struct index by_origin = { .compare = index_compare_u64 };

static int by_reflector(const void *left, const void *right)
{
	return memcmp(&(*(struct leaf *const *)left)->reflector,
		      &(*(struct leaf *const *)right)->reflector, sizeof(struct weft_address));
}

struct leaf *leaf_of_origin(uint64_t origin)
{
	return index_find(&by_origin, &origin);
}

struct leaf *leaf_of_reflector(const struct weft_address *address)
{
	struct leaf *key = &(struct leaf){ .reflector = *address };
	struct leaf **found = bsearch(&key, leaves, leaf_count, sizeof(key), by_reflector);

	return found ? *found : NULL;
}

struct path *leaf_path(const struct leaf *leaf, uint32_t color)
{
	for (size_t i = 0; leaf && i < leaf->path_count; i++)
		if (leaf->paths[i] && leaf->paths[i]->color == color)
			return leaf->paths[i];
	return NULL;
}

static void forget_paths(struct leaf *leaf)
{
	while (leaf->path_count)
		free(leaf->paths[--leaf->path_count]);
}

/* Takes the colour's path from the old leaf, so that its probes are kept, or makes a new one. */
static struct path *take_path(struct leaf *old, const Weft__ColorPaths *color)
{
	const Weft__ProbeHop *hop = color->probe_hop;
	struct path *path = leaf_path(old, color->color) ?: must_calloc(1, sizeof(*path));

	for (size_t i = 0; i < old->path_count; i++)
		if (old->paths[i] == path)
			old->paths[i] = NULL;
	path->color = color->color;
	path->hop.ifindex = hop && hop->mac.len == ETH_ALEN ? hop->ifindex : 0;
	if (path->hop.ifindex)
		memcpy(path->hop.mac, hop->mac.data, ETH_ALEN);
	return path;
}

static void follow_leaf(struct leaf *leaf, const Weft__LeafState *state)
{
	struct leaf old = *leaf;

	weft_address_read(&leaf->reflector, state->reflector);
	if (memcmp(&leaf->reflector, &old.reflector, sizeof(old.reflector)) != 0)
		forget_paths(&old);
	leaf->active = state->active;
	leaf->stale = false;
	leaf->path_count = 0;
	for (size_t i = 0; leaf->reflector.family && i < state->n_colors; i++) {
		const Weft__ColorPaths *color = state->colors[i];

		if (color->reaches_reflector && (color->color || state->n_colors == 1) &&
		    leaf->path_count < MAX_COLORS)
			leaf->paths[leaf->path_count++] = take_path(&old, color);
	}
	forget_paths(&old);
}

/* Frees the leaves that no snapshot has named since the last sweep, and lists the rest. */
static void sweep(void)
{
	struct leaf *leaf;

	leaf_count = 0;
	index_each (&by_origin, leaf) {
		if (!leaf->stale) {
			leaf->stale = true;
			leaves[leaf_count++] = leaf;
			continue;
		}
		forget_paths(leaf);
		index_delete(&by_origin, leaf);
	}
	qsort(leaves, leaf_count, sizeof(*leaves), by_reflector);
}

void paths_follow(const Weft__Snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->n_leaves && i < MAX_LEAVES; i++) {
		const Weft__LeafState *state = snapshot->leaves[i];

		follow_leaf(index_find_or_add(&by_origin, &state->origin, struct leaf), state);
	}
	sweep();
}

struct weft_path_quality path_quality(struct path *path)
{
	return path ? weft_probes_read(&path->probes, wall_clock_ns())
		    : (struct weft_path_quality){ 0 };
}

bool leaf_is_silent(const struct leaf *leaf)
{
	for (size_t i = 0; i < leaf->path_count; i++) {
		struct weft_path_quality quality = path_quality(leaf->paths[i]);

		if (quality.answers || quality.probes < WEFT_ENOUGH_PROBES)
			return false;
	}
	return leaf->path_count;
}

uint32_t paths_worst_loss_permille(uint32_t color)
{
	uint32_t worst = 0;

	for (size_t i = 0; i < leaf_count; i++) {
		struct weft_path_quality quality = path_quality(leaf_path(leaves[i], color));

		if (leaves[i]->active && quality.probes >= WEFT_ENOUGH_PROBES &&
		    1000 * quality.lost / quality.probes > worst && !leaf_is_silent(leaves[i]))
			worst = 1000 * quality.lost / quality.probes;
	}
	return worst;
}
