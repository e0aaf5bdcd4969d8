// SPDX-License-Identifier: GPL-2.0-or-later
#include <netinet/ip.h>
#include <string.h>
#include <unistd.h>
#include <linux/pkt_sched.h>

#include "asic-shim/channel/udp.h"

#define DISCARD_PORT 9
/* A damaged bit is likelier in a large packet. An odd number gives those to both families. */
#define LARGE_TEST_EVERY 9
#define SMALL_TEST_SIZE 18

static const struct in6_addr all_nodes = { .s6_addr = { 0xff, 0x02, [15] = 1 } };

static bool set_option(int fd, int level, int name, int value)
{
	return !setsockopt(fd, level, name, &value, sizeof(value));
}

int udp_open(uint32_t ifindex)
{
	struct sockaddr_in6 any = { .sin6_family = AF_INET6,
				    .sin6_port = htons(WEFT_CHANNEL_PORT) };
	int fd = socket(AF_INET6, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || (set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) &&
		       set_option(fd, SOL_SOCKET, SO_BINDTOIFINDEX, (int)ifindex) &&
		       set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1) &&
		       set_option(fd, IPPROTO_IPV6, IPV6_UNICAST_HOPS, WEFT_CHANNEL_HOP_LIMIT) &&
		       set_option(fd, IPPROTO_IPV6, IPV6_MULTICAST_HOPS, WEFT_CHANNEL_HOP_LIMIT) &&
		       set_option(fd, IPPROTO_IPV6, IPV6_MULTICAST_LOOP, 0) &&
		       set_option(fd, IPPROTO_IPV6, IPV6_TCLASS, IPTOS_CLASS_CS6) &&
		       set_option(fd, SOL_SOCKET, SO_PRIORITY, TC_PRIO_INTERACTIVE) &&
		       set_option(fd, IPPROTO_IPV6, IPV6_RECVHOPLIMIT, 1) &&
		       set_option(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1) &&
		       !bind(fd, (struct sockaddr *)&any, sizeof(any))))
		return fd;
	close(fd);
	return -1;
}

static bool send_ipv6(int fd, uint32_t ifindex, const struct in6_addr *address, uint16_t port,
		      const void *datagram, size_t size)
{
	struct sockaddr_in6 to = { .sin6_family = AF_INET6,
				   .sin6_port = htons(port),
				   .sin6_addr = *address,
				   .sin6_scope_id = ifindex };

	return sendto(fd, datagram, size, 0, (struct sockaddr *)&to, sizeof(to)) >= 0;
}

bool udp_send(int fd, uint32_t ifindex, const struct in6_addr *address, const void *datagram,
	      size_t size)
{
	return send_ipv6(fd, ifindex, IN6_IS_ADDR_UNSPECIFIED(address) ? &all_nodes : address,
			 WEFT_CHANNEL_PORT, datagram, size);
}

bool udp_receive(int fd, struct udp_arrival *arrival)
{
	_Alignas(struct cmsghdr) char
		control[CMSG_SPACE(sizeof(int)) + CMSG_SPACE(sizeof(struct in6_pktinfo))];
	struct iovec buffer = { arrival->datagram, sizeof(arrival->datagram) };
	struct sockaddr_in6 source;
	struct msghdr message = {
		&source, sizeof(source), &buffer, 1, control, sizeof(control), 0
	};
	ssize_t size = recvmsg(fd, &message, 0);
	struct in6_pktinfo info = { 0 };
	int hop_limit = 0;

	if (size < 0)
		return false;
	for (struct cmsghdr *each = CMSG_FIRSTHDR(&message); each;
	     each = CMSG_NXTHDR(&message, each))
		if (each->cmsg_type == IPV6_HOPLIMIT)
			memcpy(&hop_limit, CMSG_DATA(each), sizeof(hop_limit));
		else if (each->cmsg_type == IPV6_PKTINFO)
			memcpy(&info, CMSG_DATA(each), sizeof(info));

	arrival->size = size;
	arrival->source = source.sin6_addr;
	arrival->ifindex = info.ipi6_ifindex;
	/* Any router on the way would have lowered the hop limit (RFC 5082). */
	arrival->is_from_the_link =
		hop_limit == WEFT_CHANNEL_HOP_LIMIT && IN6_IS_ADDR_LINKLOCAL(&source.sin6_addr);
	return true;
}

/* Multicast needs no IPv4 address on the link, and draws no ICMP error. */
void udp_send_tests(uint32_t ifindex, unsigned int count)
{
	static const uint8_t zeros[WEFT_CHANNEL_MAX_SIZE];
	struct sockaddr_in all_hosts = { .sin_family = AF_INET,
					 .sin_port = htons(DISCARD_PORT),
					 .sin_addr = { htonl(INADDR_ALLHOSTS_GROUP) } };
	int ipv4 = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int ipv6 = socket(AF_INET6, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	bool ready = set_option(ipv4, SOL_SOCKET, SO_BINDTOIFINDEX, (int)ifindex) &&
		     set_option(ipv4, IPPROTO_IP, IP_MULTICAST_LOOP, 0) &&
		     set_option(ipv6, IPPROTO_IPV6, IPV6_MULTICAST_LOOP, 0);

	for (unsigned int i = 1; ready && i <= count; i++) {
		size_t size = i % LARGE_TEST_EVERY ? SMALL_TEST_SIZE : sizeof(zeros);

		if (i % 2)
			sendto(ipv4, zeros, size, 0, (struct sockaddr *)&all_hosts,
			       sizeof(all_hosts));
		else
			send_ipv6(ipv6, ifindex, &all_nodes, DISCARD_PORT, zeros, size);
	}
	if (ipv4 >= 0)
		close(ipv4);
	if (ipv6 >= 0)
		close(ipv6);
}
