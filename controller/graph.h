// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The switches and cables that the reports describe, and each switch's tier. It points into the
 * reports, so it is built anew for each use and freed before the next one arrives.
 *
 * A switch is known by the name in its certificate. Its router ID is only its own word, so every
 * switch that reports has a node, whatever the others claim.
 */
#ifndef WEFT_CONTROLLER_GRAPH_H
#define WEFT_CONTROLLER_GRAPH_H

#include "controller/switches.h"
#include "core/address.h"

#define NONE UINT32_MAX

enum tier {
	TIER_LEAF,
	TIER_SPINE,
	TIER_SUPER_SPINE,
};

struct node {
	uint32_t router_id;
	bool has_duplicate_id; /* several switches report it */
	const char *name;      /* may be empty */
	/* Both NULL for a switch that only its neighbours tell of. */
	struct reporter *reporter;
	const Weft__Fabric__Telemetry *report;
	uint32_t *neighbors; /* for each link: a node, or NONE */
	uint32_t named_by;   /* how many switches have it for a neighbour */
	const struct node *last_named_by;
	enum tier tier;
	uint32_t group; /* a node that stands for all those in its plane */
	uint32_t pod;	/* the same for the leaves and spines that are joined */
};

struct origin {
	struct weft_prefix prefix;
	uint32_t nodes[2]; /* the first two that have it */
	uint32_t owners;
};

struct graph {
	struct node *nodes; /* first those that report, by name */
	uint32_t count, reporting;
	struct origin *origins; /* sorted */
	size_t origin_count;
	bool has_length[2][129]; /* IPv4, then IPv6 */
};

void graph_build(struct graph *graph);
void graph_free(struct graph *graph);

/* The switch that reports under that name, or NONE. */
uint32_t node_named(const struct graph *graph, const char *name);

/* Its name, or else its router ID. */
struct node_label {
	char text[FABRIC_MAX_TEXT + 1];
} node_label(const struct node *node);

/* The other end of a node's link, or NULL if that is not reported or cannot be told. */
const Weft__Fabric__Link *far_end_of(const struct graph *graph, const struct node *node,
				     size_t link);

/* The parts of graph_build(). */
void origins_collect(struct graph *graph);
void tiers_assign(struct graph *graph);

/* For one that a switch has reported. */
const struct origin *origin_of_prefix(const struct graph *graph,
				      const Weft__Fabric__Prefix *prefix);
/* The node, or NONE if there is no single one. */
uint32_t node_of_destination(const struct graph *graph,
			     const Weft__Fabric__Destination *destination);

#endif
