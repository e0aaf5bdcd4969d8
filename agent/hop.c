// SPDX-License-Identifier: GPL-2.0-or-later
#include <netpacket/packet.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/hop.h"
#include "agent/options.h"
#include "core/packet.h"

static int fd = -1;

/* With protocol 0 it receives nothing. */
void hop_open(void)
{
	const struct weft_address *own = &options.stamp.address;

	if (!address_is_loopback(own) && !address_is_wildcard(own))
		fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

void hop_close(void)
{
	if (fd >= 0)
		close(fd);
	fd = -1;
}

bool hop_is_usable(void)
{
	return fd >= 0;
}

bool hop_send(const struct hop *hop, const struct endpoint *from, const struct endpoint *to,
	      const uint8_t *payload, size_t size)
{
	const struct weft_flow flow = { .source = from->address,
					.destination = to->address,
					.source_port = from->port,
					.dest_port = to->port,
					.dscp = options.probe_dscp };
	struct sockaddr_ll link = {
		.sll_family = AF_PACKET,
		.sll_protocol = htons(to->address.family == WEFT_IPV4 ? ETH_P_IP : ETH_P_IPV6),
		.sll_ifindex = (int)hop->ifindex,
		.sll_halen = ETH_ALEN,
	};
	uint8_t headers[WEFT_UDP_HEADERS_MAX_SIZE];
	struct iovec parts[] = { { headers, weft_udp_headers_write(headers, &flow, payload, size) },
				 { (uint8_t *)payload, size } };
	const struct msghdr message = {
		.msg_name = &link, .msg_namelen = sizeof(link), .msg_iov = parts, .msg_iovlen = 2
	};

	memcpy(link.sll_addr, hop->mac, ETH_ALEN);
	return from->address.family == to->address.family && sendmsg(fd, &message, 0) >= 0;
}
