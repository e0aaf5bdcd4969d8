// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * High-delay capture. A packet socket sees a packet as it arrives, and again as it leaves the
 * qdisc, and the two are paired by their contents. On a busy switch a filter passes only a share of
 * the packets. It chooses by their contents too, so that it passes both sightings or neither.
 */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <linux/filter.h>
#include <netinet/in.h>
#include <netpacket/packet.h>

#include "asic-shim/backend/kernel/kernel.h"
#include "daemon/system.h"

#define MAX_SIGHTINGS_PER_S 20000
#define MAX_READS 2048
#define BUFFER_BYTES (1 << 20)
#define MAX_SHIFT 20
#define SHORTEST_SPAN_NS (20 * NS_PER_MS)
#define ARRIVALS 32768
#define DEPARTURES 4096
#define LOOPBACK_IFINDEX 1

/* Of a TCP header, what the first segment of an offloaded packet keeps: ports and two numbers. */
#define TCP_KEPT_BYTES 12
/* Of a UDP header, the checksum may be filled in on the way. */
#define UDP_CHECKSUM_AT 6

struct sighting {
	uint64_t time_ns; /* by the wall clock; 0 if the slot is free */
	uint64_t identity;
	uint32_t ifindex;
	uint32_t bytes; /* that it stands for */
};

static int fd = -EBADF;
static uint64_t threshold_ns, read_ns;
/* One packet in two to this power is seen. */
static uint32_t shift;
static struct sighting *arrivals, *departures;
static size_t departure_count;
static struct problem refused;

/* The socket takes a privilege that the shim then gives up. Until it is bound it sees nothing. */
void kernel_tap_open(void)
{
	int size = BUFFER_BYTES;

	fd = socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0)
		fd = -errno;
	else if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)))
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
}

void kernel_tap_close(void)
{
	kernel_set_timing(false, 0);
	if (fd >= 0)
		close(fd);
}

/* It hashes TCP's sequence number, or else UDP's checksum and the place of RoCE's. */
static void attach_filter(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_H | BPF_ABS, 12),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ETH_P_IP, 0, 3),
		BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, ETH_HLEN),
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, ETH_HLEN + 9),
		BPF_STMT(BPF_JMP | BPF_JA, 3),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ETH_P_IPV6, 0, 14),
		BPF_STMT(BPF_LDX | BPF_IMM, 40),
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, ETH_HLEN + 6),

		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IPPROTO_TCP, 0, 2),
		BPF_STMT(BPF_LD | BPF_W | BPF_IND, ETH_HLEN + 4),
		BPF_STMT(BPF_JMP | BPF_JA, 5),
		BPF_STMT(BPF_LD | BPF_W | BPF_IND, ETH_HLEN + 4),
		BPF_STMT(BPF_ST, 0),
		BPF_STMT(BPF_LD | BPF_W | BPF_IND, ETH_HLEN + 16),
		BPF_STMT(BPF_LDX | BPF_MEM, 0),
		BPF_STMT(BPF_ALU | BPF_ADD | BPF_X, 0),

		BPF_STMT(BPF_ALU | BPF_ADD | BPF_K, 1),
		BPF_STMT(BPF_ALU | BPF_MUL | BPF_K, 0x9e3779b1),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, UINT32_MAX >> shift, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog filter = { sizeof(code) / sizeof(*code), code };

	setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter));
}

/* A socket cannot be unbound, so it is parked on a protocol that never comes. */
static int listen_to_ports(int on)
{
	struct sockaddr_ll address = { .sll_family = AF_PACKET,
				       .sll_protocol = htons(on ? ETH_P_ALL : ETH_P_LOOP),
				       .sll_ifindex = on ? 0 : LOOPBACK_IFINDEX };

	if (fd < 0)
		return fd;
	shift = 0;
	attach_filter();
	setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof(on));
	return bind(fd, (struct sockaddr *)&address, sizeof(address)) ? -errno : 0;
}

/* Latency is sensed without this, so only capturing turns anything on. */
int kernel_set_timing(bool enabled, uint64_t capture_ns)
{
	int error;

	threshold_ns = enabled ? capture_ns : 0;
	problem_clear(&refused);
	if (!threshold_ns && arrivals) {
		listen_to_ports(false);
		free(arrivals);
		free(departures);
		arrivals = departures = NULL;
	}
	if (!threshold_ns || arrivals)
		return 0;
	error = listen_to_ports(true);
	if (error) {
		problem_raise(&refused,
			      "delayed packets are not captured: that takes a packet socket, "
			      "and CAP_NET_RAW when the shim starts: %s",
			      strerror(-error));
		return 0;
	}
	arrivals = must_calloc(ARRIVALS, sizeof(*arrivals));
	departures = must_calloc(DEPARTURES, sizeof(*departures));
	read_ns = monotonic_ns();
	return 0;
}

static uint64_t hash_bytes(uint64_t hash, const uint8_t *bytes, size_t from, size_t to)
{
	return weft_hash_bytes(hash, bytes + from, to > from ? to - from : 0);
}

/* A hash of what forwarding leaves alone. The header's buffer is zero past the frame's end. */
static uint64_t identity_of(const struct backend_capture *capture)
{
	const uint8_t *ip = capture->header + ETH_HLEN;
	bool ipv4 = ip[0] >> 4 == WEFT_IPV4;
	size_t transport = ipv4 ? 4 * (ip[0] & 0xf) : 40;
	size_t end = ipv4 ? (size_t)(ip[2] << 8 | ip[3]) : 40U + (ip[4] << 8 | ip[5]);
	uint64_t hash =
		ipv4 ? hash_bytes(hash_bytes(0, ip, 4, 6), ip, 12, 20) : hash_bytes(0, ip, 8, 40);

	if (ip[ipv4 ? 9 : 6] == IPPROTO_TCP)
		return hash_bytes(hash, ip, transport, transport + TCP_KEPT_BYTES);
	if (end > BACKEND_CAPTURE_BYTES - ETH_HLEN)
		end = BACKEND_CAPTURE_BYTES - ETH_HLEN;
	return hash_bytes(hash_bytes(hash, ip, transport, transport + UDP_CHECKSUM_AT), ip,
			  transport + UDP_CHECKSUM_AT + 2, end);
}

/* Of a packet's two slots, the one that has it, or else the older. */
static struct sighting *slot_of(uint64_t identity)
{
	struct sighting *first = &arrivals[identity % ARRIVALS];
	struct sighting *second = &arrivals[(identity >> 32) % ARRIVALS];

	if (first->identity == identity || second->identity == identity)
		return first->identity == identity ? first : second;
	return first->time_ns <= second->time_ns ? first : second;
}

/* What was ahead of a packet is what left while it waited. */
static uint32_t bytes_sent_since(uint32_t ifindex, uint64_t time_ns)
{
	uint32_t bytes = 0;

	for (size_t age = 1; age <= DEPARTURES; age++) {
		const struct sighting *one = &departures[(departure_count - age) % DEPARTURES];

		if (one->time_ns < time_ns)
			break;
		bytes += one->ifindex == ifindex ? one->bytes : 0;
	}
	return bytes;
}

static uint64_t to_ns(struct timespec time)
{
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static void depart(const struct sighting *departure, struct backend_capture *capture,
		   void (*take)(const struct backend_capture *capture))
{
	struct sighting *arrival = slot_of(departure->identity);
	bool paired = arrival->identity == departure->identity;

	if (paired && departure->time_ns > arrival->time_ns + threshold_ns) {
		capture->time_ns = read_ns;
		capture->latency_ns = departure->time_ns - arrival->time_ns;
		capture->in_ifindex = arrival->ifindex;
		capture->out_ifindex = departure->ifindex;
		capture->queue_bytes = bytes_sent_since(departure->ifindex, arrival->time_ns);
		take(capture);
	}
	if (paired)
		*arrival = (struct sighting){ 0 };
	departures[departure_count++ % DEPARTURES] = *departure;
}

/* False if there was none to read. */
static bool read_packet(void (*take)(const struct backend_capture *capture))
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec))];
	struct backend_capture capture = { 0 };
	struct iovec header = { capture.header, sizeof(capture.header) };
	struct sockaddr_ll from;
	struct msghdr message = { .msg_name = &from,
				  .msg_namelen = sizeof(from),
				  .msg_iov = &header,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	ssize_t length = recvmsg(fd, &message, MSG_TRUNC);
	struct sighting sighting;
	struct timespec time;

	if (length < 0)
		return false;
	if (!CMSG_FIRSTHDR(&message) || !index_find(&shadow.ports, &from.sll_ifindex))
		return true;
	memcpy(&time, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(time));
	capture.length = length;
	sighting = (struct sighting){ to_ns(time), identity_of(&capture), from.sll_ifindex,
				      capture.length << shift };
	if (from.sll_pkttype == PACKET_OUTGOING)
		depart(&sighting, &capture, take);
	else
		*slot_of(sighting.identity) = sighting;
	return true;
}

static void follow_rate(uint64_t span_ns)
{
	struct {
		uint32_t packets, dropped;
	} passed = { 0 };
	socklen_t size = sizeof(passed);
	uint32_t before = shift;
	double load;

	getsockopt(fd, SOL_PACKET, PACKET_STATISTICS, &passed, &size);
	load = passed.packets * (double)NS_PER_S / (double)span_ns / MAX_SIGHTINGS_PER_S;
	if (load < 0.25 && shift)
		shift--;
	else if (load > 1)
		shift = fmin(shift + ceil(log2(load)), MAX_SHIFT);
	if (shift != before)
		attach_filter();
}

/* A packet that was not seen is not known to have been late, so none counts as lost. */
uint64_t kernel_captures_take(void (*take)(const struct backend_capture *capture))
{
	uint64_t before_ns = read_ns;

	if (!arrivals)
		return 0;
	read_ns = monotonic_ns();
	for (int reads = 0; reads < MAX_READS && read_packet(take); reads++)
		;
	follow_rate(fmax(read_ns - before_ns, SHORTEST_SPAN_NS));
	return 0;
}
