// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>

#include "daemon/system.h"
#include "controller/flows.h"
#include "controller/jobs.h"
#include "controller/moves.h"
#include "core/flow.h"
#include "core/priority.h"

/*
 * A switch reports a flow for as long as it is leased. One below this part of a link is let go, but
 * not in the pause between a job's iterations, as its next burst would collide again.
 */
#define IDLE_PART 0.001
#define IDLE_MS 60000

/* One switch as a fabric of its own, in which each link is a plane. */
struct local {
	const struct node *node;
	const struct leaf *leaf; /* or NULL */
	struct weft_large_flow *flows;
	/* Each flow in the plan of the whole fabric, or NULL if it crosses no lane of that. */
	struct weft_large_flow **in_fabric;
};

static void link_lanes(struct weft_lanes *lanes, const Weft__Fabric__Telemetry *report)
{
	need_memory(weft_lanes_init(lanes, 1, report->n_links));
	for (size_t i = 0; i < report->n_links; i++)
		*weft_lane(lanes, 0, WEFT_UP, i) = (struct weft_lane){
			.capacity = link_capacity(report->links[i]),
			.sent = (double)report->links[i]->sent_bytes_per_s,
			.is_counted = report->links[i]->sent_bytes_per_s,
		};
}

static bool is_idle(const Weft__Fabric__Telemetry *report, const Weft__Fabric__Flow *flow)
{
	return (double)flow->bytes_per_s <
	       IDLE_PART * (double)report->links[flow->link]->speed_bytes_per_s;
}

static uint64_t hash_address(uint64_t hash, ProtobufCBinaryData address)
{
	return weft_hash_bytes(hash, address.data, address.len);
}

/* The flows of a server that is faster than an uplink have to be spread, so they are in none. */
static uint64_t bundle_of(const Weft__Fabric__Telemetry *report, const Weft__Fabric__Flow *flow)
{
	if (!flow->sender_bytes_per_s ||
	    flow->sender_bytes_per_s > report->links[flow->link]->speed_bytes_per_s)
		return 0;
	return hash_address(hash_address(flow->class_id, flow->source),
			    flow->destination->address) |
	       1;
}

/* color is the one that the flow's class is leased to, or 0. */
static bool may_use(const Weft__Fabric__Telemetry *report, const Weft__Fabric__Flow *flow,
		    uint32_t color, size_t link)
{
	return fabric_flow_may_use(flow, link) && link_capacity(report->links[link]) > 0 &&
	       (!color || report->links[link]->color == color);
}

/* Its class has been given another colour, and it is about to follow. */
static bool is_leaving(const struct reporter *reporter, const Weft__Fabric__Flow *flow)
{
	uint32_t color = leased_color(reporter, flow);

	return color && reporter->report->links[flow->link]->color != color;
}

/* A flow that has been told to move counts as moved, until it has had time to find a gap. */
static uint32_t expected_link(const Weft__Fabric__Telemetry *report, const Weft__Fabric__Flow *flow,
			      uint32_t color, struct flow_state *state, uint64_t now_ms)
{
	if (report->links[flow->link]->ifindex == state->ifindex)
		state->ordered_ms = 0;
	/* It may be reported on its old link until it sends again. */
	if (state->ordered_ms && (state->history.paused || is_idle(report, flow)))
		state->ordered_ms = now_ms;
	if (state->ordered_ms && now_ms - state->ordered_ms > OBEY_MS) {
		state->ordered_ms = 0;
		state->spared_until_ms = now_ms + SPARE_MS;
	}
	for (size_t i = 0; state->ordered_ms && i < report->n_links; i++)
		if (report->links[i]->ifindex == state->ifindex && may_use(report, flow, color, i))
			return i;
	state->ordered_ms = 0;
	return flow->link;
}

static void read_local(struct local *local, uint64_t now_ms)
{
	const Weft__Fabric__Telemetry *report = local->node->report;
	struct weft_lanes lanes;

	for (size_t f = 0; f < report->n_flows; f++) {
		struct flow_state *state = &local->node->reporter->flows[f];
		struct weft_large_flow *flow = &local->flows[f];
		uint32_t color = leased_color(local->node->reporter, report->flows[f]);

		flow->destination = 1;
		flow->plane = expected_link(report, report->flows[f], color, state, now_ms);
		if (is_leaving(local->node->reporter, report->flows[f]))
			continue;
		flow->rate = (double)report->flows[f]->bytes_per_s;
		flow->rate_is_old = state->rate_is_old;
		flow->bundle = bundle_of(report, report->flows[f]);
		flow->history = state->history;
		for (size_t i = 0; i < report->n_links; i++) {
			flow->max_rate = fmax(flow->max_rate, link_capacity(report->links[i]));
			if (now_ms >= state->spared_until_ms &&
			    may_use(report, report->flows[f], color, i))
				weft_planes_add(&flow->allowed, i);
		}
	}
	link_lanes(&lanes, report);
	need_memory(weft_estimate_demands(&lanes, local->flows, report->n_flows));
	weft_lanes_free(&lanes);
}

static void add_measured(struct model *model, const struct weft_large_flow *flow, uint32_t plane)
{
	if (plane == NONE)
		return;
	weft_lane(&model->lanes, flow->source, WEFT_UP, plane)->load += flow->rate;
	weft_lane(&model->lanes, flow->destination, WEFT_DOWN, plane)->load += flow->rate;
}

/* Appends the leaf's flows at `next`, and returns the new end. */
static struct weft_large_flow *add_to_fabric(struct model *model, struct local *local,
					     struct weft_large_flow *next)
{
	const Weft__Fabric__Telemetry *report = local->node->report;
	const uint32_t *planes = local->leaf->planes;
	uint32_t source = local->leaf - model->leaves;

	for (size_t f = 0; f < report->n_flows; f++) {
		const struct weft_large_flow *flow = &local->flows[f];

		if (planes[flow->plane] == NONE ||
		    is_leaving(local->node->reporter, report->flows[f]))
			continue;
		*next = (struct weft_large_flow){
			.source = source,
			.destination =
				model_destination(model, source, report->flows[f]->destination),
			.plane = planes[flow->plane],
			.rate = flow->rate,
			.max_rate = flow->max_rate,
			.rate_is_old = flow->rate_is_old,
			.bundle = flow->bundle,
			.history = local->node->reporter->flows[f].history,
			.priority =
				jobs_have_priority() ? jobs_owner(report->flows[f]).priority : 0,
		};
		if (next->priority && next->bundle) {
			next->nics[WEFT_UP] = hash_address(source, report->flows[f]->source) | 1;
			next->nics[WEFT_DOWN] =
				hash_address(0, report->flows[f]->destination->address) | 1;
		}
		for (size_t i = 0; i < report->n_links; i++)
			if (weft_planes_have(&flow->allowed, i) && planes[i] != NONE)
				weft_planes_add(&next->allowed, planes[i]);
		add_measured(model, next, planes[report->flows[f]->link]);
		local->in_fabric[f] = next++;
	}
	return next;
}

/* Leaves a flow only the links into its plane, or to its neighbour, and starts it on one. */
static void narrow(const struct local *local, size_t f, double *loads)
{
	const struct weft_large_flow *planned = local->in_fabric[f];
	const uint32_t *keys =
		planned && local->leaf ? local->leaf->planes : local->node->neighbors;
	struct weft_large_flow *flow = &local->flows[f];
	uint32_t key = planned ? planned->planned : keys[flow->plane], emptiest = NONE;
	struct weft_planes allowed = { 0 };

	for (size_t i = 0; key != NONE && i < local->node->report->n_links; i++)
		if (keys[i] == key && weft_planes_have(&flow->allowed, i)) {
			weft_planes_add(&allowed, i);
			if (emptiest == NONE || loads[i] < loads[emptiest])
				emptiest = i;
		}
	flow->allowed = allowed;
	if (keys[flow->plane] != key && emptiest != NONE) {
		loads[flow->plane] -= flow->demand;
		loads[emptiest] += flow->demand;
		flow->plane = emptiest;
	}
}

static const char *reason_to_move(const struct weft_large_flow *flow)
{
	if (flow->displaced)
		return flow->priority
			       ? "its job has priority, and gets links of its own"
			       : "to give way to a job with priority, or to return from that";
	if (flow->joins)
		return "to join the other flows between its two hosts";
	return flow->makes_room ? "to make room for a flow that collided"
				: "it shared a full link with other traffic";
}

static const char *reason_to_stay(const struct flow_state *state, uint64_t now_ms)
{
	return now_ms < state->spared_until_ms ? "it found no gap to move in" : "kept where it was";
}

static void decide(const struct local *local, size_t f, uint64_t now_ms)
{
	const struct weft_large_flow *flow = &local->flows[f], *planned = local->in_fabric[f];
	struct reporter *reporter = local->node->reporter;
	const Weft__Fabric__Flow *reported = reporter->report->flows[f];
	const Weft__Fabric__Link *from = reporter->report->links[reported->link];
	const Weft__Fabric__Link *to = reporter->report->links[flow->planned];
	struct flow_state *state = &reporter->flows[f];
	char text[FLOW_TEXT_SIZE];

	state->history = flow->history;
	if (planned)
		state->history.moves = fmax(flow->history.moves, planned->history.moves);
	state->rate_is_old = true;
	state->crowded = flow->crowded || (planned && planned->crowded);
	if (!is_idle(reporter->report, reported) || to != from)
		state->busy_ms = now_ms;
	/* The controller before us placed it, and we have taken over in its pause. */
	if (!state->busy_ms && reported->placer == WEFT__FABRIC__PLACER__PLACER_CONTROLLER)
		state->busy_ms = now_ms;
	if (to == from && (!planned || !state->busy_ms || now_ms - state->busy_ms > IDLE_MS)) {
		reporter->decided |= state->ifindex != 0;
		state->ifindex = 0;
		return;
	}
	if (state->ifindex == to->ifindex)
		return;
	reporter->decided = true;
	state->ifindex = to->ifindex;
	if (to == from) {
		state->ordered_ms = 0;
		state->reason = reason_to_stay(state, now_ms);
		return;
	}
	state->ordered_ms = now_ms;
	state->reason = reason_to_move(
		planned && (planned->displaced || planned->planned != planned->plane) ? planned
										      : flow);
	moves_add(&(struct move){ MOVE_FLOW, now_ms, reporter->name, flow_text(reported, text),
				  from->port, to->port, state->reason });
}

static void choose_links(const struct local *local, uint64_t now_ms)
{
	const Weft__Fabric__Telemetry *report = local->node->report;
	double loads[FABRIC_MAX_LINKS] = { 0 };
	struct weft_lanes lanes;

	for (size_t f = 0; f < report->n_flows; f++)
		loads[local->flows[f].plane] += local->flows[f].demand;
	for (size_t f = 0; f < report->n_flows; f++)
		narrow(local, f, loads);
	link_lanes(&lanes, report);
	need_memory(weft_plan_flows(&lanes, local->flows, report->n_flows));
	weft_lanes_free(&lanes);
	for (size_t f = 0; f < report->n_flows; f++)
		decide(local, f, now_ms);
}

/* A flow may be held back by a full lane, or by one full link of several: the higher guess wins. */
static void agree_on_demands(const struct local *local)
{
	for (size_t f = 0; f < local->node->report->n_flows; f++) {
		struct weft_large_flow *here = &local->flows[f], *there = local->in_fabric[f];
		const struct weft_large_flow *higher;

		if (!there)
			continue;
		higher = !weft_flow_runs_freely(here) && (weft_flow_runs_freely(there) ||
							  here->demand > there->demand)
				 ? here
				 : there;
		here->demand = there->demand = higher->demand;
		here->history = there->history = higher->history;
	}
}

/* Flows that have given way are crowded, and in bursts that need not show. So they are sent back.
 */
static void return_home(const struct model *model, const struct local *local)
{
	const Weft__Fabric__Telemetry *report = local->node->report;

	for (size_t f = 0; f < report->n_flows; f++) {
		struct weft_large_flow *flow = local->in_fabric[f];
		struct flow_state *state = &local->node->reporter->flows[f];

		if (!flow)
			continue;
		if (flow->displaced && !flow->priority && !state->home_ifindex)
			state->home_ifindex = report->links[report->flows[f]->link]->ifindex;
		for (size_t i = 0; state->home_ifindex && !flow->displaced && i < report->n_links;
		     i++) {
			uint32_t plane = local->leaf->planes[i];

			if (report->links[i]->ifindex != state->home_ifindex || plane == NONE ||
			    !weft_flow_may_use(&model->lanes, flow, plane))
				continue;
			flow->displaced = plane != flow->plane;
			flow->plane = plane;
			state->home_ifindex = 0;
		}
	}
}

void flows_place(struct model *model, uint64_t now_ms)
{
	struct local *locals = must_calloc(model->graph.reporting, sizeof(*locals)), *end = locals;
	struct weft_large_flow *all, *next;
	size_t total = 0;

	for (uint32_t n = 0; n < model->graph.reporting; n++)
		total += model->graph.nodes[n].report->n_flows;
	all = next = must_calloc(total, sizeof(*all));

	model_clear_loads(model);
	for (uint32_t n = 0; n < model->graph.reporting; n++) {
		const struct node *node = &model->graph.nodes[n];
		uint32_t leaf = model->leaf_of_node[n];

		if (!node->report->n_flows)
			continue;
		*end = (struct local){
			node,
			leaf == NONE ? NULL : &model->leaves[leaf],
			must_calloc(node->report->n_flows, sizeof(*end->flows)),
			must_calloc(node->report->n_flows, sizeof(*end->in_fabric)),
		};
		read_local(end, now_ms);
		if (end->leaf)
			next = add_to_fabric(model, end, next);
		end++;
	}
	model_keep_unexplained(model, PLANNER_FLOWS, now_ms);

	need_memory(weft_estimate_demands(&model->lanes, all, next - all));
	for (struct local *local = locals; local < end; local++)
		agree_on_demands(local);
	need_memory(weft_give_priority(&model->lanes, all, next - all));
	for (struct local *local = locals; local < end; local++)
		return_home(model, local);
	need_memory(weft_plan_flows(&model->lanes, all, next - all));
	for (struct local *local = locals; local < end; local++) {
		choose_links(local, now_ms);
		free(local->flows);
		free(local->in_fabric);
	}
	free(locals);
	free(all);
}
