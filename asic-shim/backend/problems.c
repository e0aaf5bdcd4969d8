// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "asic-shim/backend/problems.h"
#include "daemon/system.h"

/* Each one that has ever been raised. */
static struct problem *known;

void problem_raise(struct problem *problem, const char *format, ...)
{
	char text[sizeof(problem->text)];
	va_list arguments;

	if (problem->standing)
		return;
	if (!problem->text[0]) {
		problem->next = known;
		known = problem;
	}
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	/* A retry that fails in the same way is no news. */
	if (strcmp(text, problem->text) != 0)
		log_line("%s", text);
	memcpy(problem->text, text, sizeof(text));
	problem->standing = true;
}

void problem_clear(struct problem *problem)
{
	problem->standing = false;
}

static const char *text_at(size_t index, bool is_warning)
{
	for (const struct problem *problem = known; problem; problem = problem->next)
		if (problem->standing && problem->is_warning == is_warning && !index--)
			return problem->text;
	return NULL;
}

const char *problem_at(size_t index)
{
	return text_at(index, false);
}

const char *warning_at(size_t index)
{
	return text_at(index, true);
}
