// SPDX-License-Identifier: GPL-2.0-or-later
/* The ports that zebra reports, and which of them the back end serves. */
#ifndef WEFT_SHIM_FIB_PORTS_H
#define WEFT_SHIM_FIB_PORTS_H

#include "asic-shim/backend/backend.h"
#include "daemon/report.h"

struct ports_config {
	const char **names; /* the only ports to serve, if there are any */
	size_t name_count;
	bool has_hash_seed;
	uint32_t hash_seed;
};

void ports_configure(const struct ports_config *config);

/* Returns why the change is refused or not in force, or NULL. So do the other *_apply(). */
const char *ports_apply(const Weft__Port *message, bool remove);
void ports_mark_stale(void);
void ports_sweep(void);

/* In place of the speeds that zebra gives those ports. */
void ports_override_speeds(Weft__PortSpeed *const *messages, size_t count);

void ports_follow_link(uint32_t ifindex);
void ports_follow_classes(void);
void ports_retry(void);
void ports_audit(size_t limit);

/* NULL unless it is served. */
const struct backend_port *ports_find(uint32_t ifindex);
void ports_each_served(void (*visit)(uint32_t ifindex));
void ports_report(struct report *report);

#endif
