// SPDX-License-Identifier: GPL-2.0-or-later
/* The latest buckets that the shim moved of its own accord. */
#ifndef WEFT_SHIM_EVENTS_H
#define WEFT_SHIM_EVENTS_H

#include "asic-shim/report.h"

/* Its age is filled in later, and its reason must be a constant. */
void events_add(const Weft__Event *event);
void events_report(struct report *report, Weft__Reply *reply);

#endif
