// SPDX-License-Identifier: GPL-2.0-or-later
/* The remote leaves in a snapshot. A leaf is the origin of some path sets. */
#ifndef WEFT_SHIM_AGENT_LEAVES_H
#define WEFT_SHIM_AGENT_LEAVES_H

#include "daemon/report.h"
#include "protocol/agent.pb-c.h"

void leaves_report(struct report *report, Weft__Snapshot *snapshot);

#endif
