// SPDX-License-Identifier: GPL-2.0-or-later
/* All that the controller knows, as the JSON that the page draws. */
#ifndef WEFT_CONTROLLER_STATE_H
#define WEFT_CONTROLLER_STATE_H

#include "daemon/json.h"
#include "controller/graph.h"

/* For json_object_put(). */
json_object *state_describe(uint64_t now_ms);

/* The part about switches, links, colours, tenants and flows. */
void state_add_fabric(json_object *state, uint64_t now_ms);

/* The first so many "findings", problems first, and how many there are. */
void state_add_findings(json_object *state, size_t limit);

void state_add_topology(json_object *state);

/* Rows that several views share. */
void state_put_switch(json_object *row, const struct node *node);
void state_put_link_figures(json_object *row, const Weft__Fabric__Link *link);
void state_put_flow(json_object *row, const struct graph *graph, const struct node *node,
		    const Weft__Fabric__Flow *flow);

#endif
