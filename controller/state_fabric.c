// SPDX-License-Identifier: GPL-2.0-or-later
#include "controller/moves.h"
#include "controller/state.h"

static const char *const tier_names[] = { "leaf", "spine", "super-spine" };
static const char *const placer_names[] = { "rule", "switch", "controller" };

/* Rows of each list, which keep the reply small however large the fabric is. */
#define MAX_FLOW_ROWS 1000
#define MAX_TENANT_ROWS 1000

struct totals {
	size_t flows, crowded_flows, tenants, held_tenants;
};

static void add_colors(json_object *list, const Weft__Fabric__Telemetry *report)
{
	for (size_t i = 0; i < report->n_colors; i++) {
		json_object *row = add_row(list);

		put_number(row, "number", report->colors[i]->number);
		put_text(row, "name", report->colors[i]->name);
		put_flag(row, "exclusive", report->colors[i]->exclusive);
	}
}

void state_put_link_figures(json_object *row, const Weft__Fabric__Link *link)
{
	put_flag(row, "up", link->up);
	put_flag(row, "drained", link->drained);
	put_flag(row, "flapping", link->flapping);
	put_number(row, "speed_bytes_per_s", link->speed_bytes_per_s);
	put_number(row, "sent_bytes_per_s", link->sent_bytes_per_s);
	put_number(row, "loss_ppm", link->sent_loss_ppm);
}

static void add_links(json_object *list, const struct node *node)
{
	for (size_t i = 0; i < node->report->n_links; i++) {
		const Weft__Fabric__Link *link = node->report->links[i];
		json_object *row = add_row(list);

		put_text(row, "port", link->port);
		if (node->neighbors[i] != NONE)
			put_number(row, "neighbor", node->neighbors[i]);
		put_number(row, "color", link->color);
		state_put_link_figures(row, link);
	}
}

void state_put_switch(json_object *row, const struct node *node)
{
	put_text(row, "name", node_label(node).text);
	put_text(row, "router_id", node_label(&(struct node){ node->router_id, .name = "" }).text);
	put_text(row, "tier", tier_names[node->tier]);
	put_flag(row, "reports", node->report);
}

static void add_switch(json_object *row, const struct node *node, uint64_t now_ms)
{
	state_put_switch(row, node);
	if (!node->report)
		return;
	put_flag(row, "duplicate_router_id", node->has_duplicate_id);
	put_number(row, "age_ms", now_ms - node->reporter->sender.heard_ms);
	add_colors(put_list(row, "colors"), node->report);
	add_links(put_list(row, "links"), node);
}

/* With `held`, those that we have placed, and otherwise the rest. */
static void add_tenants(json_object *list, const struct node *node, bool held,
			struct totals *totals)
{
	for (size_t i = 0; i < node->report->n_classes; i++) {
		const Weft__Fabric__Class *class = node->report->classes[i];
		uint64_t rate = 0;
		json_object *row;

		if (held != (class->placer == WEFT__FABRIC__PLACER__PLACER_CONTROLLER))
			continue;
		totals->held_tenants += held;
		if (totals->tenants++ >= MAX_TENANT_ROWS)
			continue;
		for (size_t d = 0; d < class->n_demands; d++)
			rate += class->demands[d]->bytes_per_s;
		row = add_row(list);
		put_text(row, "switch", node->name);
		put_number(row, "class", class->sequence);
		put_text(row, "tenant", class->tenant);
		put_text(row, "match", class->match);
		put_flag(row, "auto", class->automatic);
		put_number(row, "color", class->color);
		put_number(row, "bytes_per_s", rate);
		put_text(row, "placed_by", placer_names[class->placer]);
		put_text(row, "why", node->reporter->classes[i].reason);
	}
}

void state_put_flow(json_object *row, const struct graph *graph, const struct node *node,
		    const Weft__Fabric__Flow *flow)
{
	uint32_t far = node_of_destination(graph, flow->destination);
	char text[FLOW_TEXT_SIZE];

	put_text(row, "switch", node->name);
	put_text(row, "flow", flow_text(flow, text));
	put_text(row, "to", far == NONE ? "" : graph->nodes[far].name);
	put_text(row, "port", node->report->links[flow->link]->port);
	put_number(row, "bytes_per_s", flow->bytes_per_s);
	put_text(row, "placed_by", placer_names[flow->placer]);
}

/* With `crowded`, those that still share a full link, and otherwise the rest. */
static void add_flows(json_object *list, const struct graph *graph, const struct node *node,
		      bool crowded, struct totals *totals)
{
	for (size_t i = 0; i < node->report->n_flows; i++) {
		const Weft__Fabric__Flow *flow = node->report->flows[i];
		const struct flow_state *state = &node->reporter->flows[i];
		json_object *row;

		if (state->crowded != crowded)
			continue;
		totals->crowded_flows += crowded;
		if (totals->flows++ >= MAX_FLOW_ROWS)
			continue;
		row = add_row(list);
		state_put_flow(row, graph, node, flow);
		put_flag(row, "crowded", crowded);
		put_text(row, "why", state->ifindex ? state->reason : "");
	}
}

void state_add_fabric(json_object *state, uint64_t now_ms)
{
	json_object *all = put_list(state, "switches");
	json_object *tenants = put_list(state, "tenants");
	json_object *flows = put_list(state, "flows");
	json_object *counts = put(state, "totals", json_object_new_object());
	struct totals totals = { 0 };
	struct graph graph;

	graph_build(&graph);
	for (uint32_t n = 0; n < graph.count; n++)
		add_switch(add_row(all), &graph.nodes[n], now_ms);
	for (int notable = 1; notable >= 0; notable--)
		for (uint32_t n = 0; n < graph.reporting; n++) {
			add_tenants(tenants, &graph.nodes[n], notable, &totals);
			add_flows(flows, &graph, &graph.nodes[n], notable, &totals);
		}
	put_number(counts, "tenants", totals.tenants);
	put_number(counts, "placed_tenants", totals.held_tenants);
	put_number(counts, "flows", totals.flows);
	put_number(counts, "crowded_flows", totals.crowded_flows);
	graph_free(&graph);
}
