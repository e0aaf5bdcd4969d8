// SPDX-License-Identifier: GPL-2.0-or-later
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/system.h"
#include "controller/graph.h"
#include "core/flow.h"

#define MAX_NODES (2 * MAX_SWITCHES)
#define SLOTS (2 * MAX_NODES)

/* slots is a hash table by router ID, of node numbers plus one. A free slot is 0. */
static uint16_t *slot_of(const struct graph *graph, uint16_t *slots, uint32_t router_id)
{
	size_t at = weft_hash_step(0, router_id) % SLOTS;

	while (slots[at] && graph->nodes[slots[at] - 1].router_id != router_id)
		at = (at + 1) % SLOTS;
	return &slots[at];
}

static void add_reporter(struct graph *graph, uint16_t *slots, struct reporter *reporter)
{
	uint16_t *slot = slot_of(graph, slots, reporter->report->router_id);
	struct node *node = &graph->nodes[graph->count++];

	*node = (struct node){
		.router_id = reporter->report->router_id,
		.name = reporter->name,
		.reporter = reporter,
		.report = reporter->report,
	};
	if (*slot)
		node->has_duplicate_id = graph->nodes[*slot - 1].has_duplicate_id = true;
	*slot = graph->count;
}

static int compare_name(const void *name, const void *node)
{
	return strcmp(name, ((const struct node *)node)->name);
}

uint32_t node_named(const struct graph *graph, const char *name)
{
	const struct node *node =
		bsearch(name, graph->nodes, graph->reporting, sizeof(*node), compare_name);

	return node ? node - graph->nodes : NONE;
}

struct node_label node_label(const struct node *node)
{
	uint32_t address = htonl(node->router_id);
	struct node_label label;

	if (*node->name)
		fabric_copy_text(label.text, node->name);
	else
		inet_ntop(AF_INET, &address, label.text, sizeof(label.text));
	return label;
}

const Weft__Fabric__Link *far_end_of(const struct graph *graph, const struct node *node,
				     size_t link)
{
	const struct node *far =
		node->neighbors[link] == NONE ? NULL : &graph->nodes[node->neighbors[link]];
	uint64_t session_id = node->report->links[link]->session_id;
	const Weft__Fabric__Link *only = NULL;
	size_t count = 0;

	for (size_t i = 0; far && far->report && i < far->report->n_links; i++) {
		if (far->neighbors[i] != node - graph->nodes)
			continue;
		only = far->report->links[i];
		if (session_id && only->session_id == session_id)
			return only;
		count++;
	}
	return count == 1 ? only : NULL;
}

/*
 * Where several switches report the neighbour's router ID, its host name decides. If that is none
 * of theirs, the link leads to a node of its own, as it would if the neighbour had no agent.
 */
static uint32_t find_or_add_neighbor(struct graph *graph, uint16_t *slots,
				     const Weft__Fabric__Link *link)
{
	uint16_t *slot = slot_of(graph, slots, link->neighbor_id);
	bool is_duplicate = *slot && graph->nodes[*slot - 1].has_duplicate_id;

	if (is_duplicate) {
		uint32_t named = node_named(graph, link->neighbor_name);

		if (named != NONE && graph->nodes[named].router_id == link->neighbor_id)
			return named;
	}
	if (*slot && !(is_duplicate && graph->nodes[*slot - 1].report))
		return *slot - 1;
	if (!link->neighbor_id || graph->count == MAX_NODES)
		return NONE;
	graph->nodes[graph->count] = (struct node){
		.router_id = link->neighbor_id,
		.has_duplicate_id = is_duplicate,
		.name = link->neighbor_name,
	};
	*slot = ++graph->count;
	return *slot - 1;
}

void graph_build(struct graph *graph)
{
	uint16_t slots[SLOTS] = { 0 };
	struct reporter *reporter;

	*graph = (struct graph){ .nodes = must_calloc(MAX_NODES, sizeof(*graph->nodes)) };
	index_each (&switches.all, reporter)
		if (reporter->report)
			add_reporter(graph, slots, reporter);
	graph->reporting = graph->count;

	for (uint32_t n = 0; n < graph->reporting; n++) {
		struct node *node = &graph->nodes[n];

		node->neighbors = must_calloc(node->report->n_links, sizeof(*node->neighbors));
		for (size_t i = 0; i < node->report->n_links; i++) {
			uint32_t far = find_or_add_neighbor(graph, slots, node->report->links[i]);

			node->neighbors[i] = far == n ? NONE : far;
			if (far == NONE)
				continue;
			graph->nodes[far].named_by += graph->nodes[far].last_named_by != node;
			graph->nodes[far].last_named_by = node;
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
