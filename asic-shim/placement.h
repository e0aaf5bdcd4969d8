// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs core/placement.h over every group that has a bucket table. */
#ifndef WEFT_SHIM_PLACEMENT_H
#define WEFT_SHIM_PLACEMENT_H

#include "protocol/protocol.h"

void placement_configure(const Weft__Placement *message, uint32_t router_id);
bool placement_is_on(void);

/* How long a move may wait for its gap: MOVES_NEVER, unless forcing was asked for. */
uint64_t placement_force_ns(void);

#endif
