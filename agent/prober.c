// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/socket.h>
#include <unistd.h>

#include "agent/datagram.h"
#include "agent/options.h"
#include "agent/prober.h"
#include "agent/shim.h"
#include "daemon/system.h"
#include "daemon/timer.h"
#include "core/flow.h"
#include "core/ranking.h"

/* The leaves are spread over this many moments of each interval. */
#define PHASES 5
/* An idle leaf is probed once in this many intervals. */
#define IDLE_INTERVALS 10
#define MAX_SENDERS (MAX_COLORS + 1)

struct sender {
	Weft__ProbePort port;
	struct event *readable; /* NULL if it is not in use */
	bool steered;		/* the shim has confirmed that it knows the port */
};

static void send_probes(void);

struct prober_counters prober_counters;

static struct timer timer = { .run = send_probes };
static struct sender senders[MAX_SENDERS];
static struct event_base *loop;

static bool is_on(void)
{
	return !address_is_loopback(&options.stamp.address);
}

static struct sender *sender_of(uint32_t color)
{
	for (struct sender *sender = senders; sender < senders + MAX_SENDERS; sender++)
		if (sender->readable && sender->port.color == color)
			return sender;
	return NULL;
}

static enum weft_stamp_flaw take_answer(const struct datagram *datagram, uint32_t color)
{
	struct path *path = leaf_path(leaf_of_reflector(&datagram->from.address), color);
	struct weft_stamp_answer answer;
	enum weft_stamp_flaw flaw =
		weft_stamp_read_answer(&answer, datagram->bytes, datagram->size);

	if (flaw)
		return flaw;
	if (!path || datagram->from.port != options.stamp.port)
		return WEFT_STAMP_UNSOLICITED;
	return weft_probes_take_answer(&path->probes, &answer, datagram->arrived_ns);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
	const struct sender *sender = context;
	struct datagram datagram;

	for (int i = 0; i < DATAGRAM_BATCH && datagram_receive(fd, &datagram); i++)
		prober_counters.flawed[take_answer(&datagram, sender->port.color)]++;
}

static bool send_request(const struct sender *sender, const struct leaf *leaf,
			 const struct hop *hop, const uint8_t packet[WEFT_STAMP_SIZE])
{
	const struct endpoint from = { .address = options.stamp.address,
				       .port = sender->port.udp_port },
			      to = { .address = leaf->reflector, .port = options.stamp.port };
	struct sockaddr_in6 address = endpoint_to_socket(&to);

	if (hop->ifindex)
		return hop_send(hop, &from, &to, packet, WEFT_STAMP_SIZE);
	return sendto(event_get_fd(sender->readable), packet, WEFT_STAMP_SIZE, 0,
		      (struct sockaddr *)&address, sizeof(address)) >= 0;
}

static void send_probe(const struct leaf *leaf, struct path *path)
{
	const struct sender *sender = sender_of(path->color);
	uint8_t packet[WEFT_STAMP_SIZE];
	uint64_t now_ns;

	if (!sender || !(sender->steered || path->hop.ifindex))
		return;
	now_ns = wall_clock_ns();
	weft_stamp_write_request(packet, weft_probes_next_sequence(&path->probes), now_ns);
	if (send_request(sender, leaf, &path->hop, packet))
		weft_probes_note_sent(&path->probes, now_ns);
	else
		prober_counters.unsent++;
}

/* The colours take turns to go first, as the first probe finds the caches cold. */
static void probe_leaf(const struct leaf *leaf, uint64_t round)
{
	bool due = leaf->active || round % IDLE_INTERVALS == 0;

	for (size_t i = 0; i < leaf->path_count; i++)
		due |= leaf->paths[i]->probes.sent < WEFT_ENOUGH_PROBES;
	for (size_t i = 0; due && i < leaf->path_count; i++)
		send_probe(leaf,
			   leaf->paths[(i + round + round / IDLE_INTERVALS) % leaf->path_count]);
}

static void send_probes(void)
{
	static uint64_t ticks;

	ticks++;
	for (size_t i = 0; shim_snapshot() && i < leaf_count; i++) {
		uint64_t moment = ticks + (uint32_t)weft_hash_step(0, leaves[i]->origin);

		if (moment % PHASES == 0)
			probe_leaf(leaves[i], moment / PHASES);
	}
}

static void open_sender(uint32_t color)
{
	struct sender *sender = senders;
	struct sockaddr_in6 bound = { 0 };
	socklen_t size = sizeof(bound);
	int fd;

	while (sender < senders + MAX_SENDERS && sender->readable)
		sender++;
	if (sender == senders + MAX_SENDERS || sender_of(color))
		return;
	fd = datagram_open(&(struct endpoint){ .address = options.stamp.address },
			   options.probe_dscp);
	if (fd < 0) {
		prober_counters.unsent++;
		return;
	}
	getsockname(fd, (struct sockaddr *)&bound, &size);
	*sender = (struct sender){ .port = WEFT__PROBE_PORT__INIT };
	sender->port.color = color;
	sender->port.udp_port = ntohs(bound.sin6_port);
	sender->readable =
		must_have(event_new(loop, fd, EV_READ | EV_PERSIST, on_readable, sender));
	event_add(sender->readable, NULL);
}

static void close_sender(struct sender *sender)
{
	int fd = event_get_fd(sender->readable);

	event_free(sender->readable);
	sender->readable = NULL;
	close(fd);
}

static void review_sender(struct sender *sender, const Weft__Snapshot *snapshot)
{
	bool wanted = !sender->port.color;

	for (size_t i = 0; i < snapshot->n_colors; i++)
		wanted |= snapshot->colors[i]->number == sender->port.color;
	sender->steered = false;
	for (size_t i = 0; i < snapshot->n_probe_ports; i++)
		sender->steered |= snapshot->probe_ports[i]->udp_port == sender->port.udp_port &&
				   snapshot->probe_ports[i]->color == sender->port.color;
	if (!wanted)
		close_sender(sender);
}

void prober_follow(const Weft__Snapshot *snapshot)
{
	if (!is_on())
		return;
	/* This back end steers them, so we need not keep the means to forge packets. */
	if (snapshot->n_probe_ports)
		hop_close();
	for (struct sender *sender = senders; sender < senders + MAX_SENDERS; sender++)
		if (sender->readable)
			review_sender(sender, snapshot);
	open_sender(0);
	for (size_t i = 0; i < snapshot->n_colors; i++)
		open_sender(snapshot->colors[i]->number);
}

Weft__Probing *prober_describe(void)
{
	static ProtobufCBinaryData reflectors[MAX_REFLECTORS];
	static Weft__ProbePort *ports[MAX_SENDERS];
	static Weft__Probing probing;
	const struct weft_address *address = &options.stamp.address;

	if (!is_on())
		return NULL;
	weft__probing__init(&probing);
	probing.reflector_port = options.stamp.port;
	probing.family =
		address->family == WEFT_IPV6 && address_is_wildcard(address) ? 0 : address->family;
	probing.ports = ports;
	for (struct sender *sender = senders; sender < senders + MAX_SENDERS; sender++)
		if (sender->readable)
			ports[probing.n_ports++] = &sender->port;
	probing.reflectors = reflectors;
	for (size_t i = 0; i < options.reflector_count; i++)
		reflectors[probing.n_reflectors++] = weft_address_message(&options.reflectors[i]);
	return &probing;
}

void prober_open(struct event_base *base)
{
	loop = base;
	if (is_on())
		timer_repeat(&timer, options.probe_interval_ms * NS_PER_MS / PHASES);
}
