// SPDX-License-Identifier: GPL-2.0-or-later
/* The agent's link to the controller, through NATS: telemetry goes up, and decisions come down. */
#ifndef WEFT_AGENT_CONTROLLER_H
#define WEFT_AGENT_CONTROLLER_H

#include <event2/event.h>
#include <stdbool.h>

#include "daemon/exposition.h"
#include "protocol/agent.pb-c.h"

/*
 * Without --nats these do nothing. They are false, after a line in the log, if they fail. The key
 * is read before privileges are dropped, and the thread is started after.
 */
bool controller_read_credentials(void);
bool controller_open(struct event_base *base);
void controller_close(void);

/* Sends a report if one is due, or if a link has changed. */
void controller_report(const Weft__Snapshot *snapshot);
void controller_write_metrics(struct exposition *out);

#endif
