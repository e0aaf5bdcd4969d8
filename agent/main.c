// SPDX-License-Identifier: GPL-2.0-or-later
/* weft-agent: measures the fabric from one switch, and advises its shim. */
#include <signal.h>
#include <stdlib.h>

#include "agent/advisor.h"
#include "agent/controller.h"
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
	prober_open(base);
	return reflector_open(base) &&
	       http_open(base, &options.metrics, (struct http_site){ metrics_write, NULL }) &&
	       controller_read_credentials() && privileges_drop(FRR_USER) &&
	       shim_open(base, on_snapshot) && controller_open(base);
}

static void finish(void)
{
	controller_close();
	shim_close();
	http_close();
	reflector_close();
	prober_close();
	paths_close();
}

int main(int argc, char **argv)
{
	struct event_base *base;
	struct event *signals[3];
	bool served;

	log_name = "weft-agent";
	options_parse(argc, argv);
	signal(SIGPIPE, SIG_IGN);
	base = must_have(event_base_new());
	for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++) {
		signals[i] = must_have(
			evsignal_new(base, ((int[]){ SIGTERM, SIGINT, SIGHUP })[i], stop, base));
		event_add(signals[i], NULL);
	}

	timers_open(base);
	served = start(base);
	if (served) {
		log_line("%s is ready", WEFT_SOFTWARE);
		served = !event_base_dispatch(base);
	}
	finish();
	timers_close();

	for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++)
		event_free(signals[i]);
	event_base_free(base);
	return served ? EXIT_SUCCESS : EXIT_FAILURE;
}
