// SPDX-License-Identifier: GPL-2.0-or-later
#include <unistd.h>
#include <event2/listener.h>

#include "asic-shim/advice/advice.h"
#include "asic-shim/agent/addresses.h"
#include "asic-shim/agent/agent.h"
#include "asic-shim/agent/classes.h"
#include "asic-shim/agent/flow_report.h"
#include "asic-shim/agent/leaves.h"
#include "asic-shim/channel/peers.h"
#include "asic-shim/fib/identity.h"
#include "asic-shim/fib/rules.h"
#include "asic-shim/linux/links.h"
#include "asic-shim/linux/run_dir.h"
#include "asic-shim/place/round.h"
#include "asic-shim/sense/sensing.h"
#include "daemon/agent_socket.h"
#include "daemon/system.h"
#include "daemon/timer.h"

#define ROUNDS_PER_SNAPSHOT 2

static const char *on_message(Weft__AgentMessage **message);
static void on_closed(const char *why, bool broken);
static void tick(void);

static struct agent_socket connection = { .received = on_message, .closed = on_closed };
static struct timer timer = { .run = tick };
static struct evconnlistener *listener;
static void (*fill_status)(struct report *report);

static const char *on_message(Weft__AgentMessage **message)
{
	const char *flaw;

	if ((*message)->body_case == WEFT__AGENT_MESSAGE__BODY_DECISIONS) {
		decisions_take(*message);
		*message = NULL;
		round_follow_decisions();
		decisions_count_refusals();
	} else if ((*message)->body_case == WEFT__AGENT_MESSAGE__BODY_ADVICE &&
		   backend->redirect_set) {
		flaw = advice_check((*message)->advice);
		if (flaw)
			return flaw;
		advice_take(*message);
		*message = NULL;
		round_follow_advice();
	}
	return NULL;
}

static void on_closed(const char *why, bool broken)
{
	log_line("lost weft-agent: %s; forwarding goes on", why);
}

static void describe_link(uint32_t ifindex, struct report *report, Weft__Snapshot *snapshot)
{
	struct sensing_reading reading = sensing_read(ifindex);
	const struct link *link = links_find(ifindex);
	Weft__LinkState *state;

	if (!link || !reading.has_rate)
		return;
	state = report_new(report, Weft__LinkState, WEFT__LINK_STATE__INIT);
	state->ifindex = ifindex;
	state->name = (char *)link->name;
	state->up = link->up;
	state->speed_bytes_per_s = reading.speed_bytes_per_s;
	state->sent_bytes_per_s = reading.sent_bytes_per_s;
	state->queue_bytes = reading.latest_queue_bytes;
	if (reading.congestion.present)
		state->congestion_permille = weft_number_message(
			report_alloc(report, 1, sizeof(Weft__Number)), reading.congestion.permille);
	state->neighbor = (Weft__Neighbor *)identity_neighbor(ifindex);
	state->health = peers_describe(ifindex, report);
	snapshot->links[snapshot->n_links++] = state;
}

/* The report's status must be filled in already. */
static void describe(struct report *report, Weft__Snapshot *snapshot, bool for_show)
{
	const Weft__Advice *advice = advice_in_force();

	weft__snapshot__init(snapshot);
	snapshot->router_id = identity->router_id;
	snapshot->asn = identity->asn;
	snapshot->hostname = identity->hostname;
	snapshot->n_colors = identity->n_colors;
	snapshot->colors = identity->colors;
	if (advice && advice->probing && backend->set_probes) {
		snapshot->n_probe_ports = advice->probing->n_ports;
		snapshot->probe_ports = advice->probing->ports;
	}
	snapshot->links = report_alloc(report, report->status.n_ports, sizeof(*snapshot->links));
	for (size_t i = 0; i < report->status.n_ports; i++)
		describe_link(report->status.ports[i]->ifindex, report, snapshot);
	addresses_report(report, snapshot);
	leaves_report(report, snapshot);
	classes_report(report, snapshot);
	flows_report(report, snapshot, for_show);
	decisions_report(report, snapshot);
}

static void send_snapshot(void)
{
	Weft__AgentMessage message = WEFT__AGENT_MESSAGE__INIT;
	Weft__Snapshot snapshot;
	struct report report;

	addresses_refresh();
	report_init(&report);
	fill_status(&report);
	describe(&report, &snapshot, false);
	snapshot.status = &report.status;
	message.body_case = WEFT__AGENT_MESSAGE__BODY_SNAPSHOT;
	message.snapshot = &snapshot;
	agent_socket_send(&connection, &message);
	report_free(&report);
}

static void tick(void)
{
	static unsigned int round;
	bool reports = ++round % ROUNDS_PER_SNAPSHOT == 0;
	bool has_agent = agent_socket_is_ready(&connection) || advice_lease.message ||
			 decisions_lease.message;

	if (!has_agent && !flows.count && !rules_have_automatic()) {
		sensing_forget_rates();
		addresses_forget();
	} else if (reports) {
		sensing_measure_rates();
		if (backend->redirect_set)
			advice_refresh();
	}

	round_run(agent_socket_is_ready(&connection));
	if (reports && agent_socket_is_ready(&connection))
		send_snapshot();
}

static void report_warnings(struct report *report)
{
	const Weft__Advice *advice = advice_in_force();

	if (rules_have_automatic() && !advice)
		report_finding(report, WEFT_NO_AGENT, NULL,
			       "there is no weft-agent, so \"color auto\" goes by the hash");
	for (size_t i = 0; advice && i < advice->n_warnings; i++)
		report_finding(report, WEFT_AGENT_ADVICE, NULL, "from weft-agent: %s",
			       advice->warnings[i]);
}

void agent_report(struct report *report, const Weft__Query *query, Weft__Reply *reply)
{
	Weft__Snapshot snapshot;

	report->status.agent_connected = agent_socket_is_ready(&connection);
	round_report(report);
	if (backend->redirect_set)
		report_warnings(report);
	else if (rules_have_automatic())
		report_finding(
			report, WEFT_BACKEND_UNABLE, NULL,
			"the %s back end cannot redirect flows, so \"color auto\" goes by the hash",
			backend->name);
	else if (agent_socket_is_ready(&connection))
		report_finding(report, WEFT_BACKEND_ADVICE, NULL,
			       "the back end cannot redirect flows, so weft-agent only reports");
	if (!query->snapshot)
		return;
	describe(report, &snapshot, true);
	reply->snapshot.data = report_alloc(report, weft__snapshot__get_packed_size(&snapshot), 1);
	reply->snapshot.len = weft__snapshot__pack(&snapshot, reply->snapshot.data);
}

void agent_accept(struct event_base *base, int fd)
{
	/* Two agents would take the connection from each other for ever. */
	if (agent_socket_is_ready(&connection))
		close(fd);
	else
		agent_socket_open(&connection, base, fd);
}

static void on_accept(struct evconnlistener *from, evutil_socket_t fd, struct sockaddr *peer,
		      int peer_size, void *base)
{
	if (run_dir_admits(fd))
		agent_accept(base, fd);
	else
		close(fd);
}

void agent_open(struct event_base *base, int listening_fd, void (*status)(struct report *report))
{
	fill_status = status;
	listener = must_have(
		evconnlistener_new(base, on_accept, base, LEV_OPT_CLOSE_ON_FREE, 0, listening_fd));
	timer_repeat(&timer, WEFT_PLACE_ROUND_MS * NS_PER_MS);
}

void agent_close(void)
{
	agent_socket_close(&connection);
	evconnlistener_free(listener);
	round_close();
}
