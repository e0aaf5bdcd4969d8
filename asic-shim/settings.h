// SPDX-License-Identifier: GPL-2.0-or-later
/* The one Settings object, handed out to the parts that it switches on. */
#ifndef WEFT_SHIM_SETTINGS_H
#define WEFT_SHIM_SETTINGS_H

#include "asic-shim/report.h"

/* One bad part refuses them all, and the old ones stay. */
const char *settings_apply(const Weft__Settings *message, bool remove);
void settings_mark_stale(void);
void settings_sweep(void);
void settings_report(struct report *report);

#endif
