// SPDX-License-Identifier: GPL-2.0-or-later
/* The switches, their cables and their hosts' subnets, for weftctl. */
#include "daemon/text.h"
#include "controller/state.h"

static void add_links(json_object *list, const struct graph *graph, const struct node *node)
{
	for (size_t i = 0; i < node->report->n_links; i++) {
		const Weft__Fabric__Link *link = node->report->links[i];
		const Weft__Fabric__Link *far = far_end_of(graph, node, i);
		json_object *row = add_row(list);

		put_text(row, "port", link->port);
		put_text(row, "neighbor",
			 node->neighbors[i] == NONE
				 ? link->neighbor_name
				 : node_label(&graph->nodes[node->neighbors[i]]).text);
		put_text(row, "neighbor_port", far ? far->port : "");
		put_flag(row, "up", link->up);
		put_number(row, "speed_bytes_per_s", link->speed_bytes_per_s);
	}
}

/* One that more than a pair of switches have, such as the management network, places no host. */
static void add_subnets(json_object *list, const struct graph *graph, const struct node *node)
{
	for (size_t i = 0; i < node->report->n_prefixes; i++) {
		const struct origin *origin = origin_of_prefix(graph, node->report->prefixes[i]);

		if (origin->owners <= 2 && origin->prefix.length)
			json_object_array_add(
				list, json_object_new_string(text_of_prefix(&origin->prefix).text));
	}
}

void state_add_topology(json_object *state)
{
	json_object *list = put_list(state, "switches");
	struct graph graph;

	graph_build(&graph);
	for (const struct node *node = graph.nodes; node < graph.nodes + graph.count; node++) {
		json_object *row = add_row(list);

		state_put_switch(row, node);
		if (node->tier != TIER_SUPER_SPINE)
			put_number(row, "pod", node->pod);
		if (node->report)
			add_links(put_list(row, "links"), &graph, node);
		if (node->report && node->tier == TIER_LEAF)
			add_subnets(put_list(row, "subnets"), &graph, node);
	}
	graph_free(&graph);
}
