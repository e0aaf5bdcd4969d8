// SPDX-License-Identifier: GPL-2.0-or-later
/* What the C library lacks for sorted arrays. */
#ifndef WEFT_ARRAYS_H
#define WEFT_ARRAYS_H

#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* As bsearch(), but gives the position of the first element that is not before the key. */
static inline size_t weft_lower_bound(const void *key, const void *array, size_t count, size_t size,
				      int (*compare)(const void *, const void *))
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare(key, (const char *)array + middle * size) > 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

#endif
