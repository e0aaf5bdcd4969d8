// SPDX-License-Identifier: GPL-2.0-or-later
/* Passes the neighbours' adverts on to bgpd, many datagrams at a time. */
#ifndef WEFT_SHIM_CHANNEL_HEARD_H
#define WEFT_SHIM_CHANNEL_HEARD_H

#include "core/channel.h"

/* Urgent adverts go as soon as the shim is idle, and the rest within half a second. */
void heard_pass_on(uint32_t ifindex, const struct weft_channel_header *header,
		   const uint8_t *adverts, size_t count);

#endif
