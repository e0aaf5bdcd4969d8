// SPDX-License-Identifier: GPL-2.0-or-later
/* Answers the controller's question of which way a packet would leave this switch. */
#ifndef WEFT_AGENT_TRACE_H
#define WEFT_AGENT_TRACE_H

#include "protocol/fabric.h"

/* `answered` is called once. It must be the same for every question. */
void trace_ask(const Weft__Fabric__Question *question, void (*answered)(Weft__Fabric__Hop *hop));

#endif
