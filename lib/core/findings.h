// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What "show fabric check" can find. A problem means that traffic is not steered as configured. A
 * warning is advice. Users alert on the codes, so a code never changes.
 */
#ifndef WEFT_FINDINGS_H
#define WEFT_FINDINGS_H

#include <stdbool.h>

enum weft_finding {
	/* Problems */
	WEFT_LINK_LOSSY,
	WEFT_LINK_FLAPPING,
	WEFT_LINK_KEPT,
	WEFT_MISCABLED,
	WEFT_NEIGHBOR_MISMATCH,
	WEFT_RESTARTING,
	WEFT_DAEMON_MISSING,
	WEFT_NOT_PROGRAMMED,
	WEFT_TABLE_FULL,
	WEFT_REPAIRING,
	WEFT_TENANTS_OPEN,
	WEFT_PORT_NOT_SERVED,
	WEFT_BACKEND_UNABLE,
	WEFT_BACKEND_FAILED,
	WEFT_COLLECTOR_UNREACHABLE,

	WEFT_FIRST_WARNING,
	WEFT_NO_MODE = WEFT_FIRST_WARNING,
	WEFT_NO_SHIM,
	WEFT_NO_AGENT,
	WEFT_NO_CHANNEL,
	WEFT_NO_SPEED,
	WEFT_NO_BANDWIDTH,
	WEFT_NO_MULTIPATH_RELAX,
	WEFT_NO_DIVIDE,
	WEFT_NO_EXTENDED_COMMUNITIES,
	WEFT_NEIGHBOR_IDLE,
	WEFT_NEIGHBOR_PLAIN_FRR,
	WEFT_NEIGHBOR_UNTRUSTED,
	WEFT_NEIGHBOR_STALE,
	WEFT_DRAINED,
	WEFT_PORT_UNGUARDED,
	WEFT_RESTART_UNSAFE,
	WEFT_CLASS_UNREACHABLE,
	WEFT_LINE_UNUSED,
	WEFT_NAME_UNKNOWN,
	WEFT_HOST_LIMIT,
	WEFT_FLOW_TABLE_FULL,
	WEFT_CATCHING_UP,
	WEFT_SLOW_REWEIGHT,
	WEFT_BACKEND_ADVICE,
	WEFT_AGENT_ADVICE,
	WEFT_FINDING_COUNT,
};

extern const struct weft_finding_words {
	const char *code, *remedy;
} weft_findings[WEFT_FINDING_COUNT];

static inline bool weft_finding_is_problem(enum weft_finding finding)
{
	return finding < WEFT_FIRST_WARNING;
}

/* The one with that code, or else `unknown`. */
enum weft_finding weft_finding_named(const char *code, enum weft_finding unknown);

#endif
