// SPDX-License-Identifier: GPL-2.0-or-later
/* Sends each switch its decisions when they change, and renews them while it has any. */
#ifndef WEFT_CONTROLLER_LEASES_H
#define WEFT_CONTROLLER_LEASES_H

#include "bus/bus.h"

void leases_send(struct bus *bus, uint64_t now_ms);
uint64_t leases_sent(void);

#endif
