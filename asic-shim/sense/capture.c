// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <math.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#include "asic-shim/sense/capture.h"
#include "asic-shim/sense/sflow.h"
#include "core/packet.h"
#include "daemon/system.h"
#include "daemon/text.h"
#include "daemon/timer.h"

#define KEPT_CAPTURES 32
#define DRAIN_NS (20 * NS_PER_MS)
#define DEFAULT_MAX_PER_S 100
/* The rate limit lets through this much of a second's allowance at once. */
#define BURST_S 0.1

static void drain(void);

static struct timer timer = { .run = drain };
static struct backend_capture latest[KEPT_CAPTURES];
static uint64_t taken, lost, exported, dropped;

static struct {
	struct weft_address address; /* of family 0 while there is no collector */
	in_port_t port;
	const char *device; /* NULL for any */
	int fd;
	int error; /* of the last attempt */
	uint32_t agent;
	uint64_t started_ns;
} collector = { .fd = -1 };

static struct {
	double per_s, tokens;
	uint64_t filled_ns;
} limit;

static bool take_token(uint64_t now_ns)
{
	if (now_ns > limit.filled_ns) {
		limit.tokens += (double)(now_ns - limit.filled_ns) / NS_PER_S * limit.per_s;
		limit.filled_ns = now_ns;
	}
	limit.tokens = fmin(limit.tokens, fmax(limit.per_s * BURST_S, 1));
	if (limit.tokens < 1)
		return false;
	limit.tokens--;
	return true;
}

/* A back end gives the start of the frame, whose payload is not ours to show or to send. */
static size_t header_size(const struct backend_capture *capture)
{
	return weft_frame_headers_size(capture->header, backend_capture_size(capture));
}

void capture_bind_to(const char *device)
{
	collector.device = device;
}

static void close_socket(void)
{
	if (collector.fd >= 0)
		close(collector.fd);
	collector.fd = -1;
}

static bool open_socket(void)
{
	collector.fd = socket(socket_family(&collector.address),
			      SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	return collector.fd >= 0 &&
	       (!collector.device || !setsockopt(collector.fd, SOL_SOCKET, SO_BINDTODEVICE,
						 collector.device, strlen(collector.device)));
}

static ssize_t send_datagram(const uint8_t *datagram, size_t size)
{
	struct sockaddr_in ipv4 = { .sin_family = AF_INET, .sin_port = collector.port };
	struct sockaddr_in6 ipv6 = { .sin6_family = AF_INET6, .sin6_port = collector.port };

	ipv4.sin_addr.s_addr = collector.address.words[0];
	memcpy(&ipv6.sin6_addr, collector.address.words, sizeof(ipv6.sin6_addr));
	if (collector.address.family == WEFT_IPV4)
		return sendto(collector.fd, datagram, size, 0, (void *)&ipv4, sizeof(ipv4));
	return sendto(collector.fd, datagram, size, 0, (void *)&ipv6, sizeof(ipv6));
}

/* The socket is not connected and never blocks, so a dead collector costs nothing. */
static bool send_sample(const struct backend_capture *capture)
{
	struct sflow_context context = { collector.agent, exported + 1,
					 (monotonic_ns() - collector.started_ns) / NS_PER_MS,
					 taken + lost, dropped };
	uint8_t datagram[SFLOW_MAX_DATAGRAM_BYTES];
	size_t size = sflow_encode(datagram, &context, capture, header_size(capture));
	bool sent = (collector.fd >= 0 || open_socket()) && send_datagram(datagram, size) >= 0;

	collector.error = sent || errno == EAGAIN || errno == ENOBUFS ? 0 : errno;
	/* The device may come later, or come back with another ifindex. */
	if (collector.error)
		close_socket();
	return sent;
}

/* Our own samples may be delayed too, and must not cause more samples. */
static bool is_own_sample(const struct backend_capture *capture)
{
	size_t size = weft_address_size(&collector.address);
	const uint8_t *udp =
		capture->header + ETH_HLEN + (collector.address.family == WEFT_IPV4 ? 20 : 40);

	return !memcmp(udp - size, collector.address.words, size) &&
	       !memcmp(udp + sizeof(in_port_t), &collector.port, sizeof(in_port_t));
}

static void take(const struct backend_capture *capture)
{
	bool exporting = collector.address.family;

	if (exporting && is_own_sample(capture))
		return;
	latest[taken++ % KEPT_CAPTURES] = *capture;
	if (!exporting)
		return;
	if (take_token(capture->time_ns) && send_sample(capture))
		exported++;
	else
		dropped++;
}

static void drain(void)
{
	uint64_t overflow = backend->captures_take ? backend->captures_take(take) : 0;

	lost += overflow;
	dropped += overflow;
}

const char *capture_check(const Weft__Capture *message)
{
	struct weft_address address;

	if (!message->threshold_ns)
		return "capture needs a threshold";
	if (message->collector.len && !weft_address_read(&address, message->collector))
		return "the collector's address is malformed";
	return message->collector_port > UINT16_MAX ? "the collector's port is over 65535" : NULL;
}

void capture_configure(const Weft__Capture *message, uint32_t router_id)
{
	drain();
	close_socket();
	collector.error = 0;
	collector.agent = router_id;
	memset(&collector.address, 0, sizeof(collector.address));
	if (!collector.started_ns)
		collector.started_ns = monotonic_ns();

	timer_repeat(&timer, message && backend->captures_take ? DRAIN_NS : 0);
	if (!message)
		return;
	weft_address_read(&collector.address, message->collector);
	collector.port = htons(message->collector_port ? message->collector_port : SFLOW_PORT);
	limit.per_s = message->max_per_s ? message->max_per_s : DEFAULT_MAX_PER_S;
}

static Weft__CapturedPacket *describe(struct backend_capture *capture, struct report *report)
{
	Weft__CapturedPacket *packet =
		report_new(report, Weft__CapturedPacket, WEFT__CAPTURED_PACKET__INIT);

	packet->age_ms = (monotonic_ns() - capture->time_ns) / NS_PER_MS;
	packet->in_ifindex = capture->in_ifindex;
	packet->out_ifindex = capture->out_ifindex;
	packet->latency_ns = capture->latency_ns;
	packet->length = capture->length;
	packet->header = (ProtobufCBinaryData){ header_size(capture), capture->header };
	return packet;
}

void capture_report(struct report *report, const Weft__Query *query, Weft__Reply *reply)
{
	drain();
	report->status.captured_packets = taken + lost;
	report->status.exported_captures = exported;
	report->status.dropped_captures = dropped;
	if (collector.error)
		report_finding(report, WEFT_COLLECTOR_UNREACHABLE, NULL,
			       "cannot send to the sFlow collector: %s", strerror(collector.error));
	if (!query->captures)
		return;

	reply->captures = report_alloc(report, KEPT_CAPTURES, sizeof(*reply->captures));
	for (uint64_t i = taken > KEPT_CAPTURES ? taken - KEPT_CAPTURES : 0; i < taken; i++)
		reply->captures[reply->n_captures++] = describe(&latest[i % KEPT_CAPTURES], report);
}
