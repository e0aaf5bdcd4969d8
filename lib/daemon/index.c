// SPDX-License-Identifier: GPL-2.0-or-later
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/index.h"
#include "daemon/system.h"

int index_compare_u32(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

int index_compare_u64(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

void *index_find(const struct index *index, const void *key)
{
	void **node = tfind(key, &index->root, index->compare);

	return node ? *node : NULL;
}

void *index_any(const struct index *index)
{
	return index->root ? *(void **)index->root : NULL;
}

static void forget_order(struct index *index)
{
	free(index->sorted);
	index->sorted = NULL;
}

void index_add(struct index *index, void *object)
{
	forget_order(index);
	must_have(tsearch(object, &index->root, index->compare));
	index->count++;
}

void index_remove(struct index *index, const void *object)
{
	if (!tdelete(object, &index->root, index->compare))
		return;
	forget_order(index);
	index->count--;
}

void *index_find_or_make(struct index *index, const void *key, size_t key_size, size_t size)
{
	void *object = index_find(index, key);

	if (!object) {
		object = memcpy(must_calloc(1, size), key, key_size);
		index_add(index, object);
	}
	return object;
}

void index_delete(struct index *index, void *object)
{
	index_remove(index, object);
	free(object);
}

void index_delete_all(struct index *index)
{
	while (index->count)
		index_delete(index, index_any(index));
}

void index_remove_all(struct index *index)
{
	while (index->count)
		index_remove(index, index_any(index));
}

void index_take_turn(const struct index *index, uint32_t *next, size_t budget,
		     size_t (*visit)(void *object))
{
	size_t spent = 0;
	uint32_t *key;

	index_each (index, key) {
		if (*key < *next)
			continue;
		if (spent >= budget) {
			*next = *key;
			return;
		}
		spent += visit(key);
	}
	*next = 0;
}

static void collect(const void *node, VISIT visit, void *context)
{
	void ***next = context;

	if (visit == postorder || visit == leaf)
		*(*next)++ = *(void *const *)node;
}

void **index_snapshot(const struct index *index)
{
	void **objects = must_calloc(index->count + 1, sizeof(*objects));

	if (!index->count)
		return objects;
	if (!index->sorted) {
		void **next = must_calloc(index->count, sizeof(*objects));

		/* To its users it is still the same index. */
		((struct index *)index)->sorted = next;
		twalk_r(index->root, collect, &next);
	}
	return memcpy(objects, index->sorted, index->count * sizeof(*objects));
}

void index_snapshot_free(void ***snapshot)
{
	free(*snapshot);
}
