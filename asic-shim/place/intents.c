// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <string.h>

#include "asic-shim/advice/advice.h"
#include "asic-shim/fib/identity.h"
#include "asic-shim/fib/sets.h"
#include "asic-shim/fib/settings.h"
#include "asic-shim/place/intents.h"
#include "asic-shim/place/placer.h"
#include "asic-shim/place/redirects.h"
#include "asic-shim/sense/sensing.h"
#include "core/moves.h"
#include "daemon/system.h"

/* Without the agent, nothing is known of the queues beyond this switch. */
#define BLIND_GAP_NS (100 * NS_PER_MS)
/* After a restart of the shim, the agent and the controller get this long to speak again. */
#define INHERITED_NS (5 * NS_PER_S)

struct intent {
	struct backend_place place;
	Weft__Placer placer;
	const char *reason; /* NULL to keep the flow's */
	/* Without terms of its own, the flow moves on the last that it was given. */
	bool has_terms;
	uint64_t gap_ns, force_ns;
};

static void set_placer(struct flow *flow, Weft__Placer placer, const char *reason)
{
	flow->placer = placer;
	if (reason && strcmp(flow->reason, reason) != 0)
		snprintf(flow->reason, sizeof(flow->reason), "%s", reason);
}

/* A flow table has given a queue pair its colour before the shim hears of it. */
static void initialize(struct flow *flow, const struct set *set, uint64_t now_ns)
{
	const Weft__Offer *offer = advice_for_origin(set->wanted->origin);
	const struct backend_flow *seen = &flow->seen;

	flow->gap_ns = BLIND_GAP_NS;
	flow->force_ns = WEFT_NEVER_FORCED;
	if (!flow_is_placed(flow))
		return;
	flow->own_class_id = seen->offered_class_id;
	flow->placer = seen->place.ifindex || seen->place.class_id != flow->own_class_id
			       ? WEFT__PLACER__PLACER_CONTROLLER
			       : WEFT__PLACER__PLACER_AGENT;
	if (seen->inherited) {
		flow->frozen_until_ns = now_ns + INHERITED_NS;
		set_placer(flow, flow->placer, "before weft-shim restarted");
	} else if (offer) {
		set_placer(flow, flow->placer, offer->reason);
	}
}

/* Without a flow table, a flow draws its colour once, when the samples have shown it to be large.
 */
static void draw_own_class(struct flow *flow, const struct set *set)
{
	const struct weft_offer *offer = advice_for_set(set->id);
	const Weft__Offer *advice = advice_for_origin(flow->origin);
	uint32_t hashed = WEFT_DEFAULT_CLASS;
	double total = 0;

	flow->has_own_class = true;
	if (!offer || !advice)
		return;
	for (size_t i = 0; i < set->group_count; i++) {
		const struct group *group = set->groups[i];

		if (!identity_class_is_shared(group->class_id))
			continue;
		total += set_class_weight(set, group->class_id);
		if (group_member_on(group, flow->seen.ifindex) != WEFT_NO_MEMBER)
			hashed = group->class_id;
	}
	flow->own_class_id = flow->seen.offered_class_id = weft_offer_redraw(
		offer, hashed, set_class_weight(set, hashed) / total, flow->seen.id >> 16);
	/* The agent has seen something wrong with the colour that it leaves. */
	flow->force_ns = settings_placement.never_reorder ? WEFT_NEVER_FORCED : 0;
	set_placer(flow, WEFT__PLACER__PLACER_AGENT, advice->reason);
}

/* Returns the decision for the flow's class, or NULL unless its colour has a path for the flow. */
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

	if (!flow->seen.key.protocol || !backend->abilities->redirects)
		return NULL;
	if (!flow_is_automatic(flow))
		return set_live_group(set, flow->seen.rule_class_id);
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

/* A switch that is never to reorder does not do so for the controller either. */
static struct intent controller_intent(struct backend_place place, const char *reason,
				       const Weft__MoveTerms *terms)
{
	bool never = !terms || !terms->force_ms || settings_placement.never_reorder;

	return (struct intent){ place,
				WEFT__PLACER__PLACER_CONTROLLER,
				reason,
				true,
				terms ? terms->gap_us * NS_PER_US : 0,
				never ? WEFT_NEVER_FORCED : terms->force_ms * NS_PER_MS };
}

static struct intent color_intent(const struct flow *flow, const struct set *set)
{
	const struct class_decision *class = class_decision_of(flow, set);
	const Weft__Offer *offer = advice_for_origin(flow->origin);

	if (class)
		return controller_intent((struct backend_place){ class->class_id, 0 },
					 class->message->reason, class->message->terms);
	/* If a flow is already on a colour that has died, the data path takes it off. */
	if (advice_in_force() && flow->own_class_id &&
	    (flow->seen.place.class_id == flow->own_class_id ||
	     set_class_weight(set, flow->own_class_id)))
		return (struct intent){
			.place = { flow->own_class_id, 0 },
			.placer = WEFT__PLACER__PLACER_AGENT,
			.reason = flow->placer == WEFT__PLACER__PLACER_CONTROLLER
					  ? "the controller has released it"
				  : flow->placer != WEFT__PLACER__PLACER_AGENT && offer
					  ? offer->reason
					  : NULL,
		};
	return (struct intent){ .placer = WEFT__PLACER__PLACER_HASH, .reason = "" };
}

static struct intent intent_for(const struct flow *flow, const struct set *set)
{
	struct intent intent = color_intent(flow, set);
	bool decided = intent.placer == WEFT__PLACER__PLACER_CONTROLLER;

	if (flow->decision)
		return controller_intent(
			(struct backend_place){ decided ? intent.place.class_id : 0,
						flow->decision->message->ifindex },
			flow->decision->message->reason, flow->decision->message->terms);
	/* It gets to its colour first, and the placer then looks at it there. */
	if (!flow->held_ifindex || group_member_on(redirects_group(flow, intent.place.class_id),
						   flow->held_ifindex) == WEFT_NO_MEMBER)
		return intent;

	intent.place.ifindex = flow->held_ifindex;
	if (flow->held_because == WEFT_MOVE_NONE && intent.placer != WEFT__PLACER__PLACER_HASH)
		return intent;
	return (struct intent){
		intent.place, WEFT__PLACER__PLACER_SHIM, placer_reason(flow->held_because),
		true,	      flow->held_gap_ns,	 settings_placement.force_ns
	};
}

/* The gap must be long enough for the flow's earlier packets to leave every queue. */
static uint64_t gap_needed_ns(const struct flow *flow, const struct set *set, Weft__Placer placer)
{
	const Weft__Offer *offer = advice_for_origin(flow->origin);
	uint64_t gap_ns = flow->gap_ns + set->wanted->move_gap_us * NS_PER_US;

	/* The placer has allowed for our own queue, and keeps a flow in its colour. */
	if (placer == WEFT__PLACER__PLACER_SHIM)
		return gap_ns;
	return gap_ns + sensing_read(flow->seen.ifindex).drain_ns +
	       (offer ? offer->spread_us * NS_PER_US : 0);
}

/* A flow needs no gap to be held on its present port, or to leave an exclusive colour. */
static bool needs_gap(const struct backend_flow *seen, struct backend_place place)
{
	return !same_place(seen->place, place) &&
	       !(place.ifindex && place.ifindex == (seen->place.ifindex ?: seen->ifindex)) &&
	       (!seen->place.class_id || identity_class_is_shared(seen->place.class_id));
}

static void move(struct flow *flow, const struct set *set, const struct intent *intent,
		 uint64_t now_ns)
{
	const struct backend_flow *seen = &flow->seen;
	uint64_t deadline_ns = weft_moves_deadline_ns(now_ns, placer_wait_ns(flow->force_ns));

	if (!needs_gap(seen, intent->place)) {
		if (!same_place(seen->place, intent->place) ||
		    !same_place(seen->target, intent->place))
			redirects_move(flow, intent->place, 0, 0);
	} else {
		if (!same_place(seen->target, intent->place) || !flow->deadline_ns ||
		    (flow->deadline_ns == WEFT_NEVER_FORCED) != (deadline_ns == WEFT_NEVER_FORCED))
			flow->deadline_ns = deadline_ns;
		redirects_move(flow, intent->place, gap_needed_ns(flow, set, intent->placer),
			       flow->deadline_ns);
	}

	if (!same_place(seen->place, intent->place)) {
		if (!flow_is_placed(flow))
			set_placer(flow, WEFT__PLACER__PLACER_HASH, "");
		return;
	}
	set_placer(flow, intent->placer, intent->reason);
	if (!intent->has_terms) {
		flow->gap_ns = BLIND_GAP_NS;
		flow->force_ns = WEFT_NEVER_FORCED;
	}
}

/* While a flow waits for its gap, a reweight must not take it elsewhere with its bucket. */
static void hold_where_it_is(struct flow *flow, Weft__Placer placer)
{
	struct backend_place here = { flow->seen.place.class_id, flow->seen.ifindex };

	if (flow->seen.place.ifindex ||
	    group_member_on(redirects_group(flow, here.class_id), here.ifindex) == WEFT_NO_MEMBER)
		return;
	redirects_move(flow, here, 0, 0);
	set_placer(flow, placer, placer_reason(WEFT_MOVE_NONE));
}

static void steer(struct flow *flow, uint64_t now_ns)
{
	const struct set *set = sets_find(flow->seen.path_set);
	struct intent intent;

	flow->decision = flow_decision_of(flow);
	/* Its next packet will name its new set. */
	if (!set)
		return;
	flow->origin = set->wanted->origin;
	if (!flow->initialized)
		initialize(flow, set, now_ns);
	flow->initialized = true;

	/* Redirects are scarce, so a small flow gets none. */
	if (!backend->flows && !flow_is_placed(flow) && !flow->nexthop.ifindex && !flow->decision &&
	    !flow->held_ifindex && !flow_is_large(flow))
		return;
	if (!backend->flows && flow_is_automatic(flow) && !flow->has_own_class)
		draw_own_class(flow, set);
	review_own_class(flow);

	intent = intent_for(flow, set);
	if (intent.has_terms) {
		flow->gap_ns = intent.gap_ns;
		flow->force_ns = intent.force_ns;
		if (intent.placer == WEFT__PLACER__PLACER_CONTROLLER || !flow->seen.place.class_id)
			flow->frozen_until_ns = 0;
	} else if (flow->placer == WEFT__PLACER__PLACER_SHIM) {
		/*
		 * The placer has let it go. Going back gains only a free redirect, which is worth
		 * reordering a trickle for, but not a large flow.
		 */
		flow->gap_ns = BLIND_GAP_NS;
		flow->force_ns = backend->flows || flow_is_large_now(flow)
					 ? WEFT_NEVER_FORCED
					 : settings_placement.force_ns;
	}
	if (now_ns < flow->frozen_until_ns)
		return;
	if (intent.place.ifindex && needs_gap(&flow->seen, intent.place) &&
	    placer_wait_ns(flow->force_ns))
		hold_where_it_is(flow, intent.placer);
	move(flow, set, &intent, now_ns);
}

bool intents_carry_out(void)
{
	uint64_t now_ns = monotonic_ns();
	struct flow *flow;
	bool any = false;

	index_each (&flows, flow) {
		steer(flow, now_ns);
		any |= flow->nexthop.ifindex || (!flow_is_automatic(flow) && flow_is_placed(flow));
	}
	return any;
}
