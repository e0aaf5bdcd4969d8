// SPDX-License-Identifier: GPL-2.0-or-later
/* Answers each snapshot with advice: the colours that new queue pairs to each leaf should take. */
#ifndef WEFT_AGENT_ADVISOR_H
#define WEFT_AGENT_ADVISOR_H

#include "protocol/agent.pb-c.h"

void advisor_answer(const Weft__Snapshot *snapshot);

#endif
