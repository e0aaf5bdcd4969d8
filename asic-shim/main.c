// SPDX-License-Identifier: GPL-2.0-or-later
/* weft-shim: programs a forwarding back end with what zebra sends, and watches links itself. */
#include <signal.h>
#include <stdlib.h>

#include "asic-shim/endpoint.h"
#include "asic-shim/netlink.h"
#include "asic-shim/options.h"
#include "asic-shim/routes.h"
#include "asic-shim/server.h"
#include "asic-shim/sets.h"
#include "asic-shim/system.h"

#define RENEWALS_PER_HOLD_TIME 4

static struct options options;

static void renew_lease(evutil_socket_t fd, short what, void *context)
{
	backend->renew_lease(monotonic_ns() + options.hold_time_ns);
}

static void keep_house(evutil_socket_t fd, short what, void *context)
{
	netlink_refresh_neighbors();
	ports_retry();
	sets_retry();
	routes_retry();
	sets_sample();
}

static void stop(evutil_socket_t number, short what, void *base)
{
	log_line("stopping; the kernel takes over");
	event_base_loopbreak(base);
}

static struct event *every(struct event_base *base, uint64_t period_ns, event_callback_fn run)
{
	struct timeval period = { period_ns / NS_PER_S, period_ns % NS_PER_S / NS_PER_US };
	struct event *timer = must_have(event_new(base, -1, EV_PERSIST, run, NULL));

	event_add(timer, &period);
	return timer;
}

static struct event *stop_on(struct event_base *base, int number)
{
	struct event *event = must_have(evsignal_new(base, number, stop, base));

	event_add(event, NULL);
	return event;
}

static bool serve(struct event_base *base, int listening_fd)
{
	bool served = netlink_open(base);

	if (served) {
		renew_lease(-1, 0, NULL);
		server_open(base, listening_fd);
		log_line("%s is ready, with the %s back end", WEFT_SOFTWARE, backend->name);
		served = !event_base_dispatch(base);
		server_close();
	}
	netlink_close();
	return served;
}

static bool run(struct event_base *base)
{
	/* The lock comes first: opening the back end clears away the last shim's program. */
	int listening_fd = endpoint_open(backend_config.instance);
	bool served = false;

	if (listening_fd >= 0 && !backend->open(&backend_config)) {
		served = serve(base, listening_fd);
		backend->close();
	}
	endpoint_close();
	return served;
}

int main(int argc, char **argv)
{
	options_parse(&options, argc, argv);
	backend = options.backend;
	backend_config = options.tables;
	ports_configure(&options.ports);
	signal(SIGPIPE, SIG_IGN);

	struct event_base *base = must_have(event_base_new());
	struct event *events[] = {
		stop_on(base, SIGTERM),
		stop_on(base, SIGINT),
		stop_on(base, SIGHUP),
		every(base, options.hold_time_ns / RENEWALS_PER_HOLD_TIME, renew_lease),
		every(base, NS_PER_S, keep_house),
	};
	bool served = run(base);

	for (size_t i = 0; i < sizeof(events) / sizeof(*events); i++)
		event_free(events[i]);
	event_base_free(base);
	free(options.ports.names);
	return served ? EXIT_SUCCESS : EXIT_FAILURE;
}
