// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Compares the kernel's nexthop groups, routes and rules with zebra's, and puts them back. The
 * kernel deletes routes with their group and tells nobody.
 */
#ifndef WEFT_AUDIT_H
#define WEFT_AUDIT_H

#include "lib/if.h"

#include "protocol/protocol.h"

/* Starts a pass soon, or returns false. weft_client_audited() is called when it has ended. */
bool weft_audit_hurry(void);

/* For a change of paths or capacity, which may be the start of many. */
void weft_audit_sets_changed(void);

/* The zebra_if_updated hook. A lost port is known before bgpd's sets change for it. */
int weft_audit_port_changed(struct interface *port, bool exists);

/* Logs a difference, and keeps it for "show fabric check". */
void weft_audit_note(const char *format, ...) PRINTFRR(1, 2);

/* How many differences have been found so far. */
uint64_t weft_audit_count(void);
/* Valid until the next call. Those after the first `old` are marked as just found. */
Weft__Audit *weft_audit_report(uint64_t old);

void weft_audit_start(void);
void weft_audit_stop(void);

#endif
