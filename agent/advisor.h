// SPDX-License-Identifier: GPL-2.0-or-later
/* Answers each snapshot with advice: the colours that new queue pairs to each leaf should take. */
#ifndef WEFT_AGENT_ADVISOR_H
#define WEFT_AGENT_ADVISOR_H

#include <event2/event.h>

#include "agent/options.h"

/* Starts the probes too. The options must last until advisor_close(). */
void advisor_open(struct event_base *base, const struct options *options);
void advisor_close(void);

#endif
