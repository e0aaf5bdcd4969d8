// SPDX-License-Identifier: GPL-2.0-or-later
/* The graph in the planners' terms: leaves, planes and the lanes between them. */
#ifndef WEFT_CONTROLLER_MODEL_H
#define WEFT_CONTROLLER_MODEL_H

#include "controller/graph.h"

struct leaf {
	const struct node *node;
	uint32_t *planes; /* for each link: a plane, or NONE if it leads to no spine */
	struct weft_planes attached;
	bool has_undrained_uplink;
};

struct lane_reading {
	bool spine_reports;
	double spine_capacity;	  /* of a downlink, as the spine reports it */
	double used_capacity;	  /* of the uplinks that BGP lets the leaf send on */
	struct link_state *state; /* of its first link at the leaf, or NULL if it has none */
};

struct model {
	struct graph graph;
	struct weft_lanes lanes;
	struct lane_reading *readings; /* parallel to the lanes */
	struct leaf *leaves;
	uint32_t *leaf_of_node; /* or NONE */
	uint32_t plane_groups[WEFT_MAX_PLANES];
};

void model_build(struct model *model);
void model_free(struct model *model);

/* The leaf that a packet goes to, or the one that stands for all unknown destinations. */
uint32_t model_destination(const struct model *model, uint32_t leaf,
			   const Weft__Fabric__Destination *destination);

void model_clear_loads(struct model *model);

/* Replaces the loads, which a planner has accounted for, with what is measured beyond them. */
void model_keep_unexplained(struct model *model, enum planner planner, uint64_t now_ms);

/* Ends the program if a function of core/ has run out of memory. */
void need_memory(bool succeeded);

static inline double link_capacity(const Weft__Fabric__Link *link)
{
	return link->up ? (double)link->speed_bytes_per_s : 0;
}

#endif
