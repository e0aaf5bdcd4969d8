// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "asic-shim/backend/backend.h"
#include "asic-shim/channel/adverts.h"
#include "asic-shim/channel/channel.h"
#include "asic-shim/channel/heard.h"
#include "asic-shim/channel/peers.h"
#include "asic-shim/fib/carrier.h"
#include "asic-shim/fib/sets.h"
#include "asic-shim/fib/withdrawals.h"
#include "asic-shim/linux/links.h"
#include "asic-shim/place/redirects.h"
#include "asic-shim/sense/sensing.h"
#include "daemon/message.h"
#include "daemon/system.h"
#include "daemon/timer.h"

#define HEARTBEATS_PER_S 10
/* An advert lasts this long, and a few times what it takes to repeat them all. */
#define LIFETIME_S 3
#define LIFETIME_ROUNDS 3

/* From each neighbour: 1,000 datagrams a second, after a burst. */
#define PACE_INTERVAL_MS 1
#define PACE_BURST 500
#define READS_PER_TURN 64

/* An idle link skips one more beat for each so many ports, so that idling costs a switch little. */
#define PORTS_PER_SKIPPED_BEAT 16
#define MAX_SKIPPED_BEATS 4

enum fate {
	SENT,
	UNSENT,
	ACCEPTED,
	NO_SESSION,
	NOT_FROM_THE_LINK,
	MALFORMED,
	OVER_THE_RATE,
	STALE,
	FATE_COUNT,
};

static void beat(void);
static void send_tests(void);

static const Weft__Channel off = WEFT__CHANNEL__INIT;
static const Weft__Channel *wanted = &off;
static struct timer heartbeat = { .run = beat }, testing = { .run = send_tests };
static struct event_base *loop;
static struct event *strays;
static uint64_t fates[FATE_COUNT];
static bool stale;

static unsigned int idle_period_beats(void)
{
	return 1 + MIN(peers.count / PORTS_PER_SKIPPED_BEAT, MAX_SKIPPED_BEATS);
}

/* The adverts are in the datagram already. */
static void send_datagram(struct peer *peer, uint8_t *datagram, size_t count, uint8_t flags,
			  bool with_counts)
{
	size_t round_beats = adverts_round(peer->port) * idle_period_beats();
	size_t lifetime_s = LIFETIME_S + LIFETIME_ROUNDS * round_beats / HEARTBEATS_PER_S;
	struct weft_channel_header header = {
		.flags = flags,
		.lifetime_s = MIN(lifetime_s, WEFT_CHANNEL_MAX_LIFETIME_S),
		.router_id = peer->port->router_id,
		.stamp = { .sequence = ++peer->sequence, .clock_ms = monotonic_ms() },
	};
	bool sent;

	weft_health_write(&peer->health, &header, with_counts);
	weft_channel_write(datagram, &header);
	sent = udp_send(event_get_fd(peer->readable), peer->ifindex, &peer->address, datagram,
			WEFT_CHANNEL_HEADER_SIZE + count * WEFT_ADVERT_SIZE);
	fates[sent ? SENT : UNSENT]++;
}

static bool can_be_told(const struct peer *peer)
{
	return peer->readable && links_is_up(peer->ifindex);
}

static void send_news(bool is_heartbeat)
{
	uint8_t datagram[WEFT_CHANNEL_MAX_SIZE], *adverts = datagram + WEFT_CHANNEL_HEADER_SIZE;
	struct peer *peer;

	if (!adverts_review(monotonic_ms(), is_heartbeat))
		return;
	index_each (&peers, peer) {
		size_t next = 0, count;

		while (can_be_told(peer) &&
		       (count = adverts_write_news(peer->port, &next, adverts)))
			send_datagram(peer, datagram, count, WEFT_CHANNEL_URGENT, false);
	}
	adverts_forget_news();
}

void channel_tell_news(void)
{
	send_news(false);
}

/* The news is passed on before our own buckets are written, which takes longer. */
static void follow_withdrawals(uint32_t ifindex)
{
	channel_tell_news();
	sets_follow_withdrawals(ifindex);
	redirects_review();
	backend->commit();
}

static void take_adverts(const struct peer *peer, const struct weft_channel_header *header,
			 const uint8_t *adverts, size_t count, uint64_t now_ms)
{
	bool changed = false;

	for (size_t i = 0; i < count; i++) {
		struct weft_advert advert = weft_advert_read(adverts + i * WEFT_ADVERT_SIZE);

		changed |= withdrawals_take(peer->ifindex, &advert,
					    now_ms + header->lifetime_s * 1000ULL);
	}
	if (changed)
		follow_withdrawals(peer->ifindex);
	heard_pass_on(peer->ifindex, header, adverts, count);
}

static enum fate take(struct peer *peer, const struct udp_arrival *arrival)
{
	uint64_t now_ms = monotonic_ms();
	struct weft_channel_header header;
	struct weft_frames frames;
	size_t count;
	bool counted;

	if (!arrival->is_from_the_link)
		return NOT_FROM_THE_LINK;
	if (!weft_channel_read(&header, &count, arrival->datagram, arrival->size))
		return MALFORMED;
	if (header.router_id != peer->port->neighbor_id)
		return NO_SESSION;
	if (!weft_pace_take(&peer->pace, now_ms, PACE_INTERVAL_MS, PACE_BURST))
		return OVER_THE_RATE;
	if (weft_sender_admit(&peer->sender, &header.stamp, now_ms) != WEFT_FRESH)
		return STALE;

	peer->address = arrival->source;
	counted = (header.flags & WEFT_CHANNEL_COUNTS) && peer_is_other_end(peer) &&
		  peer_read_frames(peer, &frames);
	weft_health_take(&peer->health, &header, counted ? &frames : NULL, now_ms);
	take_adverts(peer, &header, arrival->datagram + WEFT_CHANNEL_HEADER_SIZE, count, now_ms);
	return ACCEPTED;
}

static void on_readable(evutil_socket_t fd, short what, void *peer)
{
	struct udp_arrival arrival;

	for (int i = 0; i < READS_PER_TURN && udp_receive(fd, &arrival); i++)
		fates[take(peer, &arrival)]++;
}

/* A multicast on a peer's port comes here as well. */
static void on_stray(evutil_socket_t fd, short what, void *context)
{
	struct udp_arrival arrival;

	for (int i = 0; i < READS_PER_TURN && udp_receive(fd, &arrival); i++) {
		const struct peer *peer = index_find(&peers, &arrival.ifindex);

		fates[NO_SESSION] += !peer || !peer->readable;
	}
}

static void open_sockets(void)
{
	int fd = wanted->n_ports && !strays ? udp_open(0) : -1;

	if (fd >= 0) {
		strays = must_have(event_new(loop, fd, EV_READ | EV_PERSIST, on_stray, NULL));
		event_add(strays, NULL);
	} else if (!wanted->n_ports && strays) {
		fd = event_get_fd(strays);
		event_free(strays);
		close(fd);
		strays = NULL;
	}
	peers_open_sockets(loop, on_readable);
	timer_repeat(&heartbeat, peers.count ? NS_PER_S / HEARTBEATS_PER_S : 0);
}

/* The counters are read last, as each packet that leaves before the datagram blurs them. */
static void beat_for(struct peer *peer, uint64_t now_ms)
{
	uint8_t datagram[WEFT_CHANNEL_MAX_SIZE], *adverts = datagram + WEFT_CHANNEL_HEADER_SIZE;
	size_t count =
		can_be_told(peer) ? adverts_write_next(peer->port, &peer->cursor, adverts) : 0;
	struct weft_frames frames;
	bool counted = peer_read_frames(peer, &frames);

	weft_health_tick(&peer->health, counted ? &frames : NULL, now_ms);
	if (!can_be_told(peer))
		return;
	if (!weft_health_is_heard(&peer->health, now_ms)) {
		peer->address = in6addr_any;
		if (peer->port->address.len)
			memcpy(&peer->address, peer->port->address.data, sizeof(peer->address));
	}
	send_datagram(peer, datagram, count, 0, counted && peer_is_other_end(peer));
	peer->tests = weft_health_test_packets(&peer->health, now_ms);
	if (peer->tests)
		timer_once(&testing, NS_PER_S / HEARTBEATS_PER_S / 2);
}

static void send_tests(void)
{
	struct peer *peer;

	index_each (&peers, peer) {
		if (peer->tests)
			udp_send_tests(peer->ifindex, peer->tests);
		peer->tests = 0;
	}
}

static void beat(void)
{
	static unsigned int beats;
	uint64_t now_ms = monotonic_ms();
	bool all_idle = true;
	struct peer *peer;

	send_news(true);
	index_each (&peers, peer) {
		if (!weft_health_is_idle(&peer->health, now_ms) ||
		    (beats + peer->ifindex) % idle_period_beats() == 0)
			beat_for(peer, now_ms);
		all_idle &= weft_health_is_idle(&peer->health, now_ms);
		if ((beats + peer->ifindex) % HEARTBEATS_PER_S == 0)
			peer_read_fec(peer, now_ms);
	}
	carrier_rest(all_idle ? idle_period_beats() : 0);
	sensing_rest(all_idle ? (idle_period_beats() - 1) * 1000ULL / HEARTBEATS_PER_S : 0);
	peers_report_loss(now_ms);
	if (++beats % HEARTBEATS_PER_S)
		return;

	if (withdrawals_expire(now_ms))
		follow_withdrawals(0);
	peers_find_other_stations();
	open_sockets();
}

static void configure(const Weft__Channel *message)
{
	const Weft__Channel *old = wanted;

	wanted = message == &off ? &off : message_copy(&message->base);
	adverts_configure(wanted);
	peers_configure(wanted);
	open_sockets();
	/* The kernel tells of a lost carrier only after it has removed the port's routes. */
	if (wanted->n_adverts && !old->n_adverts)
		carrier_hold();
	else if (old->n_adverts && !wanted->n_adverts)
		carrier_release();
	if (old != &off)
		weft__channel__free_unpacked((Weft__Channel *)old, NULL);
}

const char *channel_apply(const Weft__Channel *message, bool remove)
{
	const char *reason = remove ? NULL : peers_check(message) ?: adverts_check(message);

	stale = false;
	if (!reason)
		configure(remove ? &off : message);
	/* With no heartbeat, nothing else would end them. */
	if (!peers.count && withdrawals_expire(UINT64_MAX))
		follow_withdrawals(0);
	return reason;
}

void channel_mark_stale(void)
{
	stale = true;
}

void channel_sweep(void)
{
	if (stale)
		channel_apply(&off, true);
}

void channel_follow_link(uint32_t ifindex)
{
	struct peer *peer = index_find(&peers, &ifindex);

	channel_tell_news();
	if (peer)
		weft_health_restart(&peer->health);
}

void channel_report(struct report *report)
{
	static const char *const names[FATE_COUNT] = {
		[SENT] = "sent",
		[UNSENT] = "unsent",
		[ACCEPTED] = "accepted",
		[NO_SESSION] = "no_session",
		[NOT_FROM_THE_LINK] = "not_from_the_link",
		[MALFORMED] = "malformed",
		[OVER_THE_RATE] = "over_the_rate",
		[STALE] = "stale",
	};
	Weft__ShimStatus *status = &report->status;
	const struct peer *peer;

	status->n_datagrams = FATE_COUNT;
	status->datagrams = report_alloc(report, FATE_COUNT, sizeof(*status->datagrams));
	for (size_t i = 0; i < FATE_COUNT; i++) {
		status->datagrams[i] = report_new(report, Weft__Counter, WEFT__COUNTER__INIT);
		status->datagrams[i]->name = (char *)names[i];
		status->datagrams[i]->packets = fates[i];
	}
	for (size_t i = 0; i < status->n_ports; i++)
		status->ports[i]->health = peers_describe(status->ports[i]->ifindex, report);
	index_each (&peers, peer)
		if (peer->error && links_find(peer->ifindex))
			report_finding(report, WEFT_NO_CHANNEL, links_find(peer->ifindex)->name,
				       "port %s has no channel: %s",
				       links_find(peer->ifindex)->name, strerror(peer->error));
	if (peers.count && !backend->port_frames)
		report_finding(
			report, WEFT_BACKEND_ADVICE, NULL, "the %s back end %s", backend->name,
			backend->port_uncorrected_blocks ? "finds lossy links only by FEC's counter"
							 : "cannot find lossy links");
}

void channel_open(struct event_base *base)
{
	loop = base;
}

void channel_close(void)
{
	configure(&off);
}
