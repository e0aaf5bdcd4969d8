// SPDX-License-Identifier: GPL-2.0-or-later
/* The packet socket that sees packets leave their queues, and the ring of those it captures. */
#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <bpf/libbpf.h>
#include <linux/if_packet.h>

#include "asic-shim/backend/emu/emu.h"

_Static_assert(EMU_CAPTURE_BYTES == BACKEND_CAPTURE_BYTES, "headers are copied whole");

static int tap_fd = -1;
static struct ring_buffer *ring;
static void (*taker)(const struct backend_capture *capture);
static size_t budget;
static uint64_t lost_before;

/* More than the ring holds. Without a bound, a fast port could keep us reading for ever. */
#define MAX_CAPTURES_AT_ONCE 2048

static int on_capture(void *context, void *data, size_t size)
{
	const struct emu_capture *found = data;
	struct backend_capture capture = {
		.time_ns = found->time_ns,
		.latency_ns = found->latency_ns,
		.in_ifindex = found->in_ifindex,
		.out_ifindex = found->out_ifindex,
		.queue_bytes = found->queue_bytes,
		.length = found->length,
	};

	memcpy(capture.header, found->header, backend_capture_size(&capture));
	taker(&capture);
	return --budget ? 0 : -EAGAIN;
}

static void close_tap(void)
{
	if (tap_fd >= 0)
		close(tap_fd);
	tap_fd = -1;
	ring_buffer__free(ring);
	ring = NULL;
}

/* It is bound last, so that no packet is queued on it before its filter is there. */
static int open_tap(void)
{
	struct sockaddr_ll every_port = { .sll_family = AF_PACKET,
					  .sll_protocol = htons(ETH_P_ALL) };
	int error;

	ring = ring_buffer__new(emu.captures_fd, on_capture, NULL, NULL);
	if (ring)
		tap_fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
	if (tap_fd >= 0 &&
	    !setsockopt(tap_fd, SOL_SOCKET, SO_ATTACH_BPF, &emu.depart_fd, sizeof(emu.depart_fd)) &&
	    !bind(tap_fd, (struct sockaddr *)&every_port, sizeof(every_port)))
		return 0;
	error = -errno;
	close_tap();
	return error;
}

int emu_set_timing(bool enabled, uint64_t capture_ns)
{
	int error = enabled && tap_fd < 0 ? open_tap() : 0;

	EMU_SHARED(emu.state->capture_ns) = capture_ns;
	EMU_SHARED(emu.state->timing) = enabled && !error;
	if (!enabled)
		close_tap();
	return error;
}

struct backend_port_latency emu_port_latency(uint32_t ifindex)
{
	const struct emu_port_queue *queue = emu_port_queue(ifindex);

	if (!queue)
		return (struct backend_port_latency){ 0 };
	return (struct backend_port_latency){ EMU_SHARED(queue->timed_packets),
					      EMU_SHARED(queue->total_latency_ns) };
}

uint64_t emu_captures_take(void (*take)(const struct backend_capture *capture))
{
	uint64_t lost = EMU_SHARED(emu.state->lost_captures) - lost_before;

	lost_before += lost;
	taker = take;
	budget = MAX_CAPTURES_AT_ONCE;
	if (ring)
		ring_buffer__consume(ring);
	return lost;
}
