// SPDX-License-Identifier: GPL-2.0-or-later
/* Compares the cables that BGP runs over with a plan, as PTM takes it: "a":"port" -- "b":"port". */
#include <graphviz/cgraph.h>
#include <string.h>

#include "daemon/system.h"
#include "daemon/text.h"
#include "weftctl/weftctl.h"

struct end {
	char name[FABRIC_MAX_TEXT + 1], port[FABRIC_MAX_TEXT + 1];
	json_object *node, *link; /* in the controller's topology, or NULL */
};

static json_object *check, *nodes, *by_plans_name;

/* It frees the text. */
static void report(bool is_problem, const char *code, const char *name, const char *port,
		   char *text, const char *remedy)
{
	json_object *row = add_row(get(check, "findings"));

	put_text(row, "switch", name);
	put_text(row, "severity", is_problem ? "problem" : "warning");
	put_text(row, "code", code);
	put_text(row, "port", port);
	put_text(row, "text", text);
	put_text(row, "remedy", remedy);
	json_object_int_inc(get(check, is_problem ? "problems" : "warnings"), 1);
	free(text);
}

/* Either of the two may have a domain that the other leaves out. */
static bool is_same_name(const char *a, const char *b)
{
	size_t length = strcspn(a, ".");

	return !strcasecmp(a, b) || (length == strcspn(b, ".") && !strncasecmp(a, b, length) &&
				     (!a[length] || !b[length]));
}

static json_object *node_named(const char *name)
{
	json_object *found = NULL, *each;

	if (json_object_object_get_ex(by_plans_name, name, &found))
		return found;
	for_each_row (each, nodes)
		if (is_same_name(get_text(each, "name"), name) && !get_flag(found, "reports"))
			found = each;
	json_object_object_add(by_plans_name, name, json_object_get(found));
	return found;
}

static struct end end_of(Agedge_t *edge, bool is_head)
{
	const char *port = agget(edge, is_head ? "headport" : "tailport");
	json_object *each;
	struct end end = { 0 };

	fabric_copy_text(end.name, agnameof(is_head ? aghead(edge) : agtail(edge)));
	fabric_copy_text(end.port, port ?: "");
	end.node = node_named(end.name);
	if (end.node)
		json_object_object_add(end.node, "planned", json_object_new_boolean(true));
	for_each_row (each, get(end.node, "links"))
		if (!strcmp(get_text(each, "port"), end.port))
			end.link = each;
	return end;
}

static bool leads_to(const json_object *link, const struct end *far)
{
	const char *port = get_text(link, "neighbor_port");

	return is_same_name(get_text(link, "neighbor"), far->name) &&
	       (!*port || !*far->port || !strcmp(port, far->port));
}

/* A link that is down still names its last neighbour, and the controller tells of it. */
static void compare(const struct end *near, const struct end *far)
{
	const char *name = get_text(near->node, "name");

	if (near->link) {
		json_object_object_add(near->link, "planned", json_object_new_boolean(true));
		if (get_flag(near->link, "up") && !leads_to(near->link, far))
			report(true, "wrong-cable", name, near->port,
			       text_format("%s leads to %s:%s, and the plan has %s:%s", near->port,
					   get_text(near->link, "neighbor"),
					   *get_text(near->link, "neighbor_port")
						   ? get_text(near->link, "neighbor_port")
						   : "?",
					   far->name, far->port),
			       "Move the cable, or correct the plan");
	} else if (get_flag(near->node, "reports") && *near->port && far->node) {
		report(true, "missing-cable", name, near->port,
		       text_format("%s has had no BGP session, and the plan has %s:%s", near->port,
				   far->name, far->port),
		       "Connect the cable and configure its session, or correct the plan");
	}
}

/* Returns false if nothing is known of the cable. */
static bool compare_cable(Agedge_t *edge, const char *plan)
{
	struct end tail = end_of(edge, false), head = end_of(edge, true);

	if (!*tail.port && !*head.port)
		fail(EXIT_USAGE, "%s: the cable from %s to %s names no port: write \"%s\":\"PORT\"",
		     plan, tail.name, head.name, tail.name);
	compare(&tail, &head);
	compare(&head, &tail);
	return tail.link || head.link || (tail.node && head.node);
}

static void report_unplanned(void)
{
	json_object *node, *link;

	for_each_row (node, nodes)
		for_each_row (link, get(node, "links"))
			if (get(node, "planned") && !get(link, "planned") && get_flag(link, "up"))
				report(true, "unplanned-cable", get_text(node, "name"),
				       get_text(link, "port"),
				       text_format("%s leads to %s, and is not in the plan",
						   get_text(link, "port"),
						   get_text(link, "neighbor")),
				       "Remove the cable, or add it to the plan");
}

static Agraph_t *read_plan(const char *plan)
{
	char *text = read_text(plan), *error;
	Agraph_t *graph;

	agseterr(AGMAX);
	graph = agmemread(text);
	free(text);
	error = graph ? NULL : aglasterr();
	if (!graph || !agnedges(graph))
		fail(EXIT_USAGE, "%s: %.*s", plan, error ? (int)strcspn(error, "\n") : 99,
		     error ?: "it has no graph with cables");
	return graph;
}

void check_cabling(json_object *into, const char *plan)
{
	Agraph_t *graph = read_plan(plan);
	json_object *topology = ask_plainly(WEFT__FABRIC__REQUEST__COMMAND__TOPOLOGY);
	int unchecked = 0;

	check = into;
	by_plans_name = json_object_new_object();
	nodes = get(topology, "switches");
	for (Agnode_t *node = agfstnode(graph); node; node = agnxtnode(graph, node))
		for (Agedge_t *edge = agfstout(graph, node); edge; edge = agnxtout(graph, edge))
			unchecked += !compare_cable(edge, plan);
	report_unplanned();
	if (unchecked)
		report(unchecked == agnedges(graph), "unchecked-cables", "", "",
		       text_format(
			       "%d of the plan's %d cables lead to nothing that has had a BGP session",
			       unchecked, agnedges(graph)),
		       "That is normal for a host's. For a switch's, look at its name and its power");
	json_object_put(by_plans_name);
	json_object_put(topology);
	agclose(graph);
}
