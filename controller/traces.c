// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "daemon/system.h"
#include "daemon/text.h"
#include "controller/state.h"
#include "controller/traces.h"

#define MAX_TRACES 16
#define MAX_HOPS 16

struct trace {
	json_object *result; /* NULL for a free slot */
	trace_done *done;
	void *context;
	struct bus *bus;
	Weft__Fabric__Packet packet;
	uint8_t addresses[2][16];

	/* The switch that is being asked */
	char name[FABRIC_MAX_NAME + 1];
	uint64_t id, asked_ms;
};

static struct trace traces[MAX_TRACES];

/* The sentence is the name of a switch, and then the words. */
static void finish(struct trace *trace, const char *outcome, const char *name, const char *words)
{
	char *sentence = text_format("%s %s.", name, words);

	put_text(trace->result, "outcome", outcome);
	put_text(trace->result, "verdict", sentence);
	trace->done(trace->result, trace->context);
	json_object_put(trace->result);
	trace->result = NULL;
	free(sentence);
}

static void ask(struct trace *trace, const struct node *node, const Weft__Fabric__Link *ingress)
{
	Weft__Fabric__Decisions message = WEFT__FABRIC__DECISIONS__INIT;
	Weft__Fabric__Question question = WEFT__FABRIC__QUESTION__INIT;
	json_object *row = add_row(get(trace->result, "hops"));

	put_text(row, "switch", node->name);
	put_text(row, "in", ingress ? ingress->port : "");
	if (!node->report) {
		finish(trace, "unknown", *node->name ? node->name : "The next switch",
		       "has no agent that reports");
		return;
	}
	if (getrandom(&trace->id, sizeof(trace->id), 0) < 0)
		trace->id++;
	snprintf(trace->name, sizeof(trace->name), "%s", node->name);
	trace->asked_ms = monotonic_ms();
	question.id = trace->id;
	question.packet = &trace->packet;
	question.ifindex = ingress ? ingress->ifindex : 0;
	message.question = &question;
	bus_publish(trace->bus, FABRIC_DECISIONS, node->name, &message.base);
}

static uint32_t first_node(const struct graph *graph, const struct trace *trace, const char *name)
{
	Weft__Fabric__Destination source = WEFT__FABRIC__DESTINATION__INIT;

	source.address = trace->packet.source;
	return *name ? node_named(graph, name) : node_of_destination(graph, &source);
}

static void refuse(const char *why, trace_done *done, void *context)
{
	json_object *result = json_object_new_object();

	put_text(result, "error", why);
	done(result, context);
	json_object_put(result);
}

void traces_start(struct bus *bus, const Weft__Fabric__Packet *packet, const char *first,
		  trace_done *done, void *context)
{
	struct trace *trace = traces;
	struct graph graph;
	uint32_t node;

	while (trace < traces + MAX_TRACES && trace->result)
		trace++;
	if (trace == traces + MAX_TRACES) {
		refuse("too many traces are under way", done, context);
		return;
	}
	*trace = (struct trace){ .done = done, .context = context, .bus = bus, .packet = *packet };
	trace->packet.base.n_unknown_fields = 0;
	trace->packet.source.data =
		memcpy(trace->addresses[0], packet->source.data, packet->source.len);
	trace->packet.destination.data =
		memcpy(trace->addresses[1], packet->destination.data, packet->destination.len);

	graph_build(&graph);
	node = first_node(&graph, trace, first);
	if (node == NONE) {
		refuse(*first ? "no switch of that name reports"
			      : "the source is in the subnet of no single switch: say where to start",
		       done, context);
	} else {
		trace->result = json_object_new_object();
		put_list(trace->result, "hops");
		ask(trace, &graph.nodes[node], NULL);
	}
	graph_free(&graph);
}

static bool has_passed(const struct trace *trace, const char *name)
{
	json_object *row;

	for_each_row (row, get(trace->result, "hops"))
		if (!strcmp(get_text(row, "switch"), name))
			return true;
	return row_count(get(trace->result, "hops")) == MAX_HOPS;
}

static void go_on(struct trace *trace, const struct graph *graph, const struct node *node,
		  const char *port, json_object *row)
{
	size_t link = 0;
	uint32_t far;

	while (link < node->report->n_links && strcmp(node->report->links[link]->port, port) != 0)
		link++;
	far = link < node->report->n_links ? node->neighbors[link] : NONE;
	/* Past the last leaf, a neighbour with no agent is a host that runs BGP. */
	if (far == NONE || (!graph->nodes[far].report && node->tier == TIER_LEAF &&
			    row_count(get(trace->result, "hops")) > 1)) {
		finish(trace, "delivered", node->name, "sends it out of the fabric");
		return;
	}
	state_put_link_figures(row, node->report->links[link]);
	if (has_passed(trace, graph->nodes[far].name))
		finish(trace, "dropped", node->name, "sends it round in a loop");
	else
		ask(trace, &graph->nodes[far], far_end_of(graph, node, link));
}

static void take_hop(struct trace *trace, const Weft__Fabric__Hop *hop)
{
	json_object *hops = get(trace->result, "hops");
	json_object *row = json_object_array_get_idx(hops, row_count(hops) - 1);
	Weft__Fabric__Destination destination = WEFT__FABRIC__DESTINATION__INIT;
	struct graph graph;
	uint32_t node;

	put_text(row, "out", hop->port);
	put_text(row, "why", hop->why);
	destination.address = trace->packet.destination;
	graph_build(&graph);
	node = node_named(&graph, trace->name);
	if (hop->dropped)
		finish(trace, "dropped", trace->name, "drops it");
	else if (node != NONE && *hop->port)
		go_on(trace, &graph, &graph.nodes[node], hop->port, row);
	else if (node != NONE && node == node_of_destination(&graph, &destination))
		finish(trace, "delivered", trace->name, "has the destination's subnet");
	else
		finish(trace, "unknown", trace->name, "names no port for it");
	graph_free(&graph);
}

void traces_take_hop(const char *name, const Weft__Fabric__Hop *hop)
{
	for (struct trace *trace = traces; trace < traces + MAX_TRACES; trace++)
		if (trace->result && trace->id == hop->id && !strcmp(trace->name, name))
			take_hop(trace, hop);
}

void traces_expire(uint64_t asked_before_ms)
{
	for (struct trace *trace = traces; trace < traces + MAX_TRACES; trace++)
		if (trace->result && trace->asked_ms < asked_before_ms)
			finish(trace, "unknown", trace->name, "does not answer");
}
