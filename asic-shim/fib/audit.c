// SPDX-License-Identifier: GPL-2.0-or-later
#include "asic-shim/backend/repairs.h"
#include "asic-shim/fib/audit.h"
#include "asic-shim/fib/ports.h"
#include "asic-shim/fib/routes.h"
#include "asic-shim/fib/sets.h"
#include "daemon/system.h"

/* A link's failure may have to wait for a run, so one must take well under a millisecond. */
#define ROUTES_PER_RUN 500
#define PORTS_PER_RUN 16

void audit_run(void)
{
	if (backend->port_repair)
		ports_audit(PORTS_PER_RUN);
	if (backend->group_repair)
		sets_audit();
	if (backend->route_repair)
		routes_audit(ROUTES_PER_RUN);
}

void audit_report(struct report *report, const Weft__Query *query)
{
	uint64_t before = repairs.count;

	if (!query->audit)
		return;
	audit_run();
	report->status.audit = weft_repairs_message(&repairs, before, monotonic_ms());
}
