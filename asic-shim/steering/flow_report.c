// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "asic-shim/sensing.h"
#include "asic-shim/sets.h"
#include "asic-shim/steering/advice.h"
#include "asic-shim/steering/flow_report.h"
#include "asic-shim/steering/identity.h"
#include "core/rules.h"

#define MAX_LISTED 1024
#define DEFAULT_LARGE_FLOW_PPM 10000

uint32_t flow_color(const struct flow *flow)
{
	const Weft__Color *color = identity_color_of_class(flow->seen.place.class_id);

	return color ? color->number : loads_port_color(flow->seen.ifindex);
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
	out->source = weft_address_message(&seen->source);
	out->destination = weft_address_message(&seen->destination);
	out->source_port = seen->source_port;
	if (seen->has_qp)
		out->dest_qp = weft_number_message(report_alloc(report, 1, sizeof(Weft__Number)),
						   seen->dest_qp);
	out->class_sequence = seen->sequence;
	out->tenant = (char *)identity_tenant(seen->table);
	out->origin = flow->origin;
	out->bytes_per_s = flow->rate.bytes_per_s;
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

static bool is_large(const struct flow *flow)
{
	const Weft__Advice *advice = advice_in_force();
	uint32_t ppm =
		advice && advice->large_flow_ppm ? advice->large_flow_ppm : DEFAULT_LARGE_FLOW_PPM;
	uint64_t speed;

	if (!flow->seen.has_qp || flow->rate.bytes_per_s < 1)
		return false;
	speed = sensing_read(flow->seen.ifindex).speed_bytes_per_s;
	return speed && flow->rate.bytes_per_s >= (double)speed * ppm / 1e6;
}

static int leased_then_largest(const void *left, const void *right)
{
	const struct flow *a = *(const struct flow *const *)left;
	const struct flow *b = *(const struct flow *const *)right;

	if (!a->decision != !b->decision)
		return a->decision ? -1 : 1;
	return (a->rate.bytes_per_s < b->rate.bytes_per_s) -
	       (a->rate.bytes_per_s > b->rate.bytes_per_s);
}

static Weft__FlowTable *describe_table(struct report *report)
{
	Weft__FlowTable *table = report_new(report, Weft__FlowTable, WEFT__FLOW_TABLE__INIT);
	struct backend_flow_counters counters = backend->flows->counters();

	table->entries = report_new(report, Weft__Usage, WEFT__USAGE__INIT);
	table->entries->used = flow_totals.count;
	table->entries->limit = backend->flows->size();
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
	const struct flow **large = report_alloc(report, flow_totals.count, sizeof(*large));
	const struct flow *flow;
	size_t count = 0;

	if (!backend->flows)
		return;
	snapshot->table = describe_table(report);
	snapshot->large_flows = report_alloc(report, MAX_LISTED, sizeof(*snapshot->large_flows));
	snapshot->other_flows = report_alloc(report, MAX_LISTED, sizeof(*snapshot->other_flows));
	snapshot->new_queue_pairs =
		report_alloc(report, MAX_LISTED, sizeof(*snapshot->new_queue_pairs));

	for (size_t cursor = 0; (flow = flows_next(&cursor));) {
		if (flow->decision || is_large(flow))
			large[count++] = flow;
		else if (for_show && flow_is_automatic(flow) &&
			 snapshot->n_other_flows < MAX_LISTED)
			snapshot->other_flows[snapshot->n_other_flows++] = describe(flow, report);
		if (!for_show && flow->is_new && snapshot->n_new_queue_pairs < MAX_LISTED)
			snapshot->new_queue_pairs[snapshot->n_new_queue_pairs++] =
				describe(flow, report);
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

void flows_explain(const struct backend_trace *trace, struct report *report, Weft__Trace *out)
{
	const struct flow *flow;

	out->automatic = trace->automatic;
	if (!trace->flow_id)
		return;
	for (size_t cursor = 0; (flow = flows_next(&cursor));) {
		if (flow->seen.id != trace->flow_id)
			continue;
		if (flow->placer != WEFT__PLACER__PLACER_HASH)
			out->placed_by =
				flow->placer == WEFT__PLACER__PLACER_AGENT ? "agent" : "controller";
		out->placed_because = reason_of(flow, report);
		return;
	}
	out->is_new = trace->automatic && !trace->has_flow;
	if (trace->automatic)
		explain_new_flow(trace, out);
}
