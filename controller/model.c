// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/system.h"
#include "controller/model.h"

void need_memory(bool succeeded)
{
	if (!succeeded)
		must_have(NULL);
}

static struct lane_reading *reading_of(const struct model *model, uint32_t leaf,
				       enum weft_direction direction, uint32_t plane)
{
	return &model->readings[weft_lane(&model->lanes, leaf, direction, plane) -
				model->lanes.all];
}

/* A spine with sessions of several colours is a plane for each. */
static uint32_t find_or_add_plane(struct model *model, uint32_t group, uint32_t color)
{
	struct weft_lanes *lanes = &model->lanes;

	for (uint32_t plane = 0; plane < lanes->planes; plane++)
		if (model->plane_groups[plane] == group && lanes->colors[plane] == color)
			return plane;
	if (lanes->planes == WEFT_MAX_PLANES)
		return NONE;
	model->plane_groups[lanes->planes] = group;
	lanes->colors[lanes->planes] = color;
	return lanes->planes++;
}

/* The group of the spine that a leaf's link leads to, or NONE. */
static uint32_t group_beyond(const struct model *model, const struct leaf *leaf, size_t link)
{
	uint32_t far = leaf->node->neighbors[link];

	if (far == NONE || model->graph.nodes[far].tier != TIER_SPINE)
		return NONE;
	return model->graph.nodes[far].group;
}

static void attach_leaf(struct model *model, struct leaf *leaf)
{
	const Weft__Fabric__Telemetry *report = leaf->node->report;

	leaf->attached = (struct weft_planes){ 0 };
	for (size_t i = 0; i < report->n_links; i++) {
		const Weft__Fabric__Link *link = report->links[i];
		uint32_t group = group_beyond(model, leaf, i);

		leaf->planes[i] =
			group == NONE ? NONE : find_or_add_plane(model, group, link->color);
		if (leaf->planes[i] == NONE)
			continue;
		weft_planes_add(&leaf->attached, leaf->planes[i]);
		leaf->has_undrained_uplink |= link->up && !link->drained;
	}
}

struct attachment {
	uint64_t plane; /* its group, and then its colour */
	uint32_t leaf, leaves;
};

static int by_plane_and_leaf(const void *left, const void *right)
{
	const struct attachment *a = left, *b = right;

	if (a->plane != b->plane)
		return a->plane < b->plane ? -1 : 1;
	return (a->leaf > b->leaf) - (a->leaf < b->leaf);
}

static int most_leaves_first(const void *left, const void *right)
{
	const struct attachment *a = left, *b = right;

	if (a->leaves != b->leaves)
		return a->leaves > b->leaves ? -1 : 1;
	return by_plane_and_leaf(a, b);
}

/* With too many planes, one leaf's BGP hosts or false neighbours must not crowd out the spines. */
static void keep_planes_with_most_leaves(struct model *model, uint32_t leaves)
{
	struct attachment *all;
	size_t count = 0;

	for (uint32_t n = 0; n < leaves; n++)
		count += model->leaves[n].node->report->n_links;
	all = must_calloc(count, sizeof(*all));
	count = 0;
	for (uint32_t n = 0; n < leaves; n++)
		for (size_t i = 0; i < model->leaves[n].node->report->n_links; i++) {
			uint64_t group = group_beyond(model, &model->leaves[n], i);
			uint32_t color = model->leaves[n].node->report->links[i]->color;

			if (group != NONE)
				all[count++] = (struct attachment){ group << 32 | color, n, 1 };
		}

	/* A plane's last attachment ends up with its number of leaves. */
	qsort(all, count, sizeof(*all), by_plane_and_leaf);
	for (size_t i = 1; i < count; i++)
		if (all[i].plane == all[i - 1].plane)
			all[i].leaves = all[i - 1].leaves + (all[i].leaf != all[i - 1].leaf);
	qsort(all, count, sizeof(*all), most_leaves_first);

	model->lanes.planes = 0;
	for (size_t i = 0; i < count && model->lanes.planes < WEFT_MAX_PLANES; i++)
		find_or_add_plane(model, all[i].plane >> 32, (uint32_t)all[i].plane);
	for (uint32_t n = 0; n < leaves; n++)
		attach_leaf(model, &model->leaves[n]);
	free(all);
}

static void add_leaf(struct model *model, struct leaf *leaf, const struct node *node)
{
	leaf->node = node;
	leaf->planes = must_calloc(node->report->n_links, sizeof(*leaf->planes));
	attach_leaf(model, leaf);
}

/* A drained link has no capacity, unless its leaf has no other: the last path is never drained. */
static double undrained_capacity(const Weft__Fabric__Link *link, const struct leaf *leaf)
{
	return link->drained && leaf->has_undrained_uplink ? 0 : link_capacity(link);
}

static bool is_exclusive(const Weft__Fabric__Telemetry *report, uint32_t number)
{
	const Weft__Fabric__Color *color = report ? color_find(report, number) : NULL;

	return color && color->exclusive;
}

static void read_leaf(struct model *model, uint32_t number)
{
	const struct leaf *leaf = &model->leaves[number];
	const struct node *node = leaf->node;

	for (size_t i = 0; i < node->report->n_links; i++) {
		const Weft__Fabric__Link *link = node->report->links[i];
		uint32_t plane = leaf->planes[i];

		if (plane == NONE)
			continue;
		for (int direction = WEFT_UP; direction <= WEFT_DOWN; direction++) {
			struct weft_lane *lane = weft_lane(&model->lanes, number, direction, plane);
			struct lane_reading *reading = reading_of(model, number, direction, plane);

			lane->capacity += undrained_capacity(link, leaf);
			reading->used_capacity += link->unused ? 0 : undrained_capacity(link, leaf);
			lane->exclusive |=
				is_exclusive(node->report, link->color) ||
				is_exclusive(model->graph.nodes[node->neighbors[i]].report,
					     link->color);
			if (!reading->state)
				reading->state = &node->reporter->links[i];
		}
		weft_lane(&model->lanes, number, WEFT_UP, plane)->sent +=
			(double)link->sent_bytes_per_s;
	}
}

/* The two ends of a session need not both be coloured. */
static uint32_t plane_towards(const struct leaf *leaf, uint32_t spine, uint32_t color)
{
	uint32_t plane = NONE;

	for (size_t i = 0; i < leaf->node->report->n_links; i++)
		if (leaf->node->neighbors[i] == spine &&
		    (plane == NONE || leaf->node->report->links[i]->color == color))
			plane = leaf->planes[i];
	return plane;
}

static void read_spine(struct model *model, uint32_t spine)
{
	const struct node *node = &model->graph.nodes[spine];

	for (size_t i = 0; i < node->report->n_links; i++) {
		const Weft__Fabric__Link *link = node->report->links[i];
		uint32_t far = node->neighbors[i], plane = NONE;
		uint32_t leaf = far == NONE ? NONE : model->leaf_of_node[far];
		struct lane_reading *reading;

		if (leaf != NONE)
			plane = plane_towards(&model->leaves[leaf], spine, link->color);
		if (plane == NONE)
			continue;
		reading = reading_of(model, leaf, WEFT_DOWN, plane);
		reading->spine_reports = true;
		weft_lane(&model->lanes, leaf, WEFT_DOWN, plane)->sent +=
			(double)link->sent_bytes_per_s;
		reading->spine_capacity += undrained_capacity(link, &model->leaves[leaf]);
	}
}

/* Whichever end reports a loss first is believed. */
static void take_the_lesser_end(struct model *model)
{
	for (uint32_t leaf = 0; leaf < model->lanes.leaves; leaf++)
		for (uint32_t plane = 0; plane < model->lanes.planes; plane++) {
			const struct lane_reading *far = reading_of(model, leaf, WEFT_DOWN, plane);
			struct weft_lane *up = weft_lane(&model->lanes, leaf, WEFT_UP, plane);

			if (far->spine_reports)
				up->capacity = fmin(up->capacity, far->spine_capacity);
			weft_lane(&model->lanes, leaf, WEFT_DOWN, plane)->capacity = up->capacity;
			up->capacity = fmin(up->capacity,
					    reading_of(model, leaf, WEFT_UP, plane)->used_capacity);
		}
}

void model_build(struct model *model)
{
	struct graph *graph = &model->graph;
	struct weft_lanes found;
	uint32_t leaves = 0;

	*model = (struct model){ 0 };
	graph_build(graph);
	model->leaves = must_calloc(graph->reporting, sizeof(*model->leaves));
	model->leaf_of_node = must_calloc(graph->count, sizeof(*model->leaf_of_node));
	for (uint32_t n = 0; n < graph->count; n++) {
		bool is_leaf = graph->nodes[n].report && graph->nodes[n].tier == TIER_LEAF;

		model->leaf_of_node[n] = is_leaf ? leaves : NONE;
		if (is_leaf)
			add_leaf(model, &model->leaves[leaves++], &graph->nodes[n]);
	}
	if (model->lanes.planes == WEFT_MAX_PLANES)
		keep_planes_with_most_leaves(model, leaves);

	found = model->lanes;
	need_memory(weft_lanes_init(&model->lanes, leaves, found.planes));
	memcpy(model->lanes.colors, found.colors, sizeof(found.colors));
	model->readings = must_calloc(weft_lane_count(&model->lanes), sizeof(*model->readings));

	for (uint32_t leaf = 0; leaf < leaves; leaf++)
		read_leaf(model, leaf);
	for (uint32_t n = 0; n < graph->reporting; n++)
		if (graph->nodes[n].tier == TIER_SPINE)
			read_spine(model, n);
	take_the_lesser_end(model);
}

void model_free(struct model *model)
{
	for (uint32_t leaf = 0; leaf < model->lanes.leaves; leaf++)
		free(model->leaves[leaf].planes);
	free(model->leaves);
	free(model->leaf_of_node);
	free(model->readings);
	weft_lanes_free(&model->lanes);
	graph_free(&model->graph);
}

uint32_t model_destination(const struct model *model, uint32_t leaf,
			   const Weft__Fabric__Destination *destination)
{
	uint32_t node = node_of_destination(&model->graph, destination);
	uint32_t far = node == NONE ? NONE : model->leaf_of_node[node];

	/* With no plane in common, the way between the two is one that we cannot see. */
	for (size_t i = 0; far != NONE && i < WEFT_MAX_PLANES / 64; i++)
		if (model->leaves[leaf].attached.words[i] & model->leaves[far].attached.words[i])
			return far;
	return model->lanes.leaves;
}

void model_clear_loads(struct model *model)
{
	for (size_t i = 0; i < weft_lane_count(&model->lanes); i++)
		model->lanes.all[i].load = 0;
}

void model_keep_unexplained(struct model *model, enum planner planner, uint64_t now_ms)
{
	for (size_t i = 0; i < weft_lane_count(&model->lanes); i++) {
		const struct lane_reading *reading = &model->readings[i];
		struct weft_lane *lane = &model->lanes.all[i];
		size_t direction = i / model->lanes.planes % 2;
		double rest = 0;

		if (reading->state)
			rest = weft_floor_update(&reading->state->unexplained[planner][direction],
						 lane->sent - lane->load, now_ms);
		lane->load = rest;
		/* A back end that cannot read a port reports nothing sent. */
		lane->is_counted = lane->sent > 0;
	}
}
