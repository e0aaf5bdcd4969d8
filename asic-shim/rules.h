// SPDX-License-Identifier: GPL-2.0-or-later
/* The rule list. */
#ifndef WEFT_SHIM_RULES_H
#define WEFT_SHIM_RULES_H

#include "asic-shim/backend.h"
#include "asic-shim/report.h"

/* One bad rule refuses the whole list, and the old one stays. */
const char *rules_apply(const Weft__RuleList *message, bool remove);
void rules_mark_stale(void);
void rules_sweep(void);
/* Of a list that the back end refused. */
void rules_retry(void);
void rules_report(struct report *report);

/* Those of `color auto` have BACKEND_CLASS_AUTO, whatever the back end was given. */
const struct weft_rule *rules_in_force(size_t *count);
/* The main one, for a rule that names none. */
uint32_t rules_table_of(const struct weft_rule *rule);
bool rules_have_automatic(void);
bool rules_class_is_automatic(uint32_t sequence, uint32_t table);

#endif
