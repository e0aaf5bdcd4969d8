// SPDX-License-Identifier: GPL-2.0-or-later
/* Objects found by the key that each begins with, in libc's balanced tree. */
#ifndef WEFT_DAEMON_INDEX_H
#define WEFT_DAEMON_INDEX_H

#include <stddef.h>
#include <stdint.h>

struct index {
	int (*compare)(const void *left, const void *right);
	void *root;
	size_t count;
	void **sorted; /* kept from the last walk of the tree, until that changes */
};

int index_compare_u32(const void *left, const void *right);
int index_compare_u64(const void *left, const void *right);

void *index_find(const struct index *index, const void *key);
/* Some object, or NULL if there is none. */
void *index_any(const struct index *index);
void index_add(struct index *index, void *object);
void index_remove(struct index *index, const void *object);

/* These are for objects that the index owns. A new one is zeroed but for its key. */
#define index_find_or_add(index, key, type) \
	index_find_or_make(index, key, sizeof(*(key)), sizeof(type))
void *index_find_or_make(struct index *index, const void *key, size_t key_size, size_t size);
void index_delete(struct index *index, void *object);
void index_delete_all(struct index *index);

/* Empties an index that does not own its objects. */
void index_remove_all(struct index *index);

/*
 * For keys of 32 bits. Visits objects from the key *next on, until what the visits return adds up
 * to the budget, and leaves *next for the following call. After the last object it starts over.
 */
void index_take_turn(const struct index *index, uint32_t *next, size_t budget,
		     size_t (*visit)(void *object));

void **index_snapshot(const struct index *index);
void index_snapshot_free(void ***snapshot);

/* In key order. The body may remove the object that it is given, but no other. */
#define index_each(index, object)                                                   \
	for (void **objects_                                                        \
	     __attribute__((cleanup(index_snapshot_free))) = index_snapshot(index), \
	     **cursor = objects_;                                                   \
	     ((object) = *cursor); cursor++)

#endif
