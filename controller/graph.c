// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "asic-shim/system.h"
#include "controller/graph.h"
#include "core/flow.h"

#define MAX_NODES (2 * MAX_SWITCHES)
#define SLOTS (2 * MAX_NODES)

/* slots is a hash table by router ID, of node numbers plus one. */
static uint32_t find_or_add(struct graph *graph, uint16_t *slots, uint32_t router_id,
			    const char *name)
{
	size_t slot = weft_hash_step(0, router_id) % SLOTS;

	for (; slots[slot]; slot = (slot + 1) % SLOTS)
		if (graph->nodes[slots[slot] - 1].router_id == router_id)
			return slots[slot] - 1;
	if (!router_id || graph->count == MAX_NODES)
		return NONE;
	graph->nodes[graph->count] = (struct node){ .router_id = router_id, .name = name };
	slots[slot] = ++graph->count;
	return graph->count - 1;
}

void graph_build(struct graph *graph)
{
	uint16_t slots[SLOTS] = { 0 };

	*graph = (struct graph){ .nodes = must_calloc(MAX_NODES, sizeof(*graph->nodes)) };
	for (size_t i = 0; i < switches.count; i++) {
		struct reporter *reporter = switches.all[i];
		const Weft__Fabric__Telemetry *report = reporter->report;
		struct node *node;

		if (!report)
			continue;
		node = &graph->nodes[find_or_add(graph, slots, report->router_id, reporter->name)];
		node->reporter = reporter;
		node->report = report;
	}
	graph->reporting = graph->count;

	for (uint32_t n = 0; n < graph->reporting; n++) {
		struct node *node = &graph->nodes[n];

		node->neighbors = must_calloc(node->report->n_links, sizeof(*node->neighbors));
		for (size_t i = 0; i < node->report->n_links; i++) {
			const Weft__Fabric__Link *link = node->report->links[i];
			uint32_t far =
				find_or_add(graph, slots, link->neighbor_id, link->neighbor_name);

			node->neighbors[i] = far == n ? NONE : far;
		}
	}
	origins_collect(graph);
	tiers_assign(graph);
}

void graph_free(struct graph *graph)
{
	for (uint32_t n = 0; n < graph->reporting; n++)
		free(graph->nodes[n].neighbors);
	free(graph->nodes);
	free(graph->origins);
}
