// SPDX-License-Identifier: GPL-2.0-or-later
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "asic-shim/advice/advice.h"
#include "asic-shim/agent/flow_report.h"
#include "asic-shim/fib/identity.h"
#include "asic-shim/fib/sets.h"
#include "asic-shim/place/intents.h"
#include "asic-shim/place/samples.h"
#include "core/rules.h"

#define MAX_LISTED 1024

uint32_t flow_color(const struct flow *flow)
{
	const Weft__Color *color = identity_color_of_class(flow->seen.place.class_id);

	return color ? color->number : identity_port_color(flow->seen.ifindex);
}

static char *reason_of(const struct flow *flow, struct report *report)
{
	if (!memcmp(&flow->seen.place, &flow->seen.target, sizeof(flow->seen.place)))
		return (char *)flow->reason;
	return report_text(report, "%s%sit is waiting for a gap to move in", flow->reason,
			   flow->reason[0] ? "; " : "");
}

static Weft__TrackedFlow *describe(const struct flow *flow, struct report *report)
{
	Weft__TrackedFlow *out = report_new(report, Weft__TrackedFlow, WEFT__TRACKED_FLOW__INIT);
	const struct backend_flow *seen = &flow->seen;

	out->id = seen->id;
	out->source = weft_address_message(&seen->key.source);
	out->destination = weft_address_message(&seen->key.destination);
	out->source_port = seen->key.source_port;
	if (seen->key.has_qp)
		out->dest_qp = weft_number_message(report_alloc(report, 1, sizeof(Weft__Number)),
						   seen->key.dest_qp);
	out->protocol = seen->key.protocol;
	out->dest_port = seen->key.dest_port;
	out->in_ifindex = seen->in_ifindex;
	out->class_sequence = seen->sequence;
	out->tenant = (char *)identity_tenant(seen->table);
	out->origin = flow->origin;
	out->bytes_per_s = flow->bytes_per_s;
	out->ifindex = seen->ifindex;
	out->color = flow_color(flow);
	out->placer = flow->placer;
	out->reason = reason_of(flow, report);
	if (flow->decision)
		out->lease = decisions_describe(report, flow->decision->message->ifindex,
						flow->decision->message->reason);
	return out;
}

static Weft__TrackedFlow *describe_large(const struct flow *flow, struct report *report)
{
	Weft__TrackedFlow *out = describe(flow, report);
	const struct group *group = flow_choices(flow);

	if (!group)
		return out;
	out->usable_ifindexes = report_alloc(report, group->count, sizeof(uint32_t));
	for (size_t i = 0; i < group->count; i++)
		if (group->members[i].live_weight)
			out->usable_ifindexes[out->n_usable_ifindexes++] =
				group->members[i].nexthop.ifindex;
	return out;
}

static int leased_then_largest(const void *left, const void *right)
{
	const struct flow *a = *(const struct flow *const *)left;
	const struct flow *b = *(const struct flow *const *)right;

	if (!a->decision != !b->decision)
		return a->decision ? -1 : 1;
	return (a->bytes_per_s < b->bytes_per_s) - (a->bytes_per_s > b->bytes_per_s);
}

static Weft__FlowTable *describe_table(struct report *report)
{
	Weft__FlowTable *table = report_new(report, Weft__FlowTable, WEFT__FLOW_TABLE__INIT);
	struct backend_flow_counters counters =
		backend->flows ? backend->flows->counters() : flow_totals.counters;

	table->entries = report_new(report, Weft__Usage, WEFT__USAGE__INIT);
	table->entries->used = flows.count;
	table->entries->limit = backend_config.max_flows;
	table->untracked_packets = counters.untracked_packets;
	table->new_queue_pairs = flow_totals.new_queue_pairs;
	table->moves = counters.moves;
	table->forced_moves = counters.forced_moves;
	table->fallbacks = counters.fallbacks;
	table->expired_leases = leases_expired;
	table->refused_decisions = decisions_refused;
	return table;
}

void flows_report(struct report *report, Weft__Snapshot *snapshot, bool for_show)
{
	const struct flow **large = report_alloc(report, flows.count, sizeof(*large));
	struct flow *flow;
	size_t count = 0;

	if (!backend->redirect_set)
		return;
	snapshot->table = describe_table(report);
	snapshot->large_flows = report_alloc(report, MAX_LISTED, sizeof(*snapshot->large_flows));
	snapshot->other_flows = report_alloc(report, MAX_LISTED, sizeof(*snapshot->other_flows));
	snapshot->new_queue_pairs =
		report_alloc(report, MAX_LISTED, sizeof(*snapshot->new_queue_pairs));

	index_each (&flows, flow) {
		if (flow->decision || (for_show && flow->held_ifindex) ||
		    (flow_is_large(flow) && !flow_is_transit(flow)))
			large[count++] = flow;
		else if (for_show && flow_is_automatic(flow) &&
			 snapshot->n_other_flows < MAX_LISTED)
			snapshot->other_flows[snapshot->n_other_flows++] = describe(flow, report);
		if (!for_show && flow->is_new && snapshot->n_new_queue_pairs < MAX_LISTED)
			snapshot->new_queue_pairs[snapshot->n_new_queue_pairs++] =
				describe(flow, report);
		flow->is_new &= for_show;
	}
	qsort(large, count, sizeof(*large), leased_then_largest);
	for (size_t i = 0; i < count && i < MAX_LISTED; i++)
		snapshot->large_flows[snapshot->n_large_flows++] = describe_large(large[i], report);
}

static void explain_new_flow(const struct backend_trace *trace, Weft__Trace *out)
{
	const struct class_decision *decision =
		decisions_for_class(weft_rule_choice(trace->rule_id), trace->table);
	const struct set *set = sets_find(trace->route.path_set);
	const Weft__Offer *offer = set ? advice_for_origin(set->wanted->origin) : NULL;

	if (decision && decision->class_id == trace->class_id) {
		out->placed_by = "controller";
		out->placed_because = decision->message->reason;
	} else if (offer && trace->class_id) {
		out->placed_by = "agent";
		out->placed_because = offer->reason;
	}
}

static const char *placer_name(Weft__Placer placer)
{
	return placer == WEFT__PLACER__PLACER_AGENT	   ? "agent"
	       : placer == WEFT__PLACER__PLACER_CONTROLLER ? "controller"
	       : placer == WEFT__PLACER__PLACER_SHIM	   ? "shim"
							   : "";
}

/* Where the back end cannot foresee its hash, a running flow's samples tell. */
static void explain_by_sample(const struct flow *flow, struct backend_trace *trace,
			      struct report *report, Weft__Trace *out)
{
	const struct group *group =
		set_live_group(sets_find(trace->route.path_set), trace->class_id);
	uint16_t member = group_member_on(group, flow->seen.ifindex);

	if (out->nexthop || trace->dropped || member == WEFT_NO_MEMBER)
		return;
	out->nexthop = report_nexthop(report, &group->members[member].nexthop);
	out->placed_because = "that is where its packets were last sampled";
	trace->reason = NULL;
}

void flows_explain(const struct weft_flow *packet, uint32_t table, struct backend_trace *trace,
		   struct report *report, Weft__Trace *out)
{
	struct weft_flow sample = *packet;
	struct backend_flow seen;
	const struct flow *flow;

	/* Without a flow table, the back end knows nothing of flows or of `color auto`. */
	if (backend->redirect_set && !backend->flows) {
		sample.fields |= WEFT_FIELD_DSCP |
				 (sample.protocol == IPPROTO_UDP ? WEFT_FIELD_UDP_PORT : 0);
		samples_classify(&sample, table, &seen);
		trace->flow_id = seen.id;
		trace->automatic = seen.rule_class_id == BACKEND_CLASS_AUTO;
	}
	out->automatic = trace->automatic;

	flow = index_find(&flows, &trace->flow_id);
	if (flow && !backend->flows)
		explain_by_sample(flow, trace, report, out);
	if (!flow || (!backend->flows && !flow_is_placed(flow))) {
		out->is_new = trace->automatic && trace->flow_id && !trace->has_flow && !flow;
		if (trace->automatic && trace->flow_id)
			explain_new_flow(trace, out);
		return;
	}
	out->placed_by = (char *)placer_name(flow->placer);
	out->placed_because = reason_of(flow, report);
	if (flow->nexthop.ifindex) {
		out->nexthop = report_nexthop(report, &flow->nexthop);
		out->class_id = flow->seen.place.class_id ?: out->class_id;
		out->group_class_id = flow->seen.place.class_id ?: out->group_class_id;
		trace->reason = NULL;
	}
}
