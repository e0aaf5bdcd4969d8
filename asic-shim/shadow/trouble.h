// SPDX-License-Identifier: GPL-2.0-or-later
/* A back end's standing problems. Each kind is a static, and is logged when it arises. */
#ifndef WEFT_SHIM_SHADOW_TROUBLE_H
#define WEFT_SHIM_SHADOW_TROUBLE_H

#include <stdbool.h>
#include <stddef.h>

struct trouble {
	char text[256];
	bool standing;
	struct trouble *next;
};

/* Of several that arise together, the first is kept. */
void trouble_raise(struct trouble *trouble, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void trouble_clear(struct trouble *trouble);

/* As struct backend's problem. */
const char *trouble_at(size_t index);

#endif
