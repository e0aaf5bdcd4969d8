// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows a packet across the fabric, by asking each switch in turn which way it would send it. */
#ifndef WEFT_CONTROLLER_TRACES_H
#define WEFT_CONTROLLER_TRACES_H

#include "bus/bus.h"
#include "daemon/json.h"

/* The result is freed on return. */
typedef void trace_done(json_object *result, void *context);

/* It starts at that switch, or if the name is empty at the source's leaf. done is called once. */
void traces_start(struct bus *bus, const Weft__Fabric__Packet *packet, const char *first,
		  trace_done *done, void *context);

void traces_take_hop(const char *name, const Weft__Fabric__Hop *hop);

/* Ends those that have waited since before then. */
void traces_expire(uint64_t asked_before_ms);

#endif
