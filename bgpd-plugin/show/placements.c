// SPDX-License-Identifier: GPL-2.0-or-later
/* "show fabric placements": where the large flows and classes are, who chose that, and why. */
#include "bgpd-plugin/show/show.h"
#include "protocol/agent.pb-c.h"

static const char *text_or_none(const char *text)
{
	return text[0] ? text : NULL;
}

static void put_color(struct weft_view *view, uint32_t color)
{
	struct weft_color_text name = weft_color_format(weft_config_of(view->bgp), color);

	weft_put_text(&view->out, "Color", "color", color ? name.text : NULL);
}

static void put_class(struct weft_view *view, const Weft__ClassState *class, bool has_offers)
{
	const Weft__LeaseState *lease = class->lease;
	struct weft_output *out = &view->out;

	weft_open_row(out);
	weft_put_number(out, "Class", "sequence", class->sequence);
	weft_put_text(out, "Tenant", "tenant", text_or_none(class->tenant));
	put_color(view, lease ? lease->value : 0);
	weft_put_text(out, "By", "placedBy", lease ? "controller" : has_offers ? "agent" : "hash");
	weft_put_optional(out, "Lease (ms)", "leaseMs", lease, lease ? lease->remaining_ms : 0);
	weft_put_text(out, "Why", "why", lease ? text_or_none(lease->reason) : NULL);
}

static void put_offer(struct weft_view *view, const Weft__LeafState *leaf)
{
	struct weft_output *out = &view->out;

	for (size_t i = 0; i < leaf->n_colors; i++) {
		if (leaf->colors[i]->capacity_share == 0)
			continue;
		weft_open_row(out);
		weft_put_origin(out, "To", leaf->origin);
		put_color(view, leaf->colors[i]->color);
		weft_put_percent(out, "Capacity", "capacityPercent",
				 leaf->colors[i]->capacity_share, 1);
		weft_put_percent(out, "New queue pairs", "offeredPercent",
				 leaf->colors[i]->offered_share, 1);
		weft_put_text(out, "Why", "why", leaf->offer_reason);
	}
}

static const char *placer_name(Weft__Placer placer)
{
	static const char *const names[] = {
		[WEFT__PLACER__PLACER_HASH] = "hash",
		[WEFT__PLACER__PLACER_AGENT] = "agent",
		[WEFT__PLACER__PLACER_CONTROLLER] = "controller",
		[WEFT__PLACER__PLACER_SHIM] = "shim",
	};

	return (size_t)placer < array_size(names) ? names[placer] : NULL;
}

static void put_ports(struct weft_output *out, const Weft__TrackedFlow *flow)
{
	const char *protocol = flow->protocol == IPPROTO_TCP ? "tcp" : "udp";

	if (flow->protocol != IPPROTO_TCP && flow->protocol != IPPROTO_UDP) {
		weft_put_text(out, "Ports", NULL, NULL);
		return;
	}
	weft_put_format(out, "Ports", NULL, "%s %u > %u", protocol, flow->source_port,
			flow->dest_port);
	weft_put_text(out, NULL, "protocol", protocol);
	weft_put_number(out, NULL, "sourcePort", flow->source_port);
	weft_put_number(out, NULL, "destPort", flow->dest_port);
}

static void put_flow(struct weft_view *view, const Weft__TrackedFlow *flow)
{
	struct weft_output *out = &view->out;

	weft_open_row(out);
	weft_put_address(out, "Source", "source", flow->source.data, flow->source.len);
	weft_put_address(out, "Destination", "destination", flow->destination.data,
			 flow->destination.len);
	put_ports(out, flow);
	weft_put_optional(out, "QP", "destQp", flow->dest_qp,
			  flow->dest_qp ? flow->dest_qp->value : 0);
	weft_put_optional(out, "Class", "classSequence", flow->class_sequence,
			  flow->class_sequence);
	weft_put_bandwidth(out, "Rate", "rateBitsPerSec", weft_bandwidth_of(flow->bytes_per_s));
	put_color(view, flow->color);
	weft_put_text(out, "Via", "interface", weft_port_name(flow->ifindex));
	weft_put_text(out, "By", "placedBy", placer_name(flow->placer));
	weft_put_text(out, "Why", "why", text_or_none(flow->reason));
}

static void put_snapshot(struct weft_view *view, const Weft__Snapshot *snapshot)
{
	struct weft_output *out = &view->out;
	bool has_offers = false;

	weft_put_bool(out, "Agent", "agentConnected", view->reply->shim->agent_connected);
	weft_put_text(out, "Controller", "controller", text_or_none(snapshot->controller));
	weft_put_number(out, "Tracked flows", "trackedFlows", snapshot->table->entries->used);
	weft_put_number(out, "Room for", "maxFlows", snapshot->table->entries->limit);
	weft_put_number(out, "Large flows", "largeFlows", snapshot->n_large_flows);
	weft_put_number(out, "Moves in a gap", "gapMoves", snapshot->table->moves);
	weft_put_number(out, "Moves without one", "forcedMoves", snapshot->table->forced_moves);
	weft_put_number(out, "Paths lost", "fallbacks", snapshot->table->fallbacks);
	weft_open_list(out, "refusals");
	for (size_t i = 0; i < snapshot->n_refusals; i++)
		weft_put_text(out, "Refused", NULL, snapshot->refusals[i]);
	weft_close(out);

	weft_say(out, "\n");
	weft_open_table(out, "offers");
	for (size_t i = 0; i < snapshot->n_leaves; i++) {
		if (!snapshot->leaves[i]->offer_reason[0])
			continue;
		put_offer(view, snapshot->leaves[i]);
		has_offers = true;
	}
	weft_close_table(out);

	weft_say(out, "\n");
	weft_open_table(out, "classes");
	for (size_t i = 0; i < snapshot->n_classes; i++)
		if (!snapshot->classes[i]->color)
			put_class(view, snapshot->classes[i], has_offers);
	weft_close_table(out);

	weft_say(out, "\n");
	weft_open_table(out, "flows");
	for (size_t i = 0; i < snapshot->n_large_flows; i++)
		put_flow(view, snapshot->large_flows[i]);
	for (size_t i = 0; i < snapshot->n_other_flows; i++)
		put_flow(view, snapshot->other_flows[i]);
	weft_close_table(out);
}

int weft_draw_placements(struct weft_view *view)
{
	ProtobufCBinaryData packed = view->reply->snapshot;
	int status = CMD_SUCCESS;
	Weft__Snapshot *snapshot;

	if (!view->reply->shim)
		return weft_show_refuse(&view->out, weft_view_no_shim_reason(view));
	snapshot = packed.len ? weft__snapshot__unpack(NULL, packed.len, packed.data) : NULL;
	if (snapshot && snapshot->table && snapshot->table->entries)
		put_snapshot(view, snapshot);
	else
		status = weft_show_refuse(&view->out, "weft-shim's back end cannot place flows");
	weft__snapshot__free_unpacked(snapshot, NULL);
	return status;
}
