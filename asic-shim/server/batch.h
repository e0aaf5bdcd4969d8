// SPDX-License-Identifier: GPL-2.0-or-later
/* Applies zebra's batches. */
#ifndef WEFT_SHIM_SERVER_BATCH_H
#define WEFT_SHIM_SERVER_BATCH_H

#include "daemon/report.h"

/* This many failures are sure to fit in one acknowledgement. */
#define BATCH_MAX_FAILURES 131072

/* Call this for a new client. Any sync that the last one began is abandoned. */
void batch_reset(void);
bool batch_is_synchronized(void);

/* The ack points into the report. Stops, and returns false, if there are too many failures. */
bool batch_apply(const Weft__Batch *batch, struct report *report, Weft__Ack *ack);

/* Whether zebra has sent anything since the start, or since batch_withdraw(). */
bool batch_has_state(void);
/* Removes all that zebra has sent. The next sync is like the first. */
void batch_withdraw(void);

#endif
