// SPDX-License-Identifier: GPL-2.0-or-later
/* What each switch's check finds, and what only the controller can see. */
#include <stdlib.h>

#include "daemon/text.h"
#include "controller/peers.h"
#include "controller/state.h"
#include "controller/store.h"

struct findings {
	json_object *list;
	size_t limit, counts[2]; /* of warnings, and of problems */
	bool problems;		 /* those that are being listed */
};

static void add(struct findings *findings, const char *name, const Weft__Fabric__Finding *finding)
{
	json_object *row;

	if (finding->is_problem != findings->problems)
		return;
	findings->counts[findings->problems]++;
	if (row_count(findings->list) == findings->limit)
		return;
	row = add_row(findings->list);
	put_text(row, "switch", name);
	put_text(row, "severity", finding->is_problem ? "problem" : "warning");
	put_text(row, "code", finding->code);
	put_text(row, "port", finding->port);
	put_text(row, "text", finding->text);
	put_text(row, "remedy", finding->remedy);
}

#define OURS(severe, port_name, kind, sentence, advice)         \
	(&(Weft__Fabric__Finding){ .is_problem = (severe),      \
				   .port = (char *)(port_name), \
				   .code = (kind),              \
				   .text = (char *)(sentence),  \
				   .remedy = (advice) })

/* Both ends of a link report it, and the lower one speaks for it. */
static void add_links_down(struct findings *findings, const struct graph *graph,
			   const struct node *node)
{
	for (size_t i = 0; i < node->report->n_links; i++) {
		const Weft__Fabric__Link *link = node->report->links[i];
		const struct node *far =
			node->neighbors[i] == NONE ? NULL : &graph->nodes[node->neighbors[i]];
		char *text;

		if (link->up || (far && far->report && far->tier < node->tier))
			continue;
		text = text_format("the link on %s%s%s is down", link->port,
				   far && *far->name ? " to " : "", far ? far->name : "");
		add(findings, node->name,
		    OURS(true, link->port, "link-down", text,
			 "Repair the link, or remove its neighbor from the configuration"));
		free(text);
	}
}

static void add_switch(struct findings *findings, const struct graph *graph,
		       const struct node *node)
{
	const Weft__Fabric__Telemetry *report = node->report;

	if (!report->checked)
		add(findings, node->name,
		    OURS(true, "", "not-checked", "its agent gets no check from bgpd",
			 "Start bgpd with -M weft, and run an agent of this release"));
	if (node->has_duplicate_id)
		add(findings, node->name,
		    OURS(true, "", "duplicate-router-id", "another switch has its router ID",
			 "Give each switch a \"bgp router-id\" of its own"));
	for (size_t i = 0; i < report->n_findings; i++)
		add(findings, node->name, report->findings[i]);
	if (report->findings_left_out)
		add(findings, node->name,
		    OURS(false, "", "more-findings", "it has more findings than it reports",
			 "Run \"show fabric check\" on it"));
	add_links_down(findings, graph, node);
}

static void add_all(struct findings *findings, const struct graph *graph)
{
	const struct reporter *reporter;

	if (store_trouble())
		add(findings, peers.own_name,
		    OURS(false, "", "not-saved", store_trouble(),
			 "Give the controller a --state folder that it can write to"));
	if (!switches.all.count)
		add(findings, peers.own_name,
		    OURS(true, "", "no-switches", "no switch has reported",
			 "Start weft-agent with --nats on each switch"));
	index_each (&switches.all, reporter)
		if (!reporter->report)
			add(findings, reporter->name,
			    OURS(true, "", "not-reporting", "it has stopped reporting",
				 "Look at its weft-agent, its weft-shim and its way to NATS"));
	for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
		if (node->report)
			add_switch(findings, graph, node);
		else if (!index_find(&switches.all, node->name))
			add(findings, node->name,
			    OURS(false, "", "not-managed", "it is a neighbor that does not report",
				 "If it is a switch, start weft-agent on it"));
}

void state_add_findings(json_object *state, size_t limit)
{
	struct findings findings = { put_list(state, "findings"), limit, { 0 }, true };
	struct graph graph;

	graph_build(&graph);
	add_all(&findings, &graph);
	findings.problems = false;
	add_all(&findings, &graph);
	put_number(state, "problems", findings.counts[true]);
	put_number(state, "warnings", findings.counts[false]);
	put_number(state, "reporting", graph.reporting);
	graph_free(&graph);
}
