// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns the shim's snapshot into the report for the controller. */
#ifndef WEFT_AGENT_TELEMETRY_H
#define WEFT_AGENT_TELEMETRY_H

#include "protocol/agent.pb-c.h"
#include "protocol/fabric.h"

/*
 * Fills in all but the stamp and queue_us, and leaves out what is past the protocol's limits. The
 * result points into the snapshot, and lasts until telemetry_release().
 */
Weft__Fabric__Telemetry *telemetry_build(const Weft__Snapshot *snapshot);
void telemetry_release(void);

/* A hash that changes when a link's state, speed or neighbour does. */
uint64_t telemetry_links_digest(const Weft__Snapshot *snapshot);

/* The longest queueing delay on any of this switch's fabric links. */
uint32_t telemetry_queue_us(const Weft__Snapshot *snapshot);

uint64_t telemetry_class_id(uint32_t sequence, const char *tenant);

#endif
