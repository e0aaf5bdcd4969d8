// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "asic-shim/backend/backend.h"
#include "asic-shim/channel/peers.h"
#include "asic-shim/linux/links.h"
#include "asic-shim/linux/neighbors.h"
#include "asic-shim/sense/notify.h"
#include "asic-shim/sense/sensing.h"
#include "daemon/system.h"

#define REPEAT_LOSS_MS 1000
#define SEEK_FEC_MS 60000

struct index peers = { .compare = index_compare_u32 };

const char *peers_check(const Weft__Channel *message)
{
	if (message->n_ports > WEFT_CHANNEL_MAX_PORTS)
		return "the channel has over 512 ports";
	for (size_t i = 0; i < message->n_ports; i++) {
		const Weft__ChannelPort *port = message->ports[i];

		if (!port->ifindex ||
		    (port->address.len && port->address.len != sizeof(struct in6_addr)))
			return "a port of the channel is malformed";
	}
	return NULL;
}

static uint64_t first_epoch(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

void peers_configure(const Weft__Channel *message)
{
	struct peer *peer;

	index_each (&peers, peer)
		peer->port = NULL;
	for (size_t i = 0; i < message->n_ports; i++) {
		peer = index_find_or_add(&peers, &message->ports[i]->ifindex, struct peer);
		peer->port = message->ports[i];
		peer->health.epoch = peer->health.epoch ?: first_epoch();
	}
}

static void close_socket(struct peer *peer)
{
	int fd = event_get_fd(peer->readable);

	event_free(peer->readable);
	close(fd);
	peer->readable = NULL;
}

void peers_open_sockets(struct event_base *base, event_callback_fn on_readable)
{
	struct peer *peer;

	index_each (&peers, peer) {
		bool wanted = peer->port && peer->port->speaks_weft && links_find(peer->ifindex);
		int fd = wanted && !peer->readable ? udp_open(peer->ifindex) : -1;

		peer->error = wanted && !peer->readable && fd < 0 ? errno : 0;
		if (fd >= 0) {
			peer->readable = must_have(
				event_new(base, fd, EV_READ | EV_PERSIST, on_readable, peer));
			event_add(peer->readable, NULL);
		}
		if (!wanted && peer->readable)
			close_socket(peer);
		if (!peer->port && !peer->reported.sent_ppm && !peer->reported.received_ppm)
			index_delete(&peers, peer);
	}
}

bool peer_read_frames(const struct peer *peer, struct weft_frames *frames)
{
	struct backend_port_frames read;

	if (!backend->port_frames || backend->port_frames(peer->ifindex, &read))
		return false;
	*frames = (struct weft_frames){ read.sent, read.received, read.damaged, read.doubtful };
	return true;
}

void peer_read_fec(struct peer *peer, uint64_t now_ms)
{
	uint64_t speed_bytes_per_s = sensing_read(peer->ifindex).speed_bytes_per_s, blocks;

	if (!backend->port_uncorrected_blocks || !speed_bytes_per_s ||
	    !links_is_up(peer->ifindex) || now_ms < peer->lacks_fec_until_ms)
		return;
	if (backend->port_uncorrected_blocks(peer->ifindex, &blocks))
		weft_health_take_fec(&peer->health, blocks, speed_bytes_per_s, now_ms);
	else
		peer->lacks_fec_until_ms = now_ms + SEEK_FEC_MS;
}

bool peer_is_other_end(const struct peer *peer)
{
	const struct link *link = links_find(peer->ifindex);

	return link && !link->stacked && !peer->has_other_stations;
}

/* A bridge on the way may have a link-local address of its own, but is sent nothing. */
static void note_station(const struct weft_nexthop *station, uint16_t state, bool resolved)
{
	struct peer *peer = resolved ? index_find(&peers, &station->ifindex) : NULL;
	struct weft_nexthop far_end = { .ifindex = station->ifindex };
	const uint8_t *mac;

	if (!peer ||
	    (station->gateway.family == WEFT_IPV6 && IN6_IS_ADDR_LINKLOCAL(station->gateway.words)))
		return;
	weft_address_from_bytes(&far_end.gateway, &peer->address, sizeof(peer->address));
	mac = neighbors_mac(&far_end);
	peer->has_other_stations |= mac && memcmp(mac, neighbors_mac(station), ETH_ALEN) != 0;
}

void peers_find_other_stations(void)
{
	struct peer *peer;

	index_each (&peers, peer)
		peer->has_other_stations = false;
	neighbors_each(note_station);
}

static Weft__LinkLoss loss_of(const struct peer *peer, uint64_t now_ms)
{
	Weft__LinkLoss loss = WEFT__LINK_LOSS__INIT;

	loss.ifindex = peer->ifindex;
	loss.sent_ppm = weft_health_sent_ppm(&peer->health, now_ms);
	loss.received_ppm = weft_health_received_ppm(&peer->health);
	return loss;
}

void peers_report_loss(uint64_t now_ms)
{
	static uint64_t reported_ms;
	Weft__LossReport lossy = WEFT__LOSS_REPORT__INIT;
	Weft__Report message = WEFT__REPORT__INIT;
	Weft__LinkLoss *list[WEFT_CHANNEL_MAX_PORTS];
	bool changed = false;
	struct peer *peer;

	index_each (&peers, peer) {
		Weft__LinkLoss loss = loss_of(peer, now_ms);

		changed |= !loss.sent_ppm != !peer->reported.sent_ppm ||
			   !loss.received_ppm != !peer->reported.received_ppm;
		peer->reported = loss;
		if ((loss.sent_ppm || loss.received_ppm) && lossy.n_links < WEFT_CHANNEL_MAX_PORTS)
			list[lossy.n_links++] = &peer->reported;
	}
	if (!changed && (!lossy.n_links || now_ms - reported_ms < REPEAT_LOSS_MS))
		return;
	lossy.links = list;
	message.loss = &lossy;
	notify_zebra(&message);
	reported_ms = now_ms;
}

Weft__PortHealth *peers_describe(uint32_t ifindex, struct report *report)
{
	const struct peer *peer = index_find(&peers, &ifindex);
	uint64_t now_ms = monotonic_ms();
	Weft__PortHealth *health;

	if (!peer)
		return NULL;
	health = report_new(report, Weft__PortHealth, WEFT__PORT_HEALTH__INIT);
	health->heard = weft_health_is_heard(&peer->health, now_ms);
	health->compared = weft_health_is_compared(&peer->health, now_ms);
	health->loss = report_alloc(report, 1, sizeof(*health->loss));
	*health->loss = loss_of(peer, now_ms);
	health->damaged_packets = peer->health.frames.damaged;
	return health;
}
