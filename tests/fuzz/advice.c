// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * All of weft-shim, with the fuzzer at the agent's end of its socket. It has three colours on a
 * port each, and a few flows. Whatever it is told, they must be forwarded, and off the exclusive
 * colour.
 */
#include <bpf/bpf.h>
#include <net/if.h>
#include <sys/socket.h>
#include <unistd.h>

#include "asic-shim/agent/agent.h"
#include "asic-shim/backend/emu/emu.h"
#include "asic-shim/fib/identity.h"
#include "asic-shim/fib/ports.h"
#include "asic-shim/fib/routes.h"
#include "asic-shim/fib/rules.h"
#include "asic-shim/fib/sets.h"
#include "asic-shim/place/flows.h"
#include "asic-shim/server/query.h"
#include "tests/fuzz/message.h"

#define MAX_MESSAGES 8
#define COLORS 3
#define EXCLUSIVE COLORS
#define QUEUE_PAIRS 4
#define TABLE 254

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name */
int __wrap_event_base_dispatch(struct event_base *base);

static const struct weft_address far = { WEFT_IPV4, { 0x0a02020a } };
static struct event_base *loop;
/* The ingress port, and then each colour's. */
static uint32_t ports[1 + COLORS];

static void add_paths(void)
{
	static uint64_t weights[1 + COLORS][COLORS] = { { 1, 1 }, { 1 }, { 0, 1 }, { 0, 0, 1 } };
	Weft__Group groups[1 + COLORS], *classes[1 + COLORS];
	Weft__Member members[COLORS], *member_list[COLORS];
	struct weft_prefix host = { far, 32 };
	Weft__Prefix prefix = weft_prefix_message(&host);
	Weft__PathSet set = WEFT__PATH_SET__INIT;
	Weft__Route route = WEFT__ROUTE__INIT;
	Weft__Nexthop nexthops[COLORS];

	for (size_t i = 0; i <= COLORS; i++) {
		weft__group__init(classes[i] = &groups[i]);
		groups[i].class_id = i;
		groups[i].n_weights = COLORS;
		groups[i].weights = weights[i];
	}
	for (size_t i = 0; i < COLORS; i++) {
		weft__nexthop__init(&nexthops[i]);
		nexthops[i].ifindex = ports[1 + i];
		nexthops[i].gateway = weft_address_message(&far);
		weft__member__init(member_list[i] = &members[i]);
		members[i].nexthop = &nexthops[i];
	}
	set.id = route.path_set = 1;
	set.n_members = COLORS;
	set.members = member_list;
	set.n_groups = 1 + COLORS;
	set.groups = classes;
	route.table = TABLE;
	route.prefix = &prefix;
	route.action = WEFT__ACTION__ACTION_PATH_SET;
	fuzz_require(!sets_apply(&set, false) && !routes_apply(&route, false));
}

static void add_ports_and_colors(void)
{
	Weft__Rule rule = WEFT__RULE__INIT, *rule_list = &rule;
	Weft__Color colors[COLORS], *color_list[COLORS];
	Weft__RuleList rules = WEFT__RULE_LIST__INIT;
	Weft__Identity known = WEFT__IDENTITY__INIT;
	Weft__Port port = WEFT__PORT__INIT;

	for (size_t i = 0; i <= COLORS; i++) {
		char name[IF_NAMESIZE];

		snprintf(name, sizeof(name), "port%zu", 1 + i);
		port.ifindex = ports[i] = if_nametoindex(name);
		port.table = TABLE;
		fuzz_require(!ports_apply(&port, false));
	}
	for (size_t i = 0; i < COLORS; i++) {
		weft__color__init(color_list[i] = &colors[i]);
		colors[i].number = colors[i].class_id = 1 + i;
		colors[i].exclusive = colors[i].number == EXCLUSIVE;
	}
	known.n_colors = COLORS;
	known.colors = color_list;
	identity_configure(&known);
	rule.id = 1;
	rule.automatic = true;
	rules.n_rules = 1;
	rules.rules = &rule_list;
	fuzz_require(!rules_apply(&rules, false));
}

static void send_and_check(uint32_t queue_pair)
{
	struct weft_flow flow = { .source = { WEFT_IPV4, { 0x0a01010a } },
				  .destination = far,
				  .ifindex = ports[0],
				  .dest_qp = queue_pair,
				  .dest_port = WEFT_ROCE_PORT,
				  .protocol = IPPROTO_UDP,
				  .fields = WEFT_FIELD_DEST_QP };
	struct __sk_buff context = { .ingress_ifindex = ports[0] };
	uint8_t frame[EMU_FRAME_SIZE];
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = frame, .ctx_in = &context,
		    .ctx_size_in = sizeof(context));
	struct backend_trace trace = { 0 };

	run.data_size_in = emu_frame_build(frame, &flow);
	memcpy(frame, ports_find(ports[0])->mac, ETH_ALEN);
	fuzz_require(!bpf_prog_test_run_opts(emu.forward_fd, &run));
	fuzz_require(!emu_trace(&flow, TABLE, &trace) && trace.has_flow);
	fuzz_require(trace.nexthop.ifindex && trace.nexthop.ifindex != ports[EXCLUSIVE]);
}

static bool serve(int fd)
{
	Weft__Query query = WEFT__QUERY__INIT;
	struct report report;
	Weft__Reply reply;

	event_base_loop(loop, EVLOOP_NONBLOCK);
	for (uint32_t queue_pair = 0; queue_pair < QUEUE_PAIRS; queue_pair++)
		send_and_check(queue_pair);
	query.snapshot = query.events = true;
	report_init(&report);
	query_answer(&query, &report, &reply);
	report_free(&report);
	return fuzz_drain(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_input input = { data, size };
	bool open = true;
	int ends[2];

	fuzz_require(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	evutil_make_socket_nonblocking(ends[1]);
	agent_accept(loop, ends[1]);
	fuzz_send_hello(ends[0]);
	for (int i = 0; i < MAX_MESSAGES && input.size && open; i++) {
		fuzz_send_framed(ends[0], &input,
				 fuzz_message(&input, &weft__agent_message__descriptor));
		open = serve(ends[0]);
	}
	close(ends[0]);
	event_base_loop(loop, EVLOOP_NONBLOCK);
	return 0;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __wrap_event_base_dispatch(struct event_base *base)
{
	const struct flow *flow;

	loop = base;
	add_ports_and_colors();
	add_paths();
	for (uint32_t queue_pair = 0; queue_pair < QUEUE_PAIRS; queue_pair++)
		send_and_check(queue_pair);
	flows_read_table();
	index_each (&flows, flow)
		fuzz_suggest(flow->seen.id);
	fuzz_suggest_ports();
	fuzz_run();
}
