// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/arrays.h"
#include "daemon/system.h"
#include "controller/jobs.h"
#include "controller/usage.h"
#include "core/findings.h"

/* Of a link's capacity. A flow would be better off on one that is used less. */
#define ROOM_BELOW 0.4

static int compare_links(const struct crossing *a, const struct crossing *b)
{
	return COMPARE(a->leaf, b->leaf) ?: COMPARE(a->direction, b->direction) ?: COMPARE(a->link, b->link);
}

static int compare_jobs(const struct crossing *a, const struct crossing *b)
{
	return COMPARE(a->job, b->job);
}

static int compare_sources(const Weft__Fabric__Flow *a, const Weft__Fabric__Flow *b)
{
	if (a->source.len != b->source.len || !a->source.len)
		return COMPARE(a->source.len, b->source.len);
	return memcmp(a->source.data, b->source.data, a->source.len);
}

static int by_link(const void *left, const void *right)
{
	const struct crossing *a = left, *b = right;

	return compare_links(a, b) ?: compare_jobs(a, b) ?: compare_sources(a->flow, b->flow);
}

static int by_job(const void *a, const void *b)
{
	return compare_jobs(a, b) ?: compare_links(a, b);
}

bool crossings_share_link(const struct crossing *a, const struct crossing *b)
{
	return !compare_links(a, b);
}

static void add_flow(struct usage *usage, uint32_t leaf, size_t f)
{
	const struct model *model = &usage->model;
	const struct reporter *reporter = model->leaves[leaf].node->reporter;
	const Weft__Fabric__Flow *flow = reporter->report->flows[f];
	bool is_steady = weft_is_steady(&reporter->flows[f].steadiness);
	uint32_t plane = model->leaves[leaf].planes[flow->link];
	uint32_t far = model_destination(model, leaf, flow->destination);
	uint64_t job = jobs_owner(flow).job;

	usage->by_link[usage->count++] =
		(struct crossing){ job, leaf, WEFT_UP, flow->link, is_steady, flow };
	if (plane == NONE || far == model->lanes.leaves)
		return;
	for (uint32_t i = 0; i < model->leaves[far].node->report->n_links; i++)
		if (model->leaves[far].planes[i] == plane) {
			usage->by_link[usage->count++] =
				(struct crossing){ job, far, WEFT_DOWN, i, is_steady, flow };
			return;
		}
}

bool is_miscabled(const struct node *node, const char *port)
{
	for (size_t i = 0; i < node->report->n_findings; i++)
		if ((!port || !strcmp(node->report->findings[i]->port, port)) &&
		    !strcmp(node->report->findings[i]->code, weft_findings[WEFT_MISCABLED].code))
			return true;
	return false;
}

void usage_build(struct usage *usage)
{
	const struct model *model = &usage->model;
	size_t room = 1;

	model_build(&usage->model);
	usage->has_miscabled = must_calloc(model->graph.count + 1, sizeof(bool));
	for (uint32_t n = 0; n < model->graph.reporting; n++)
		usage->has_miscabled[n] = is_miscabled(&model->graph.nodes[n], NULL);
	for (uint32_t leaf = 0; leaf < model->lanes.leaves; leaf++)
		room += 2 * model->leaves[leaf].node->report->n_flows;
	usage->by_link = must_calloc(room, sizeof(*usage->by_link));
	usage->by_job = must_calloc(room, sizeof(*usage->by_job));
	usage->count = 0;
	for (uint32_t leaf = 0; leaf < model->lanes.leaves; leaf++)
		for (size_t f = 0; f < model->leaves[leaf].node->report->n_flows; f++)
			add_flow(usage, leaf, f);
	memcpy(usage->by_job, usage->by_link, usage->count * sizeof(*usage->by_job));
	qsort(usage->by_link, usage->count, sizeof(*usage->by_link), by_link);
	qsort(usage->by_job, usage->count, sizeof(*usage->by_job), by_job);
}

void usage_free(struct usage *usage)
{
	free(usage->by_link);
	free(usage->by_job);
	free(usage->has_miscabled);
	model_free(&usage->model);
}

/* The run of a sorted list that is equal to the key. Sets *end. */
static const struct crossing *
run_of(const struct crossing *list, size_t count, const struct crossing *key,
       int (*compare)(const struct crossing *, const struct crossing *),
       const struct crossing **end)
{
	const struct crossing *first =
		bsearch(key, list, count, sizeof(*list), (comparison_fn_t)compare);

	for (*end = first; first && *end < list + count && !compare(*end, key);)
		++*end;
	while (first && first > list && !compare(first - 1, key))
		first--;
	return first;
}

const struct crossing *usage_of_job(const struct usage *usage, uint64_t job,
				    const struct crossing **end)
{
	return run_of(usage->by_job, usage->count, &(struct crossing){ .job = job }, compare_jobs,
		      end);
}

static struct weft_lane reading_at(const struct model *model, const struct crossing *at,
				   uint32_t link)
{
	const struct leaf *leaf = &model->leaves[at->leaf];
	const Weft__Fabric__Link *own = leaf->node->report->links[link];

	if (at->direction == WEFT_DOWN)
		return *weft_lane(&model->lanes, at->leaf, WEFT_DOWN, leaf->planes[link]);
	return (struct weft_lane){ .capacity = link_capacity(own),
				   .sent = (double)own->sent_bytes_per_s };
}

static bool has_room_elsewhere(const struct model *model, const struct crossing *at)
{
	const struct leaf *leaf = &model->leaves[at->leaf];

	for (uint32_t i = 0; i < leaf->node->report->n_links; i++) {
		const Weft__Fabric__Link *link = leaf->node->report->links[i];

		if (leaf->planes[i] != NONE && !link->drained && !link->unused &&
		    reading_at(model, at, i).sent < ROOM_BELOW * reading_at(model, at, i).capacity)
			return true;
	}
	return false;
}

/* The planner keeps it for a whole lane, of which an uplink may be one of several. */
static double unexplained_at(const struct model *model, const struct crossing *at, double capacity)
{
	uint32_t plane = model->leaves[at->leaf].planes[at->link];
	const struct weft_floor *floor;
	const struct weft_lane *lane;

	if (plane == NONE)
		return 0;
	lane = weft_lane(&model->lanes, at->leaf, at->direction, plane);
	floor = &model->readings[lane - model->lanes.all]
			 .state->unexplained[PLANNER_FLOWS][at->direction];
	return fminf(floor->current, floor->previous) * capacity / fmax(lane->capacity, 1);
}

struct link_use usage_of_link(const struct usage *usage, const struct crossing *crossing)
{
	struct weft_lane reading = reading_at(&usage->model, crossing, crossing->link);
	const struct crossing *end,
		*first = run_of(usage->by_link, usage->count, crossing, compare_links, &end);
	struct link_use use = { .figures = { .capacity = reading.capacity, .sent = reading.sent } };
	double of_job = 0, of_sender = 0, of_main_rival = 0;

	for (const struct crossing *each = first; each < end; each++) {
		double rate = (double)each->flow->bytes_per_s;

		if (each > first && each->job != each[-1].job)
			of_job = of_sender = 0;
		/* The flows of a sender that is no faster than the link cannot hinder each other.
		 */
		if (each > first && (compare_sources(each->flow, each[-1].flow) ||
				     (double)each->flow->sender_bytes_per_s > reading.capacity))
			of_sender = 0;
		of_job += rate;
		of_sender += rate;
		if (each->job == crossing->job) {
			use.figures.own += rate;
			use.figures.own_sender = fmax(use.figures.own_sender, of_sender);
			continue;
		}
		use.figures.rivals += rate;
		if (of_job > of_main_rival) {
			of_main_rival = of_job;
			use.main_rival = each->job;
		}
	}
	use.figures.unexplained = unexplained_at(&usage->model, crossing, reading.capacity);
	use.figures.room_elsewhere =
		weft_link_is_full(&use.figures) && has_room_elsewhere(&usage->model, crossing);
	return use;
}
