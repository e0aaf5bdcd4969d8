// SPDX-License-Identifier: GPL-2.0-or-later
/* A back end's standing problems. Each kind is a static, and is logged when it arises. */
#ifndef WEFT_SHIM_BACKEND_PROBLEMS_H
#define WEFT_SHIM_BACKEND_PROBLEMS_H

#include <stdbool.h>
#include <stddef.h>

struct problem {
	char text[256];
	bool standing;
	bool is_warning; /* advice, which leaves "check" content */
	struct problem *next;
};

/* If the problem is already standing, it keeps its first text. */
void problem_raise(struct problem *problem, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void problem_clear(struct problem *problem);

/* As struct backend's problem and warning. */
const char *problem_at(size_t index);
const char *warning_at(size_t index);

#endif
