// SPDX-License-Identifier: GPL-2.0-or-later
/* UDP sockets for STAMP, which need to know when and how each packet came. */
#ifndef WEFT_AGENT_DATAGRAM_H
#define WEFT_AGENT_DATAGRAM_H

#include "daemon/endpoint.h"
#include "core/stamp.h"

/* How many to read at once, so that a flood leaves time for everything else. */
#define DATAGRAM_BATCH 64

struct datagram {
	struct endpoint from;
	struct in6_addr to;
	uint32_t scope_id, ifindex;
	uint64_t arrived_ns; /* the kernel's own time for it */
	uint8_t ttl;
	size_t size; /* which may be more than was kept */
	uint8_t bytes[WEFT_STAMP_MAX_SIZE];
};

uint64_t wall_clock_ns(void);

/* -1 and errno if it fails. */
int datagram_open(const struct endpoint *endpoint, uint8_t dscp);
/* False if none is waiting. */
bool datagram_receive(int fd, struct datagram *datagram);
/* Sends it back, from the address that it came to. That fails for a broadcast or multicast one. */
bool datagram_return(int fd, struct datagram *datagram);

#endif
