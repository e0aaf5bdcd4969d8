// SPDX-License-Identifier: GPL-2.0-or-later
#include <netinet/in.h>
#include <linux/rtnetlink.h>

#include "asic-shim/advice/events.h"
#include "asic-shim/agent/agent.h"
#include "asic-shim/agent/flow_report.h"
#include "asic-shim/channel/channel.h"
#include "asic-shim/fib/audit.h"
#include "asic-shim/fib/guard.h"
#include "asic-shim/fib/ports.h"
#include "asic-shim/fib/routes.h"
#include "asic-shim/fib/rules.h"
#include "asic-shim/fib/sets.h"
#include "asic-shim/fib/settings.h"
#include "asic-shim/fib/stations.h"
#include "asic-shim/linux/fdb.h"
#include "asic-shim/linux/neighbors.h"
#include "asic-shim/sense/capture.h"
#include "asic-shim/server/batch.h"
#include "asic-shim/server/query.h"

/* Leaves room for the envelope, and for what zebra adds. */
#define MAX_REPLY_SIZE (WEFT_MAX_MESSAGE_SIZE - (1U << 20))

static bool read_number(struct weft_flow *flow, enum weft_field field, uint32_t *value,
			const Weft__Number *message, uint16_t udp_port)
{
	if (!message)
		return true;
	flow->fields |= field;
	*value = message->value;
	return *value <= WEFT_QP_MAX && flow->protocol == IPPROTO_UDP &&
	       flow->dest_port == udp_port;
}

static const char *read_flow(struct weft_flow *flow, const Weft__Flow *message)
{
	*flow = (struct weft_flow){
		.ifindex = message->ifindex,
		.protocol = message->protocol,
		.source_port = message->source_port,
		.dest_port = message->dest_port,
		.dscp = message->dscp,
	};
	if (!weft_address_read(&flow->source, message->source) ||
	    !weft_address_read(&flow->destination, message->destination) ||
	    flow->source.family != flow->destination.family)
		return "not traced: the addresses must both be IPv4 or both IPv6";
	if (message->protocol > UINT8_MAX || message->source_port > UINT16_MAX ||
	    message->dest_port > UINT16_MAX || message->dscp > 63)
		return "not traced: the protocol, a port or the DSCP is out of range";
	if (!read_number(flow, WEFT_FIELD_DEST_QP, &flow->dest_qp, message->dest_qp,
			 WEFT_ROCE_PORT) ||
	    !read_number(flow, WEFT_FIELD_SOURCE_QP, &flow->source_qp, message->source_qp,
			 WEFT_ROCE_PORT))
		return "not traced: a QP has 24 bits, and needs UDP to port 4791";
	if (!read_number(flow, WEFT_FIELD_VNI, &flow->vni, message->vni, WEFT_VXLAN_PORT))
		return "not traced: a VNI has 24 bits, and needs UDP to port 4789";
	return NULL;
}

static Weft__Prefix *report_route(struct report *report, const struct weft_address *destination,
				  uint32_t length)
{
	struct weft_prefix *prefix = report_alloc(report, 1, sizeof(*prefix));
	Weft__Prefix message;

	weft_prefix_from_bytes(prefix, destination->words, weft_address_size(destination), length);
	message = weft_prefix_message(prefix);
	return report_copy(report, &message, sizeof(message));
}

/* Returns why the packet is not forwarded, or NULL. */
static const char *trace_flow(const Weft__Flow *message, struct report *report, Weft__Trace *out)
{
	const struct backend_port *port = ports_find(message->ifindex);
	uint32_t table = port ? port->table : message->table ? message->table : RT_TABLE_MAIN;
	struct backend_trace trace = { 0 };
	struct weft_flow flow;
	const char *refusal = read_flow(&flow, message);

	if (refusal)
		return refusal;
	if (flow.ifindex && !port)
		return "left to the kernel: the ingress port is not served";
	if (!backend->trace)
		return "not traced: the back end cannot";
	out->member = message->member
			      ?: fdb_member_of(&(struct weft_nexthop){ flow.ifindex, flow.source });
	if (backend->stations_set)
		trace.class_id = stations_class(flow.ifindex, out->member);
	if (backend->trace(&flow, table, &trace))
		return "not traced: the back end failed";

	if (trace.has_rule) {
		out->rule_id = report_new(report, Weft__Number, WEFT__NUMBER__INIT);
		out->rule_id->value = trace.rule_id;
	}
	if (trace.has_route)
		out->route = report_route(report, &flow.destination, trace.route_length);
	if (trace.nexthop.ifindex)
		out->nexthop = report_nexthop(report, &trace.nexthop);
	out->dropped = trace.dropped;
	out->sprayed = trace.sprayed;
	out->table = trace.table;
	out->class_id = trace.class_id;
	out->action = trace.route.action;
	out->path_set = trace.route.path_set;
	out->group_class_id = trace.group_class_id;
	out->bucket = trace.bucket;
	flows_explain(&flow, table, &trace, report, out);
	return trace.reason;
}

static void report_punts(struct report *report)
{
	struct backend_punt punts[BACKEND_MAX_PUNT_REASONS];
	Weft__ShimStatus *status = &report->status;

	status->dropped_packets = backend->dropped_packets ? backend->dropped_packets() : 0;
	status->n_punts = backend->punt_counters(punts);
	status->punts = report_alloc(report, status->n_punts, sizeof(*status->punts));
	for (size_t i = 0; i < status->n_punts; i++) {
		status->punts[i] = report_new(report, Weft__Counter, WEFT__COUNTER__INIT);
		status->punts[i]->name = (char *)punts[i].reason;
		status->punts[i]->packets = punts[i].packets;
	}
}

void query_answer(const Weft__Query *query, struct report *report, Weft__Reply *reply)
{
	const char *problem;

	weft__reply__init(reply);
	reply->id = query->id;
	reply->shim = &report->status;
	reply->shim->backend = (char *)backend->name;
	reply->shim->software = WEFT_SOFTWARE;
	reply->shim->synchronized = batch_is_synchronized();

	for (size_t i = 0; i < REPORT_MAX_PROBLEMS && (problem = backend->problem(i)); i++)
		report_finding(report, WEFT_BACKEND_FAILED, NULL, "%s", problem);
	for (size_t i = 0; backend->warning && i < REPORT_MAX_PROBLEMS && backend->warning(i); i++)
		report_finding(report, WEFT_BACKEND_ADVICE, NULL, "%s", backend->warning(i));
	audit_report(report, query);
	routes_report(report);
	rules_report(report);
	ports_report(report);
	stations_report(report);
	channel_report(report);
	neighbors_report(report);
	report_punts(report);
	guard_report(report);
	settings_report(report);
	capture_report(report, query, reply);
	if (query->events)
		events_report(report, reply);
	sets_report(report, query, reply);
	agent_report(report, query, reply);

	if (query->flow) {
		const char *reason;

		reply->trace = report_new(report, Weft__Trace, WEFT__TRACE__INIT);
		reason = trace_flow(query->flow, report, reply->trace);
		if (reason)
			reply->trace->reason = (char *)reason;
	}

	if (weft__reply__get_packed_size(reply) <= MAX_REPLY_SIZE)
		return;
	while (reply->n_sets && weft__reply__get_packed_size(reply) > MAX_REPLY_SIZE)
		reply->n_sets /= 2;
	report_finding(report, WEFT_TABLE_FULL, NULL,
		       "only the first %zu path sets fit in the reply", reply->n_sets);
}

void query_status(struct report *report)
{
	Weft__Reply reply;

	query_answer(&(Weft__Query)WEFT__QUERY__INIT, report, &reply);
}
