// SPDX-License-Identifier: GPL-2.0-or-later
/* What the pipeline did with packets, and would do with one. */
#include <errno.h>
#include <bpf/bpf.h>

#include "asic-shim/backend/emu/emu.h"

static const struct {
	const char *counter;
	const char *words;
} verdicts[EMU_VERDICTS] = {
	[EMU_DROP_ROUTE] = { NULL, "dropped: the route says so" },
	[EMU_DROP_NO_MEMBER] = { NULL, "dropped: the class has no live member" },
	[EMU_DROP_SOURCE] = { NULL, "dropped: that source may not come from this port" },
	[EMU_PUNT_LEASE] = { "lease_expired", "left to the kernel: the shim's lease ran out" },
	[EMU_PUNT_BYPASS] = { "bypass", "left to the kernel: the route table is incomplete" },
	[EMU_PUNT_OTHER_MAC] = { "other_mac", "left to the kernel: not to the port's MAC address" },
	[EMU_PUNT_VLAN] = { "vlan", "left to the kernel: VLAN tag" },
	[EMU_PUNT_NOT_IP] = { "not_ip", "left to the kernel: not IP" },
	[EMU_PUNT_BAD_HEADER] = { "bad_header", "left to the kernel: bad header" },
	[EMU_PUNT_OPTIONS] = { "ip_options", "left to the kernel: IP options" },
	[EMU_PUNT_SPECIAL_ADDRESS] = { "special_address",
				       "left to the kernel: multicast, link-local or reserved address" },
	[EMU_PUNT_TTL] = { "ttl", "left to the kernel: TTL expired" },
	[EMU_PUNT_NOT_FORWARDING] = { "not_forwarding",
				      "left to the kernel: forwarding is off on the port" },
	[EMU_PUNT_LOCAL] = { "local", "left to the kernel: a local address" },
	[EMU_PUNT_NO_ROUTE] = { "no_route", "left to the kernel: no route" },
	[EMU_PUNT_KERNEL_ROUTE] = { "kernel_route",
				    "left to the kernel: the route is the kernel's" },
	[EMU_PUNT_NO_GROUP] = { "no_group", "left to the kernel: the path set is not programmed" },
	[EMU_PUNT_NO_MEMBER] = { "no_member", "left to the kernel: no live member" },
	[EMU_PUNT_PORT] = { "port_not_served",
			    "left to the kernel: the egress port is not served" },
	[EMU_PUNT_MTU] = { "mtu", "left to the kernel: over the MTU" },
	[EMU_PUNT_NEIGHBOR] = { "no_neighbor", "left to the kernel: unresolved neighbor" },
};

_Static_assert(EMU_VERDICTS - EMU_FIRST_PUNT <= BACKEND_MAX_PUNT_REASONS, "too many reasons");

size_t emu_punt_counters(struct backend_punt punts[BACKEND_MAX_PUNT_REASONS])
{
	size_t count = 0;

	for (uint32_t verdict = EMU_FIRST_PUNT; verdict < EMU_VERDICTS; verdict++, count++) {
		punts[count].reason = verdicts[verdict].counter;
		emu_counters_read(emu.verdicts_fd, verdict, &punts[count].packets, 1);
	}
	return count;
}

uint64_t emu_dropped_packets(void)
{
	uint64_t sum = 0, packets;

	for (uint32_t verdict = EMU_FORWARD + 1; verdict < EMU_FIRST_PUNT; verdict++) {
		emu_counters_read(emu.verdicts_fd, verdict, &packets, 1);
		sum += packets;
	}
	return sum;
}

int emu_trace(const struct weft_flow *flow, uint32_t table, struct backend_trace *trace)
{
	const struct emu_decision *decision = &emu.trace->decision;
	struct __sk_buff context = { .ingress_ifindex = flow->ifindex };
	uint8_t frame[EMU_FRAME_SIZE];
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = frame, .ctx_in = &context,
		    .ctx_size_in = sizeof(context));
	struct emu_port port = { 0 };
	int error;

	run.data_size_in = emu_frame_build(frame, flow);
	bpf_map_lookup_elem(emu.ports_fd, &flow->ifindex, &port);
	emu.trace->ingress = (struct emu_port){ .table = table,
						.class_id = trace->class_id ?: port.class_id,
						.skip_rules = port.skip_rules,
						.ipv4_off = port.ipv4_off,
						.ipv6_off = port.ipv6_off };
	error = bpf_prog_test_run_opts(emu.trace_fd, &run);
	if (error)
		return error;
	if (run.retval >= EMU_VERDICTS)
		return -EPROTO;

	*trace = (struct backend_trace){
		.has_rule = decision->has_rule,
		.has_route = decision->has_route,
		.dropped = run.retval != EMU_FORWARD && run.retval < EMU_FIRST_PUNT,
		.sprayed = decision->sprayed,
		.rule_id = decision->rule_id,
		.table = decision->table,
		.class_id = decision->class_id,
		.route_length = decision->route.length,
		.route.action = decision->route.action,
		.group_class_id = decision->group_class_id,
		.bucket = decision->bucket,
		.nexthop = decision->nexthop,
		.reason = verdicts[run.retval].words,
		.flow_id = decision->flow_id,
		.has_flow = decision->has_flow,
		.automatic = decision->automatic,
	};
	if (decision->route.action == EMU_ACTION_CONNECTED)
		trace->route.ifindex = decision->route.target;
	else
		trace->route.path_set = decision->route.target;
	return 0;
}
