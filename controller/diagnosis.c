// SPDX-License-Identifier: GPL-2.0-or-later
/* Puts what holds a job back into sentences. core/causes.h judges and ranks. */
#include <stdarg.h>
#include <stdlib.h>

#include "daemon/system.h"
#include "daemon/text.h"
#include "controller/job_view.h"
#include "controller/jobs.h"
#include "core/bandwidth.h"

#define MAX_CAUSES 16

static const char *const cause_names[] = {
	[WEFT_CAUSE_MISCABLED] = "miscabled",
	[WEFT_CAUSE_LOSSY_LINK] = "lossy-link",
	[WEFT_CAUSE_LOST_CAPACITY] = "lost-capacity",
	[WEFT_CAUSE_COLLISION] = "collision",
	[WEFT_CAUSE_OWN_COLLISION] = "own-collision",
	[WEFT_CAUSE_OVERSUBSCRIBED] = "oversubscribed",
	[WEFT_CAUSE_SLOW_HOST] = "slow-host",
};

/* The likeliest so far, in order. */
struct diagnosis {
	const struct job_view *view;
	struct cause {
		enum weft_cause kind;
		unsigned int rank;
		const char *name, *port; /* of the switch, or of the host */
		char text[4 * FABRIC_MAX_TEXT];
	} causes[MAX_CAUSES + 1];
	size_t count;
};

__attribute__((format(printf, 6, 7))) static void blame(struct diagnosis *diagnosis,
							enum weft_cause kind, bool is_felt,
							const char *name, const char *port,
							const char *format, ...)
{
	unsigned int rank = weft_cause_rank(kind, is_felt);
	struct cause *cause = &diagnosis->causes[diagnosis->count];
	va_list arguments;

	for (; cause > diagnosis->causes && cause[-1].rank > rank; cause--)
		*cause = cause[-1];
	*cause = (struct cause){ .kind = kind, .rank = rank, .name = name, .port = port };
	va_start(arguments, format);
	vsnprintf(cause->text, sizeof(cause->text), format, arguments);
	va_end(arguments);
	diagnosis->count += diagnosis->count < MAX_CAUSES;
}

static struct weft_bandwidth_text rate_text(double bytes_per_s)
{
	return weft_bandwidth_format(weft_bandwidth_of((uint64_t)bytes_per_s));
}

static const char *far_name(const struct graph *graph, const struct node *node, size_t link)
{
	const char *name = node->neighbors[link] == NONE ? node->report->links[link]->neighbor_name
							 : graph->nodes[node->neighbors[link]].name;

	return *name ? name : "its neighbor";
}

static uint8_t part_of(const struct job_view *view, uint32_t node)
{
	uint32_t leaf = node == NONE ? NONE : view->usage->model.leaf_of_node[node];

	return leaf == NONE ? 0 : view->leaves[leaf];
}

/* Which link a flow takes is known only on its way up from a leaf. Elsewhere it may take this. */
static bool is_crossed(const struct job_view *view, const struct node *node, size_t link)
{
	for (size_t i = 0; i < view->link_count; i++) {
		const struct crossing *at = view->links[i].at;
		const struct leaf *leaf = &view->usage->model.leaves[at->leaf];

		if (view->links[i].use.figures.own <= 0)
			continue;
		if (leaf->node->neighbors[at->link] == node - view->usage->model.graph.nodes)
			return true;
		if (leaf->node == node &&
		    (at->direction == WEFT_UP ? at->link == link
					      : leaf->planes[at->link] == leaf->planes[link]))
			return true;
	}
	return false;
}

static void blame_link(struct diagnosis *diagnosis, const struct node *node, size_t i, bool is_felt)
{
	const Weft__Fabric__Link *link = node->report->links[i];
	const char *far = far_name(&diagnosis->view->usage->model.graph, node, i);
	bool is_out = link->sent_loss_ppm >= link->received_loss_ppm;
	uint32_t ppm = is_out ? link->sent_loss_ppm : link->received_loss_ppm;

	if (link->up && ppm)
		blame(diagnosis, WEFT_CAUSE_LOSSY_LINK,
		      is_felt || is_crossed(diagnosis->view, node, i), node->name, link->port,
		      "is held back by a lossy link: %s's %s loses %.2g%% of what %s %s",
		      node->name, link->port, ppm / 1e4, is_out ? "it sends to" : "comes from",
		      far);
	else if (!link->up || link->flapping || link->drained)
		blame(diagnosis, WEFT_CAUSE_LOST_CAPACITY, is_felt, node->name, link->port,
		      "has lost capacity: the link from %s's %s to %s is %s", node->name,
		      link->port, far,
		      link->flapping ? "flapping"
		      : link->up     ? "drained"
				     : "down");
}

/* For each node: whether it stands for a pod that has the job. Returns how many leaves have it. */
static size_t find_pods(const struct job_view *view, bool *pods, size_t *pod_count)
{
	const struct model *model = &view->usage->model;
	size_t leaves = 0;

	for (uint32_t leaf = 0; leaf < model->lanes.leaves; leaf++) {
		if (!view->leaves[leaf])
			continue;
		leaves++;
		*pod_count += !pods[model->leaves[leaf].node->pod];
		pods[model->leaves[leaf].node->pod] = true;
	}
	return leaves;
}

/* A host that runs BGP looks like a spine, but has no agent, and only one or two of the leaves. */
static bool seems_a_host(const struct job_view *view, const struct node *node)
{
	return !node->report && node->tier == TIER_SPINE && node->named_by <= 2 &&
	       node->named_by < view->usage->model.lanes.leaves;
}

/* The job depends on its leaves' uplinks, and across pods on their spines' uplinks too. */
static void blame_faults(struct diagnosis *diagnosis)
{
	const struct job_view *view = diagnosis->view;
	const struct graph *graph = &view->usage->model.graph;
	bool *pods = must_calloc(graph->count + 1, sizeof(*pods));
	size_t pod_count = 0;
	bool uses_fabric = find_pods(view, pods, &pod_count) > 1 || view->link_count;

	for (uint32_t n = 0; uses_fabric && n < graph->reporting; n++) {
		const struct node *node = &graph->nodes[n];
		uint8_t part = part_of(view, n);
		bool matters =
			part || (node->tier == TIER_SPINE && pod_count > 1 && pods[node->pod]);

		for (size_t i = 0;
		     (matters || view->usage->has_miscabled[n]) && i < node->report->n_links; i++) {
			const char *port = node->report->links[i]->port;
			uint32_t far = node->neighbors[i];

			if ((matters || part_of(view, far)) && view->usage->has_miscabled[n] &&
			    is_miscabled(node, port))
				blame(diagnosis, WEFT_CAUSE_MISCABLED, true, node->name, port,
				      "is held back by a miscabled link: %s's %s leads to %s",
				      node->name, port, far_name(graph, node, i));
			else if (matters && far != NONE && graph->nodes[far].tier > node->tier &&
				 !seems_a_host(view, &graph->nodes[far]))
				blame_link(diagnosis, node, i, part & LEAF_IS_FULL);
		}
	}
	free(pods);
}

static void blame_contention(struct diagnosis *diagnosis, const struct job_link *link)
{
	const struct model *model = &diagnosis->view->usage->model;
	const struct node *node = model->leaves[link->at->leaf].node;
	const char *port = node->report->links[link->at->link]->port;
	const char *far = far_name(&model->graph, node, link->at->link);
	enum weft_cause kind = weft_link_contention(&link->use.figures);
	bool is_up = link->at->direction == WEFT_UP;
	char *where;

	if (kind == WEFT_CAUSE_NONE)
		return;
	where = is_up ? text_format("from %s's %s to %s", node->name, port, far)
		      : text_format("from %s to %s's %s", far, node->name, port);
	if (kind == WEFT_CAUSE_COLLISION && link->use.main_rival)
		blame(diagnosis, kind, true, node->name, port,
		      "collides with job %s on the link %s", jobs_id(link->use.main_rival), where);
	else if (kind == WEFT_CAUSE_COLLISION)
		blame(diagnosis, kind, true, node->name, port,
		      "collides with traffic of no known job on the link %s", where);
	else
		blame(diagnosis, kind, true, node->name, port,
		      "has several of its own flows on the full link %s, %s", where,
		      kind == WEFT_CAUSE_OWN_COLLISION ? "while another link has room"
						       : "and no other link has room");
	free(where);
}

static void blame_host(struct diagnosis *diagnosis)
{
	const struct job_view *view = diagnosis->view;
	double *scratch = must_calloc(view->host_count + 1, sizeof(*scratch));
	struct weft_host_rates usual;
	size_t slow = weft_slow_host(view->rates, view->host_count, &usual, scratch);
	const struct weft_host_rates *rates = &view->rates[slow];
	bool by_port;

	free(scratch);
	if (slow == view->host_count)
		return;
	by_port = rates->port_speed > 0 && rates->port_speed < usual.port_speed;
	blame(diagnosis, WEFT_CAUSE_SLOW_HOST, true, view->hosts[slow].name, NULL,
	      "is held back by nothing in the fabric, but its host %s %s %s where the others %s %s",
	      view->hosts[slow].name, by_port ? "has a port of" : "sends",
	      rate_text(by_port ? rates->port_speed : rates->total).text, by_port ? "have" : "send",
	      rate_text(by_port ? usual.port_speed : usual.total).text);
}

static void put_cause(json_object *into, const struct job_view *view, const char *name,
		      const char *words)
{
	char *sentence = text_format("Job %s %s.", view->id, words);

	put_text(into, "cause", name);
	put_text(into, "verdict", sentence);
	free(sentence);
}

static bool has_known_host(const struct job_view *view)
{
	for (size_t i = 0; i < view->host_count; i++)
		if (view->hosts[i].leaf != NONE)
			return true;
	return false;
}

void job_diagnose(const struct job_view *view, json_object *into, bool all)
{
	struct diagnosis diagnosis = { .view = view };
	json_object *list;

	blame_faults(&diagnosis);
	for (size_t i = 0; i < view->link_count; i++)
		blame_contention(&diagnosis, &view->links[i]);
	blame_host(&diagnosis);

	if (diagnosis.count)
		put_cause(into, view, cause_names[diagnosis.causes[0].kind],
			  diagnosis.causes[0].text);
	else if (!has_known_host(view))
		put_cause(into, view, "unknown", "has no host on a leaf that reports");
	else
		put_cause(
			into, view, "none",
			view->link_count
				? "is held back by nothing in the fabric"
				: "is held back by nothing in the fabric, and sends no large flow into it");
	list = all ? put_list(into, "causes") : NULL;
	for (size_t i = 0; list && i < diagnosis.count; i++) {
		const struct cause *cause = &diagnosis.causes[i];
		json_object *row = add_row(list);

		put_cause(row, view, cause_names[cause->kind], cause->text);
		put_text(row, cause->port ? "switch" : "host", cause->name);
		if (cause->port)
			put_text(row, "port", cause->port);
	}
}
