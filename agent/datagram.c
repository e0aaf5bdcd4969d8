// SPDX-License-Identifier: GPL-2.0-or-later
#include <netinet/ip.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

#include "agent/datagram.h"
#include "daemon/system.h"

/* So that a reflector can tell how many hops a probe took. */
#define FULL_TTL 255
#define RECEIVE_BUFFER_BYTES (1 << 20)

static uint64_t to_ns(struct timespec time)
{
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

uint64_t wall_clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return to_ns(now);
}

int datagram_open(const struct endpoint *endpoint, uint8_t dscp)
{
	/* RoCEv2 is ECN-capable. A queue that marks it would drop any probe that is not. */
	const int traffic_class = dscp << 2 | IPTOS_ECN_ECT0;
	const int options[][3] = {
		{ SOL_SOCKET, SO_TIMESTAMPNS, 1 },
		{ SOL_SOCKET, SO_RCVBUF, RECEIVE_BUFFER_BYTES },
		{ IPPROTO_IPV6, IPV6_RECVPKTINFO, 1 },
		{ IPPROTO_IPV6, IPV6_RECVHOPLIMIT, 1 },
		{ IPPROTO_IPV6, IPV6_UNICAST_HOPS, FULL_TTL },
		{ IPPROTO_IPV6, IPV6_TCLASS, traffic_class },
		{ IPPROTO_IP, IP_RECVTTL, 1 },
		{ IPPROTO_IP, IP_TTL, FULL_TTL },
		{ IPPROTO_IP, IP_TOS, traffic_class },
	};
	int fd = endpoint_bind(endpoint, SOCK_DGRAM);

	for (size_t i = 0; fd >= 0 && i < sizeof(options) / sizeof(*options); i++)
		setsockopt(fd, options[i][0], options[i][1], &options[i][2], sizeof(int));
	return fd;
}

static bool is(const struct cmsghdr *part, int level, int type)
{
	return part->cmsg_level == level && part->cmsg_type == type;
}

static void read_control(struct datagram *datagram, const struct cmsghdr *part)
{
	struct in6_pktinfo arrival;
	struct timespec time;
	int ttl;

	if (is(part, SOL_SOCKET, SCM_TIMESTAMPNS)) {
		memcpy(&time, CMSG_DATA(part), sizeof(time));
		datagram->arrived_ns = to_ns(time);
	} else if (is(part, IPPROTO_IPV6, IPV6_PKTINFO)) {
		memcpy(&arrival, CMSG_DATA(part), sizeof(arrival));
		datagram->to = arrival.ipi6_addr;
		datagram->ifindex = arrival.ipi6_ifindex;
	} else if (is(part, IPPROTO_IPV6, IPV6_HOPLIMIT) || is(part, IPPROTO_IP, IP_TTL)) {
		memcpy(&ttl, CMSG_DATA(part), sizeof(ttl));
		datagram->ttl = ttl;
	}
}

bool datagram_receive(int fd, struct datagram *datagram)
{
	_Alignas(struct cmsghdr) char control[256];
	struct iovec bytes = { datagram->bytes, sizeof(datagram->bytes) };
	struct sockaddr_in6 from;
	struct msghdr message = { .msg_name = &from,
				  .msg_namelen = sizeof(from),
				  .msg_iov = &bytes,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	ssize_t size = recvmsg(fd, &message, MSG_TRUNC);

	if (size < 0)
		return false;
	memset(datagram, 0, offsetof(struct datagram, bytes));
	datagram->size = size;
	datagram->from = endpoint_from_socket(&from);
	datagram->scope_id = from.sin6_scope_id;
	datagram->arrived_ns = wall_clock_ns();
	for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part;
	     part = CMSG_NXTHDR(&message, part))
		read_control(datagram, part);
	return true;
}

bool datagram_return(int fd, struct datagram *datagram)
{
	struct in6_pktinfo source = { .ipi6_addr = datagram->to };
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(source))] = { 0 };
	struct sockaddr_in6 to = endpoint_to_socket(&datagram->from);
	struct iovec bytes = { datagram->bytes, datagram->size };
	struct msghdr message = { .msg_name = &to,
				  .msg_namelen = sizeof(to),
				  .msg_iov = &bytes,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct cmsghdr *part = CMSG_FIRSTHDR(&message);

	if (IN6_IS_ADDR_MULTICAST(&datagram->to))
		return false;
	to.sin6_scope_id = datagram->scope_id;
	part->cmsg_level = IPPROTO_IPV6;
	part->cmsg_type = IPV6_PKTINFO;
	part->cmsg_len = CMSG_LEN(sizeof(source));
	memcpy(CMSG_DATA(part), &source, sizeof(source));
	return sendmsg(fd, &message, 0) >= 0;
}
