// SPDX-License-Identifier: GPL-2.0-or-later
/* Asks bgpd for a view, on the socket that vtysh uses. So the fabric sees what an operator does. */
#ifndef WEFT_AGENT_BGPD_H
#define WEFT_AGENT_BGPD_H

#include <event2/event.h>
#include <json-c/json.h>
#include <stdint.h>

/* view is NULL if bgpd did not answer in JSON. It is freed on return. */
typedef void bgpd_answered(json_object *view, uint64_t id);

void bgpd_open(struct event_base *base);

/* Runs "show fabric WHAT json". It answers once, and may do so before it returns. */
void bgpd_show(const char *what, bgpd_answered *answered, uint64_t id);

#endif
