// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds out when the shim lacks routes that name a path set, and has them sent again. */
#ifndef WEFT_SHIM_AUDIT_H
#define WEFT_SHIM_AUDIT_H

#include "protocol/protocol.h"

/* For a query that went out with no route on its way, and after which none has been written. */
void weft_shim_audit(const Weft__ShimStatus *shim);

#endif
