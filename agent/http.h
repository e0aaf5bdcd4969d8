// SPDX-License-Identifier: GPL-2.0-or-later
/* Serves /metrics. */
#ifndef WEFT_AGENT_HTTP_H
#define WEFT_AGENT_HTTP_H

#include <event2/event.h>

#include "agent/endpoint.h"

/* False, after a line in the log, if it cannot listen there. */
bool http_open(struct event_base *base, const struct endpoint *endpoint);
void http_close(void);

#endif
