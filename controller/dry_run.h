// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints what an active controller would decide, and ends the loop. */
#ifndef WEFT_CONTROLLER_DRY_RUN_H
#define WEFT_CONTROLLER_DRY_RUN_H

#include <event2/event.h>
#include <stdbool.h>

void dry_run_start(struct event_base *base);
/* Once the loop has ended: whether there was anything to plan from. */
bool dry_run_succeeded(void);

#endif
