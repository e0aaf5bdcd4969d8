// SPDX-License-Identifier: GPL-2.0-or-later
/* Telling leaves from spines and super-spines, and which spines form a plane. */
#include <stdlib.h>

#include "daemon/system.h"
#include "controller/graph.h"
#include "core/union_find.h"

/* Signs that a switch has hosts. They add up. */
enum sign {
	HAS_OWN_SUBNET = 1, /* which may be that of a link to a switch that does not report */
	HAS_TWIN = 2,
	TRAFFIC_ENTERS = 4,
	ALL_SIGNS = 7,
};

/* One for each family. */
#define LOOPBACKS 2

/* A subnet on just two switches, with no link between them, is a dual-homed host's. */
static bool has_twin(const struct graph *graph, uint32_t n, const struct origin *origin)
{
	if (origin->owners != 2)
		return false;
	for (size_t i = 0; i < graph->nodes[n].report->n_links; i++)
		if (graph->nodes[n].neighbors[i] == origin->nodes[origin->nodes[0] == n])
			return false;
	return true;
}

static unsigned int signs_of_hosts(const struct graph *graph, uint32_t n)
{
	const Weft__Fabric__Telemetry *report = graph->nodes[n].report;
	unsigned int signs = report->n_flows ? TRAFFIC_ENTERS : 0, addresses = 0;

	for (size_t i = 0; i < report->n_classes; i++)
		if (report->classes[i]->n_demands)
			signs |= TRAFFIC_ENTERS;
	for (size_t i = 0; i < report->n_prefixes; i++) {
		const Weft__Fabric__Prefix *prefix = report->prefixes[i];
		const struct origin *origin = origin_of_prefix(graph, prefix);

		if (!prefix->length)
			continue;
		if (origin->owners > 1)
			signs |= has_twin(graph, n, origin) ? HAS_TWIN : 0;
		else if (prefix->length < 8 * prefix->address.len || ++addresses > LOOPBACKS)
			signs |= HAS_OWN_SUBNET;
	}
	return signs;
}

/* A leaf may have a link to one other leaf, but then it has spines as well. */
static bool is_above_leaves(const struct graph *graph, const struct node *node)
{
	uint32_t leaf = NONE;
	bool has_others = false;

	for (size_t i = 0; i < node->report->n_links; i++) {
		uint32_t far = node->neighbors[i];

		if (far == NONE || graph->nodes[far].tier != TIER_LEAF)
			has_others = true;
		else if (leaf != NONE && leaf != far)
			return true;
		else
			leaf = far;
	}
	return leaf != NONE && !has_others;
}

/* A spine may originate prefixes too, so the likeliest leaves are settled first. */
static void find_leaves(struct graph *graph)
{
	uint8_t *signs = must_calloc(graph->reporting, sizeof(*signs));

	for (uint32_t n = 0; n < graph->reporting; n++)
		signs[n] = signs_of_hosts(graph, n);
	for (unsigned int wanted = ALL_SIGNS; wanted; wanted--)
		for (uint32_t n = 0; n < graph->reporting; n++)
			if (signs[n] == wanted && !is_above_leaves(graph, &graph->nodes[n]))
				graph->nodes[n].tier = TIER_LEAF;
	free(signs);
}

static uint32_t *new_sets(uint32_t count)
{
	return weft_union_init(must_calloc(count, sizeof(uint32_t)), count);
}

/* Calls visit for each link that a switch of one tier reports to a switch of another. */
static void each_link(struct graph *graph, enum tier near, enum tier far, void *context,
		      void (*visit)(struct graph *, uint32_t near, uint32_t far, void *context))
{
	for (uint32_t n = 0; n < graph->reporting; n++) {
		const struct node *node = &graph->nodes[n];

		for (size_t i = 0; node->tier == near && i < node->report->n_links; i++)
			if (node->neighbors[i] != NONE &&
			    graph->nodes[node->neighbors[i]].tier == far)
				visit(graph, n, node->neighbors[i], context);
	}
}

static void join_ends(struct graph *graph, uint32_t near, uint32_t far, void *sets)
{
	weft_union_join(sets, near, far);
}

static void make_spine(struct graph *graph, uint32_t leaf, uint32_t far, void *unused)
{
	graph->nodes[far].tier = TIER_SPINE;
}

/* A pod is a set of leaves and the spines that join them. */
struct pods {
	uint32_t *sets;
	uint32_t *adjacent; /* for each node: the pod whose spines it has links to, or NONE */
};

#define SEVERAL_PODS (NONE - 1)

static void note_link_down(struct graph *graph, uint32_t node, uint32_t spine, void *context)
{
	struct pods *pods = context;
	uint32_t pod = weft_union_find(pods->sets, spine), known = pods->adjacent[node];

	pods->adjacent[node] = known == NONE || known == pod ? pod : SEVERAL_PODS;
}

static void note_link_up(struct graph *graph, uint32_t spine, uint32_t node, void *pods)
{
	note_link_down(graph, node, spine, pods);
}

/* What hangs off the spines of just one pod is a leaf, though it has no hosts or no agent. */
static void find_quiet_leaves(struct graph *graph)
{
	struct pods pods = { new_sets(graph->count), must_calloc(graph->count, sizeof(uint32_t)) };

	for (uint32_t n = 0; n < graph->count; n++)
		pods.adjacent[n] = NONE;
	each_link(graph, TIER_LEAF, TIER_SPINE, pods.sets, join_ends);
	each_link(graph, TIER_SPINE, TIER_SUPER_SPINE, &pods, note_link_up);
	each_link(graph, TIER_SUPER_SPINE, TIER_SPINE, &pods, note_link_down);
	for (uint32_t n = 0; n < graph->count; n++)
		if (pods.adjacent[n] != NONE && pods.adjacent[n] != SEVERAL_PODS)
			graph->nodes[n].tier = TIER_LEAF;
	free(pods.sets);
	free(pods.adjacent);
}

void tiers_assign(struct graph *graph)
{
	uint32_t *planes = new_sets(graph->count), *pods = new_sets(graph->count);

	for (uint32_t n = 0; n < graph->count; n++)
		graph->nodes[n].tier = TIER_SUPER_SPINE;
	find_leaves(graph);
	each_link(graph, TIER_LEAF, TIER_SUPER_SPINE, NULL, make_spine);
	find_quiet_leaves(graph);

	each_link(graph, TIER_SPINE, TIER_SUPER_SPINE, planes, join_ends);
	each_link(graph, TIER_SUPER_SPINE, TIER_SPINE, planes, join_ends);
	each_link(graph, TIER_LEAF, TIER_SPINE, pods, join_ends);
	each_link(graph, TIER_SPINE, TIER_LEAF, pods, join_ends);
	for (uint32_t n = 0; n < graph->count; n++) {
		graph->nodes[n].group = weft_union_find(planes, n);
		graph->nodes[n].pod = weft_union_find(pods, n);
	}
	free(planes);
	free(pods);
}
