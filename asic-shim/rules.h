// SPDX-License-Identifier: GPL-2.0-or-later
/* The rule list. */
#ifndef WEFT_SHIM_RULES_H
#define WEFT_SHIM_RULES_H

#include "asic-shim/report.h"

/* One bad rule refuses the whole list, and the old one stays. */
const char *rules_apply(const Weft__RuleList *message, bool remove);
void rules_mark_stale(void);
void rules_sweep(void);
/* Of a list that the back end refused. */
void rules_retry(void);
void rules_report(struct report *report);

#endif
