// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Sends a datagram straight to a next hop, for a back end that does not see the switch's own
 * packets. Binding to the port would not do: Linux's route may lack it, and IPv6 hashes anyway.
 */
#ifndef WEFT_AGENT_HOP_H
#define WEFT_AGENT_HOP_H

#include <net/ethernet.h>

#include "daemon/endpoint.h"

struct hop {
	uint32_t ifindex; /* 0 if there is none */
	uint8_t mac[ETH_ALEN];
};

/* It takes CAP_NET_RAW. Without that, hop_is_usable() is false. */
void hop_open(void);
void hop_close(void);
bool hop_is_usable(void);
bool hop_send(const struct hop *hop, const struct endpoint *from, const struct endpoint *to,
	      const uint8_t *payload, size_t size);

#endif
