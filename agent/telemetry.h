// SPDX-License-Identifier: GPL-2.0-or-later
/* The shim's snapshot, as the controller is told it. */
#ifndef WEFT_AGENT_TELEMETRY_H
#define WEFT_AGENT_TELEMETRY_H

#include "protocol/agent.pb-c.h"
#include "protocol/fabric.h"

/*
 * All but the stamp and the queue. What is past the protocol's limits is left out. It points into
 * the snapshot, and lasts until telemetry_release().
 */
Weft__Fabric__Telemetry *telemetry_build(const Weft__Snapshot *snapshot);
void telemetry_release(void);

/* It changes when a link's state, speed or neighbour does. */
uint64_t telemetry_links_digest(const Weft__Snapshot *snapshot);

/* The longest wait on any link of the fabric. */
uint32_t telemetry_queue_us(const Weft__Snapshot *snapshot);

uint64_t telemetry_class_id(uint32_t sequence, const char *tenant);

#endif
