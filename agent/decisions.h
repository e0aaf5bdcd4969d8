// SPDX-License-Identifier: GPL-2.0-or-later
/* Hands the controller's decisions to the shim, which checks each one and times the lease. */
#ifndef WEFT_AGENT_DECISIONS_H
#define WEFT_AGENT_DECISIONS_H

#include "protocol/fabric.h"

void decisions_apply(const Weft__Fabric__Decisions *granted, uint32_t remaining_ms);

#endif
