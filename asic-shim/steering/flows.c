// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "asic-shim/moves.h"
#include "asic-shim/sets.h"
#include "asic-shim/steering/advice.h"
#include "asic-shim/steering/flows.h"
#include "asic-shim/steering/identity.h"
#include "asic-shim/system.h"

/* For an entry that only measures. */
#define UNPLACED_IDLE_NS (3 * NS_PER_S)
/* Without the agent, nothing is known of the queues beyond this switch. */
#define BLIND_GAP_NS (100 * NS_PER_MS)
/* After a restart of the shim, the agent and the controller get this long to speak again. */
#define INHERITED_NS (5 * NS_PER_S)

struct wish {
	struct backend_place place;
	Weft__Placer placer;
	const char *reason; /* NULL to keep the flow's */
	const Weft__MoveTerms *terms;
};

struct flow_totals flow_totals;

static struct flow **slots;
static size_t slot_count;
static uint64_t automatic_idle_ns;

void flows_configure(uint64_t idle_ns)
{
	automatic_idle_ns = idle_ns;
}

static bool same_place(struct backend_place a, struct backend_place b)
{
	return a.class_id == b.class_id && a.ifindex == b.ifindex;
}

static bool is_placed(const struct flow *flow)
{
	return flow->seen.place.class_id || flow->seen.place.ifindex;
}

static void credit(struct flow *flow, Weft__Placer placer, const char *reason)
{
	flow->placer = placer;
	if (reason && strcmp(flow->reason, reason) != 0)
		snprintf(flow->reason, sizeof(flow->reason), "%s", reason);
}

static void forget(size_t slot)
{
	flow_totals.count -= slots[slot] != NULL;
	free(slots[slot]);
	slots[slot] = NULL;
}

static struct flow *welcome(size_t slot, const struct backend_flow *seen, uint64_t now_ns)
{
	const struct set *set = sets_find(seen->path_set);
	const Weft__Offer *offer = set ? advice_for_origin(set->wanted->origin) : NULL;
	struct flow *flow = must_calloc(1, sizeof(*flow));

	forget(slot);
	slots[slot] = flow;
	flow_totals.count++;
	flow->seen = *seen;
	flow->is_new = flow_is_automatic(flow) && seen->has_qp && !seen->inherited;
	flow_totals.new_queue_pairs += flow->is_new;
	flow->gap_ns = BLIND_GAP_NS;
	if (!is_placed(flow))
		return flow;

	flow->own_class_id = seen->offered_class_id;
	flow->placer = seen->place.ifindex || seen->place.class_id != flow->own_class_id
			       ? WEFT__PLACER__PLACER_CONTROLLER
			       : WEFT__PLACER__PLACER_AGENT;
	if (seen->inherited) {
		flow->spared_until_ns = now_ns + INHERITED_NS;
		credit(flow, flow->placer, "before weft-shim restarted");
	} else if (offer) {
		credit(flow, flow->placer, offer->reason);
	}
	return flow;
}

static bool is_idle(const struct flow *flow, uint64_t now_ns)
{
	bool kept = flow_is_automatic(flow) || is_placed(flow);

	return now_ns >= flow->seen.last_used_ns + (kept ? automatic_idle_ns : UNPLACED_IDLE_NS);
}

void flows_sample(void)
{
	uint64_t now_ns = monotonic_ns();
	struct backend_flow seen;

	if (!slots) {
		slot_count = backend->flows->size();
		slots = must_calloc(slot_count, sizeof(*slots));
	}
	for (size_t slot = 0; slot < slot_count; slot++) {
		struct flow *flow = slots[slot];

		if (!backend->flows->read(slot, &seen))
			continue;
		if (flow && flow->seen.id == seen.id)
			flow->is_new = false;
		else
			flow = welcome(slot, &seen, now_ns);
		flow->seen = seen;
		rate_sample(&flow->rate, seen.bytes, now_ns);
		if (is_idle(flow, now_ns)) {
			backend->flows->remove(slot);
			forget(slot);
		}
	}
}

/* NULL unless its colour has a path for this flow. */
static const struct class_decision *class_decision_of(const struct flow *flow,
						      const struct set *set)
{
	const struct class_decision *decision =
		flow_is_automatic(flow) ? decisions_for_class(flow->seen.sequence, flow->seen.table)
					: NULL;

	return decision && set_class_weight(set, decision->class_id) ? decision : NULL;
}

const struct group *flow_choices(const struct flow *flow)
{
	const struct set *set = sets_find(flow->seen.path_set);
	const struct class_decision *decision = class_decision_of(flow, set);

	if (!flow->seen.has_qp)
		return NULL;
	if (!flow_is_automatic(flow))
		return set_serving_group(set, flow->seen.rule_class_id);
	return set_serving_group(set, decision ? decision->class_id : WEFT_DEFAULT_CLASS);
}

static const struct flow_decision *flow_decision_of(const struct flow *flow)
{
	struct flow_decision *decision = decisions_for_flow(flow->seen.id);
	const struct group *group = decision ? flow_choices(flow) : NULL;

	if (!decision)
		return NULL;
	decision->refusal = "that port is not among its paths";
	for (size_t i = 0; group && i < group->count; i++)
		if (group->members[i].live_weight &&
		    group->members[i].nexthop.ifindex == decision->message->ifindex)
			decision->refusal = NULL;
	return decision->refusal ? NULL : decision;
}

/* A flow returns to the agent's colour only while that is still on offer. */
static void review_own_class(struct flow *flow)
{
	const struct weft_offer *offer;

	if (!flow->own_class_id)
		return;
	if (!flow->seen.offered_class_id || !identity_class_is_shared(flow->own_class_id)) {
		flow->own_class_id = WEFT_DEFAULT_CLASS;
	} else if (flow->seen.place.class_id != flow->own_class_id) {
		offer = advice_for_set(flow->seen.path_set);
		if (!offer || weft_offer_share(offer, flow->own_class_id) == 0)
			flow->own_class_id = offer ? flow->seen.place.class_id : WEFT_DEFAULT_CLASS;
	}
}

static struct wish wish_for(const struct flow *flow, const struct set *set)
{
	static const Weft__MoveTerms any_gap = WEFT__MOVE_TERMS__INIT;
	const struct class_decision *class = class_decision_of(flow, set);
	const Weft__FlowDecision *port = flow->decision ? flow->decision->message : NULL;
	bool was_agent = flow->placer == WEFT__PLACER__PLACER_AGENT;

	if (port)
		return (struct wish){ { class ? class->class_id : 0, port->ifindex },
				      WEFT__PLACER__PLACER_CONTROLLER,
				      port->reason,
				      port->terms ?: &any_gap };
	if (class)
		return (struct wish){ { class->class_id, 0 },
				      WEFT__PLACER__PLACER_CONTROLLER,
				      class->message->reason,
				      class->message->terms ?: &any_gap };
	/* One that is there already is left for the data path to take off a dead colour. */
	if (advice_in_force() && flow->own_class_id &&
	    (flow->seen.place.class_id == flow->own_class_id ||
	     set_class_weight(set, flow->own_class_id)))
		return (struct wish){ { flow->own_class_id, 0 },
				      WEFT__PLACER__PLACER_AGENT,
				      was_agent ? NULL : "the controller has released it",
				      NULL };
	return (struct wish){ .placer = WEFT__PLACER__PLACER_HASH, .reason = "" };
}

/* Long enough for what it has already sent to get clear. */
static uint64_t gap_needed_ns(const struct flow *flow, const struct set *set)
{
	const Weft__Offer *offer = advice_for_origin(flow->origin);

	return flow->gap_ns + loads_port_delay_ns(flow->seen.ifindex) +
	       ((uint64_t)set->wanted->move_gap_us + (offer ? offer->spread_us : 0)) * NS_PER_US;
}

static void steer(size_t slot, struct flow *flow, uint64_t now_ns)
{
	const struct set *set = sets_find(flow->seen.path_set);
	struct backend_flow *seen = &flow->seen;
	struct wish wish;

	flow->decision = flow_decision_of(flow);
	/* Its next packet will name its new set. */
	if (!set)
		return;
	flow->origin = set->wanted->origin;
	review_own_class(flow);
	wish = wish_for(flow, set);
	if (wish.terms) {
		flow->gap_ns = wish.terms->gap_us * NS_PER_US;
		flow->force_ns = wish.terms->force_ms * NS_PER_MS;
		flow->spared_until_ns = 0;
	}
	if (now_ns < flow->spared_until_ns)
		return;

	/* To be held on the port where it is takes no gap. Nor does leaving an exclusive colour. */
	if (same_place(seen->place, wish.place) ||
	    (wish.place.ifindex && wish.place.ifindex == seen->ifindex) ||
	    (seen->place.class_id && !identity_class_is_shared(seen->place.class_id))) {
		if (!same_place(seen->place, wish.place) || !same_place(seen->target, wish.place))
			backend->flows->move(slot, wish.place, 0, 0);
		seen->place = seen->target = wish.place;
		credit(flow, wish.placer, wish.reason);
		if (!wish.terms) {
			flow->gap_ns = BLIND_GAP_NS;
			flow->force_ns = 0;
		}
		return;
	}

	if (!same_place(seen->target, wish.place) || !flow->deadline_ns ||
	    (flow->deadline_ns == MOVES_NEVER) != !flow->force_ns)
		flow->deadline_ns = moves_deadline_ns(now_ns, flow->force_ns ?: MOVES_NEVER);
	backend->flows->move(slot, wish.place, gap_needed_ns(flow, set), flow->deadline_ns);
	seen->target = wish.place;
	if (!is_placed(flow))
		credit(flow, WEFT__PLACER__PLACER_HASH, "");
}

void flows_steer(void)
{
	uint64_t now_ns = monotonic_ns();

	flow_totals.on_ports = 0;
	for (size_t slot = 0; slot < slot_count; slot++) {
		struct flow *flow = slots[slot];

		if (!flow)
			continue;
		backend->flows->read(slot, &flow->seen);
		steer(slot, flow, now_ns);
		flow_totals.on_ports += !flow_is_automatic(flow) && is_placed(flow);
	}
}

const struct flow *flows_next(size_t *cursor)
{
	while (*cursor < slot_count)
		if (slots[(*cursor)++])
			return slots[*cursor - 1];
	return NULL;
}

void flows_close(void)
{
	for (size_t slot = 0; slot < slot_count; slot++)
		forget(slot);
	free(slots);
	slots = NULL;
	slot_count = 0;
}
