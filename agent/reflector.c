// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <string.h>

#include "agent/datagram.h"
#include "agent/options.h"
#include "agent/reflector.h"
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
	else if (datagram_return(fd, datagram))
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
