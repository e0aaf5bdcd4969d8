// SPDX-License-Identifier: GPL-2.0-or-later
/* What the things in a snapshot are called, in metrics and in reasons. */
#ifndef WEFT_AGENT_NAMES_H
#define WEFT_AGENT_NAMES_H

#include "protocol/agent.pb-c.h"

struct name {
	char text[64];
};

/* Its name if it has one, else its number, and "none" for 0. */
struct name color_name(const Weft__Snapshot *snapshot, uint32_t color);
/* Its router ID, else its AS, else its origin in hexadecimal. */
struct name leaf_name(const Weft__LeafState *leaf);
struct name port_name(const Weft__Snapshot *snapshot, uint32_t ifindex);
struct name number_name(uint32_t number);

#endif
