// SPDX-License-Identifier: GPL-2.0-or-later
/* weft-shim: programs a forwarding back end with what zebra sends, and watches links itself. */
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "asic-shim/agent/agent.h"
#include "asic-shim/channel/channel.h"
#include "asic-shim/fib/audit.h"
#include "asic-shim/fib/guard.h"
#include "asic-shim/fib/routes.h"
#include "asic-shim/fib/rules.h"
#include "asic-shim/fib/sets.h"
#include "asic-shim/fib/stations.h"
#include "asic-shim/linux/carrier_count.h"
#include "asic-shim/linux/fdb.h"
#include "asic-shim/linux/links.h"
#include "asic-shim/linux/monitor.h"
#include "asic-shim/linux/neighbors.h"
#include "asic-shim/linux/run_dir.h"
#include "asic-shim/options.h"
#include "asic-shim/place/redirects.h"
#include "asic-shim/sense/capture.h"
#include "asic-shim/sense/hosts.h"
#include "asic-shim/server/query.h"
#include "asic-shim/server/server.h"
#include "asic-shim/server/zebra_watch.h"
#include "daemon/system.h"
#include "daemon/timer.h"

#define RENEWALS_PER_HOLD_TIME 4
#define NICENESS (-15)
#define RESTART_NS (3 * NS_PER_S)

/* Nothing updates the last shim's tables, so without zebra they are held only this long. */
#define PREDECESSOR_WAIT_NS (120 * NS_PER_S)

static struct options options;
static uint64_t started_ns;
/* A service manager stops a shim in the same way whether or not another follows. */
static bool may_be_restarting;

static void renew_lease(void)
{
	uint64_t until_ns = monotonic_ns() + options.hold_time_ns;

	backend->renew_lease(until_ns);
	if (server_has_client() || until_ns < started_ns + PREDECESSOR_WAIT_NS)
		backend->hold_predecessor(until_ns);
}

static void follow_member(uint32_t member)
{
	stations_follow_member(member);
	hosts_follow_fdb();
}

static void commit(void)
{
	redirects_review();
	backend->commit();
}

/* Traffic leaves a dead link here, without waiting for bgpd or zebra. */
static void follow_link(uint32_t ifindex, bool was_up)
{
	bool up = links_is_up(ifindex);

	/* The last shim's tables cannot follow a link. */
	if (was_up && !up)
		backend->hold_predecessor(0);
	if (up != was_up) {
		channel_follow_link(ifindex);
		sets_follow_link(ifindex);
		hosts_follow_link(ifindex);
	}
	if (up && !was_up)
		neighbors_hasten_refresh();
	ports_follow_link(ifindex);
	commit();
}

static void maintain(void)
{
	zebra_watch_run(options.zebra_wait_s * NS_PER_S);
	monitor_refresh_neighbors();
	ports_retry();
	rules_retry();
	sets_retry_failed();
	sets_review();
	routes_retry();
	audit_run();
	guard_audit();
	backend->maintain();
	commit();
	sets_sample();
}

static void stop(evutil_socket_t number, short what, void *base)
{
	may_be_restarting = number != SIGINT;
	event_base_loopbreak(base);
}

/* libevent's usual clock ticks only every few milliseconds. */
static struct event_base *new_event_base(void)
{
	struct event_config *config = must_have(event_config_new());
	struct event_base *base;

	event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
	base = must_have(event_base_new_with_config(config));
	event_config_free(config);
	return base;
}

static struct event *stop_on(struct event_base *base, int number)
{
	struct event *event = must_have(evsignal_new(base, number, stop, base));

	event_add(event, NULL);
	return event;
}

static bool serve(struct event_base *base, int listening_fd, int agent_fd)
{
	static struct timer lease = { .run = renew_lease }, maintenance = { .run = maintain };
	bool served = monitor_open(base) && backend_drop_privileges();

	if (served) {
		started_ns = monotonic_ns();
		timers_open(base);
		timer_repeat(&lease, options.hold_time_ns / RENEWALS_PER_HOLD_TIME);
		timer_repeat(&maintenance, NS_PER_S);
		renew_lease();
		channel_open(base);
		server_open(base, listening_fd, !options.has_hold_time);
		agent_open(base, agent_fd, query_status);
		log_line("%s is ready, with the %s back end", WEFT_SOFTWARE, backend->name);
		served = !event_base_dispatch(base);
		agent_close();
		server_close();
		channel_close();
		timers_close();
	}
	monitor_close();
	return served;
}

/* An exit without the back end's close leaves its tables as a kill would. */
static void close_backend(void)
{
	if (options.retain && backend->lease_fd) {
		log_line("stopping; forwarding goes on");
		return;
	}
	if (may_be_restarting && backend->leave) {
		uint64_t hold_ns = MIN(options.hold_time_ns, RESTART_NS);

		log_line("stopping; the kernel takes over unless another shim does");
		guard_leave(hold_ns);
		backend->leave(monotonic_ns() + hold_ns);
		return;
	}
	log_line("stopping; the kernel takes over");
	guard_close();
	backend->close();
}

static bool run(struct event_base *base)
{
	/* The lock comes first: opening the back end lays claim to the last shim's tables. */
	int agent_fd = -1, listening_fd = run_dir_open(backend_config.instance, &agent_fd);
	bool served = false;

	if (listening_fd >= 0 && !backend->open(&backend_config)) {
		carrier_count_open();
		guard_open();
		served = serve(base, listening_fd, agent_fd);
		close_backend();
	}
	run_dir_close();
	return served;
}

int main(int argc, char **argv)
{
	options_parse(&options, argc, argv);
	backend = options.backend;
	backend_config = options.tables;
	links_listen(follow_link);
	sets_listen(commit);
	fdb_listen(follow_member);
	neighbors_listen(hosts_follow_neighbor);
	ports_configure(&options.ports);
	capture_bind_to(options.management_vrf);
	flows_configure(options.flow_idle_s * NS_PER_S);
	signal(SIGPIPE, SIG_IGN);
	/* A link's failure makes FRR busy just when the shim must act. This may be refused. */
	if (!getpriority(PRIO_PROCESS, 0))
		setpriority(PRIO_PROCESS, 0, NICENESS);

	struct event_base *base = new_event_base();
	struct event *events[] = {
		stop_on(base, SIGTERM),
		stop_on(base, SIGINT),
		stop_on(base, SIGHUP),
	};
	bool served = run(base);

	for (size_t i = 0; i < sizeof(events) / sizeof(*events); i++)
		event_free(events[i]);
	event_base_free(base);
	free(options.ports.names);
	free(options.backend_options);
	return served ? EXIT_SUCCESS : EXIT_FAILURE;
}
