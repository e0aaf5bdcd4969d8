// SPDX-License-Identifier: GPL-2.0-or-later
/* The agent's link to the controller, through NATS: telemetry goes up, and decisions come down. */
#ifndef WEFT_AGENT_CONTROLLER_H
#define WEFT_AGENT_CONTROLLER_H

#include <event2/event.h>

#include "agent/options.h"

/*
 * Without --nats these do nothing. They are false, after a line in the log, if they fail. The key
 * is read before privileges are dropped, and the thread is started after.
 */
bool controller_read_credentials(const struct options *options);
bool controller_open(struct event_base *base, const struct options *options);
void controller_close(void);

#endif
