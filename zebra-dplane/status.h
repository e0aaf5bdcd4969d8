// SPDX-License-Identifier: GPL-2.0-or-later
/* zebra's part of the answer to a query. */
#ifndef WEFT_STATUS_H
#define WEFT_STATUS_H

#include "protocol/protocol.h"

/* What it points to is valid until the next call. */
Weft__ZebraStatus weft_status_gather(void);

#endif
