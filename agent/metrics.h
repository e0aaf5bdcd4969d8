// SPDX-License-Identifier: GPL-2.0-or-later
/* The metrics page. docs/metrics.md lists what is on it. */
#ifndef WEFT_AGENT_METRICS_H
#define WEFT_AGENT_METRICS_H

#include "daemon/exposition.h"

void metrics_write(struct exposition *out);

/* The parts of metrics_write(). */
void metrics_write_switch(struct exposition *out);
void metrics_write_probes(struct exposition *out);

#endif
