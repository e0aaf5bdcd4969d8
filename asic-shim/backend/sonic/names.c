// SPDX-License-Identifier: GPL-2.0-or-later
/* Indexes of objects that are found by name. */
#include <stdlib.h>
#include <string.h>

#include "asic-shim/backend/sonic/sonic.h"

int sonic_compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

void *sonic_intern(struct index *index, char *name, size_t size)
{
	char **object = index_find_or_make(index, &name, sizeof(name), size);

	if (*object != name)
		free(name);
	return object;
}

void sonic_forget(struct index *index, void *object)
{
	char *name = *(char **)object;

	index_delete(index, object);
	free(name);
}
