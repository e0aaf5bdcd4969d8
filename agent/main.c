// SPDX-License-Identifier: GPL-2.0-or-later
/* weft-agent: measures the fabric from one switch, and advises its shim. */
#include <signal.h>
#include <stdlib.h>

#include "agent/advisor.h"
#include "agent/bgpd.h"
#include "agent/controller.h"
#include "agent/health.h"
#include "agent/hop.h"
#include "agent/metrics.h"
#include "agent/options.h"
#include "agent/prober.h"
#include "agent/reflector.h"
#include "agent/shim.h"
#include "daemon/http.h"
#include "daemon/privileges.h"
#include "daemon/system.h"
#include "daemon/timer.h"

static void stop(evutil_socket_t number, short what, void *base)
{
	event_base_loopbreak(base);
}

static void stop_on(struct event_base *base, int number)
{
	event_add(must_have(evsignal_new(base, number, stop, base)), NULL);
}

static void on_snapshot(const Weft__Snapshot *snapshot)
{
	controller_report(snapshot);
	paths_follow(snapshot);
	prober_follow(snapshot);
	advisor_answer(snapshot);
}

/* Ports are bound first, as STAMP's is a privileged one. Nothing is read before the drop. */
static bool start(struct event_base *base)
{
	hop_open();
	prober_open(base);
	return reflector_open(base) &&
	       http_open(base, &options.metrics, (struct http_site){ metrics_write, NULL }) &&
	       controller_read_credentials() && privileges_drop(FRR_USER) &&
	       shim_open(base, on_snapshot) && controller_open(base);
}

int main(int argc, char **argv)
{
	struct event_base *base;
	bool served;

	log_name = "weft-agent";
	options_parse(argc, argv);
	signal(SIGPIPE, SIG_IGN);
	base = must_have(event_base_new());
	stop_on(base, SIGTERM);
	stop_on(base, SIGINT);
	stop_on(base, SIGHUP);
	timers_open(base);
	if (!start(base))
		return EXIT_FAILURE;

	bgpd_open(base);
	health_start();
	log_line("%s is ready", WEFT_SOFTWARE);
	served = !event_base_dispatch(base);
	/* Only the bus has a thread to stop. The exit releases everything else. */
	controller_close();
	return served ? EXIT_SUCCESS : EXIT_FAILURE;
}
