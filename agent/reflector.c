// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <string.h>

#include "agent/datagram.h"
#include "agent/options.h"
#include "agent/paths.h"
#include "agent/reflector.h"
#include "agent/shim.h"
#include "daemon/system.h"

/* Enough for 1,024 leaves that each probe four colours ten times a second. */
#define MAX_ANSWERS_PER_S 50000
#define MAX_BURST 5000

struct reflector_counters reflector_counters;

/* A token bucket, kept as the time at which it will be full again. */
static bool within_rate(void)
{
	static uint64_t full_at_ns;
	uint64_t cost_ns = NS_PER_S / MAX_ANSWERS_PER_S, now_ns = monotonic_ns();

	if (full_at_ns > now_ns + MAX_BURST * cost_ns)
		return false;
	full_at_ns = (full_at_ns > now_ns ? full_at_ns : now_ns) + cost_ns;
	return true;
}

/* NULL unless we must steer the answer ourselves, and know a way back in the request's colour. */
static const struct hop *hop_back(const struct datagram *request)
{
	const struct leaf *leaf = leaf_of_reflector(&request->from.address);
	const Weft__Snapshot *snapshot = shim_snapshot();

	if (!leaf || !snapshot || snapshot->n_probe_ports)
		return NULL;
	for (size_t i = 0; i < snapshot->n_links; i++) {
		const Weft__LinkState *link = snapshot->links[i];
		const struct path *path = link->ifindex == request->ifindex && link->neighbor
						  ? leaf_path(leaf, link->neighbor->color)
						  : NULL;

		if (path && path->hop.ifindex)
			return &path->hop;
	}
	return NULL;
}

static bool send_answer(int fd, struct datagram *datagram)
{
	const struct hop *hop = hop_back(datagram);

	return (hop &&
		hop_send(hop, &options.stamp, &datagram->from, datagram->bytes, datagram->size)) ||
	       datagram_return(fd, datagram);
}

static void answer(int fd, struct datagram *datagram)
{
	struct weft_stamp_arrival arrival = { datagram->arrived_ns, wall_clock_ns(),
					      datagram->from.port, options.stamp.port,
					      datagram->ttl };
	enum weft_stamp_flaw flaw = weft_stamp_reflect(datagram->bytes, datagram->size, &arrival);

	if (flaw)
		reflector_counters.flawed[flaw]++;
	else if (!within_rate())
		reflector_counters.over_rate++;
	else if (send_answer(fd, datagram))
		reflector_counters.answered++;
	else
		reflector_counters.unsent++;
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
	struct datagram datagram;

	for (int i = 0; i < DATAGRAM_BATCH && datagram_receive(fd, &datagram); i++)
		answer(fd, &datagram);
}

bool reflector_open(struct event_base *base)
{
	int fd = datagram_open(&options.stamp, options.probe_dscp);

	if (fd < 0) {
		log_line("cannot answer probes on %s: %s", endpoint_format(&options.stamp).text,
			 strerror(errno));
		return false;
	}
	event_add(must_have(event_new(base, fd, EV_READ | EV_PERSIST, on_readable, NULL)), NULL);
	return true;
}
