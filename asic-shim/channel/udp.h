// SPDX-License-Identifier: GPL-2.0-or-later
/* The channel's sockets. None of these calls blocks, and a datagram that cannot go is dropped. */
#ifndef WEFT_SHIM_CHANNEL_UDP_H
#define WEFT_SHIM_CHANNEL_UDP_H

#include <netinet/in.h>

#include "core/channel.h"

/*
 * Each port has a socket, so that it works in any VRF and a flood on one delays no other. The
 * socket of ifindex 0 gets what comes on the rest. Returns -1, with errno set, if it fails.
 */
int udp_open(uint32_t ifindex);

/* With no address, it goes to every node on the link. */
bool udp_send(int fd, uint32_t ifindex, const struct in6_addr *address, const void *datagram,
	      size_t size);

struct udp_arrival {
	struct in6_addr source;
	uint32_t ifindex;
	bool is_from_the_link;
	size_t size;
	uint8_t datagram[WEFT_CHANNEL_MAX_SIZE + 1];
};

/* False if nothing is waiting. */
bool udp_receive(int fd, struct udp_arrival *arrival);

/* Packets of both families and of mixed sizes, which the far end counts and discards. */
void udp_send_tests(uint32_t ifindex, unsigned int count);

#endif
