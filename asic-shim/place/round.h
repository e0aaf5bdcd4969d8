// SPDX-License-Identifier: GPL-2.0-or-later
/* One round of placement: measure the flows, decide where each belongs, and move it there. */
#ifndef WEFT_SHIM_PLACE_ROUND_H
#define WEFT_SHIM_PLACE_ROUND_H

#include "daemon/report.h"

/* Call every WEFT_PLACE_ROUND_MS. While there is an agent, flows are measured in every mode. */
void round_run(bool has_agent);

/* These act on a new message from the agent at once, without waiting for the next round. */
void round_follow_decisions(void);
void round_follow_advice(void);
/* Likewise, so that no flow stays on a colour that has become exclusive. */
void round_follow_settings(void);

void round_report(struct report *report);
/* Leaves the back end's tables as they are, for a shim that takes them over. */
void round_close(void);

#endif
