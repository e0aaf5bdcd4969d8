// SPDX-License-Identifier: GPL-2.0-or-later
/* What bgpd's check finds, and the changes that it records, for the metrics and the controller. */
#ifndef WEFT_AGENT_HEALTH_H
#define WEFT_AGENT_HEALTH_H

#include "daemon/exposition.h"
#include "daemon/json.h"

void health_start(void);

/* The rows of "show fabric check", or NULL if bgpd has not answered lately. */
json_object *health_findings(void);

/* Rows of "show fabric events" that have yet to be taken, or NULL. The caller frees them. */
json_object *health_take_changes(uint64_t *read_ms);

void health_write_metrics(struct exposition *out);

#endif
