// SPDX-License-Identifier: GPL-2.0-or-later
/* The memory of one reply while it is built, and the problems that it lists. */
#ifndef WEFT_DAEMON_REPORT_H
#define WEFT_DAEMON_REPORT_H

#include <obstack.h>

#include "core/findings.h"
#include "protocol/protocol.h"

#define REPORT_MAX_PROBLEMS 64

struct report {
	struct obstack memory;
	Weft__ShimStatus status;
	Weft__Usage routes, groups, rules;
	char *problems[REPORT_MAX_PROBLEMS];
	char *warnings[REPORT_MAX_PROBLEMS];
	Weft__FindingKind *problem_kinds[REPORT_MAX_PROBLEMS], *warning_kinds[REPORT_MAX_PROBLEMS];
};

void report_init(struct report *report);
void report_free(struct report *report);

/* Zeroed, and freed with the report. */
void *report_alloc(struct report *report, size_t count, size_t size);
void *report_copy(struct report *report, const void *object, size_t size);

/* A new protobuf message, given its type and its initializer. */
#define report_new(report, type, ...) \
	((type *)report_copy(report, &(type)__VA_ARGS__, sizeof(type)))

Weft__Nexthop *report_nexthop(struct report *report, const struct weft_nexthop *nexthop);
/* port is NULL if it is about no single one. */
void report_finding(struct report *report, enum weft_finding finding, const char *port,
		    const char *format, ...) __attribute__((format(printf, 4, 5)));
char *report_text(struct report *report, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
