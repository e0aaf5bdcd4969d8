// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/report.h"
#include "daemon/system.h"

#define obstack_chunk_alloc malloc
#define obstack_chunk_free free

void report_init(struct report *report)
{
	obstack_init(&report->memory);
	weft__shim_status__init(&report->status);
	weft__usage__init(&report->routes);
	weft__usage__init(&report->groups);
	weft__usage__init(&report->rules);
	report->status.routes = &report->routes;
	report->status.groups = &report->groups;
	report->status.rules = &report->rules;
	report->status.problems = report->problems;
	report->status.warnings = report->warnings;
	report->status.problem_kinds = report->problem_kinds;
	report->status.warning_kinds = report->warning_kinds;
}

void report_free(struct report *report)
{
	obstack_free(&report->memory, NULL);
}

/* glibc's obstack macros align a pointer by adding it to NULL. */
__attribute__((no_sanitize("pointer-overflow"))) void *report_alloc(struct report *report,
								    size_t count, size_t size)
{
	return memset(must_have(obstack_alloc(&report->memory, count * size)), 0, count * size);
}

void *report_copy(struct report *report, const void *object, size_t size)
{
	return memcpy(report_alloc(report, 1, size), object, size);
}

Weft__Nexthop *report_nexthop(struct report *report, const struct weft_nexthop *nexthop)
{
	Weft__Nexthop message =
		weft_nexthop_message(report_copy(report, nexthop, sizeof(*nexthop)));

	return report_copy(report, &message, sizeof(message));
}

__attribute__((format(printf, 2, 0))) static char *
format_text(struct report *report, const char *format, va_list arguments)
{
	char text[256];

	vsnprintf(text, sizeof(text), format, arguments);
	return report_copy(report, text, strlen(text) + 1);
}

char *report_text(struct report *report, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = format_text(report, format, arguments);
	va_end(arguments);
	return text;
}

void report_finding(struct report *report, enum weft_finding finding, const char *port,
		    const char *format, ...)
{
	bool is_problem = weft_finding_is_problem(finding);
	Weft__ShimStatus *status = &report->status;
	size_t *count = is_problem ? &status->n_problems : &status->n_warnings;
	char **texts = is_problem ? report->problems : report->warnings;
	Weft__FindingKind **kinds = is_problem ? report->problem_kinds : report->warning_kinds;
	va_list arguments;

	if (*count == REPORT_MAX_PROBLEMS) {
		texts[*count - 1] =
			is_problem ? "more problems are left out" : "more warnings are left out";
		return;
	}
	kinds[*count] = report_new(report, Weft__FindingKind, WEFT__FINDING_KIND__INIT);
	kinds[*count]->code = (char *)weft_findings[finding].code;
	kinds[*count]->port = report_text(report, "%s", port ?: "");
	va_start(arguments, format);
	texts[(*count)++] = format_text(report, format, arguments);
	va_end(arguments);
	status->n_problem_kinds = status->n_problems;
	status->n_warning_kinds = status->n_warnings;
}
