// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The bucket array, and the limits of the ASIC that is emulated. Each power of two has as many
 * blocks as could ever be in use, so that nothing but those limits refuses a group.
 */
#include <stdlib.h>

#include "asic-shim/emu/emu.h"
#include "asic-shim/emu/pool.h"
#include "core/budget.h"

#define SIZE_CLASSES 13

_Static_assert(1 << (SIZE_CLASSES - 1) == WEFT_MAX_BUCKETS, "every size has a class");

static struct pool free_blocks[SIZE_CLASSES], free_singles;
static struct weft_table_limits limits;
static uint32_t used_groups, used_entries;

static struct pool *pool_of(uint32_t size)
{
	size_t bits = 0;

	while (1U << bits < size)
		bits++;
	return &free_blocks[bits];
}

uint32_t emu_blocks_open(const struct backend_config *config)
{
	uint32_t size = config->group_size, next = config->max_small_groups;

	limits = (struct weft_table_limits){ config->max_groups, UINT32_MAX, size, size, size };
	if (config->max_entries)
		limits = (struct weft_table_limits){ config->max_groups, config->max_entries,
						     config->min_group_size,
						     config->any_group_size_up_to,
						     config->max_group_size };
	used_groups = used_entries = 0;
	pool_fill(&free_singles, config->max_small_groups, 0, 1);
	for (uint32_t power = 1; power <= WEFT_MAX_BUCKETS; power *= 2) {
		uint32_t least = weft_legal_size(&limits, power / 2 + 1);
		uint32_t block = (power < limits.max_size ? power : limits.max_size) + WEFT_SPLITS;
		uint32_t count = limits.entries / least;

		if (least <= power / 2 || least > power || !count)
			continue;
		count = count < limits.groups ? count : limits.groups;
		pool_fill(pool_of(power), count, next, block);
		next += count * block;
	}
	return next;
}

void emu_blocks_close(void)
{
	for (size_t i = 0; i < SIZE_CLASSES; i++) {
		free(free_blocks[i].ring);
		free_blocks[i] = (struct pool){ 0 };
	}
	free(free_singles.ring);
}

bool emu_block_take(struct emu_group *group, bool small, size_t size)
{
	struct pool *pool;

	group->size = small ? 1 : weft_legal_size(&limits, size);
	pool = small ? &free_singles : pool_of(group->size);
	if (!pool->count || (!small && (used_groups == limits.groups ||
					group->size > limits.entries - used_entries)))
		return false;
	group->first_bucket = pool_take(pool);
	used_groups += !small;
	used_entries += small ? 0 : group->size;
	return true;
}

void emu_block_return(const struct emu_group *group, bool small)
{
	pool_return(small ? &free_singles : pool_of(group->size), group->first_bucket);
	used_groups -= !small;
	used_entries -= small ? 0 : group->size;
}
