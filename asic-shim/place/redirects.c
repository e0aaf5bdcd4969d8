// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "asic-shim/fib/identity.h"
#include "asic-shim/fib/sets.h"
#include "asic-shim/fib/settings.h"
#include "asic-shim/place/redirects.h"
#include "asic-shim/place/samples.h"
#include "daemon/system.h"

#define JUST_READ_MS 20

/* The flows that have a plain redirect. */
static struct index redirected = { .compare = index_compare_u64 };
/* Their sorted destinations, which tell quickly if a route concerns any. NULL if out of date. */
static struct weft_address *destinations;
static bool rerouted;

struct group *redirects_group(const struct flow *flow, uint32_t class_id)
{
	uint32_t by_rule =
		flow_is_automatic(flow) ? flow->given_class_id : flow->seen.rule_class_id;

	return set_live_group(sets_find(flow->seen.path_set), class_id ?: by_rule);
}

static void forget_destinations(void)
{
	free(destinations);
	destinations = NULL;
}

static void remove_redirect(struct flow *flow)
{
	if (!flow->nexthop.ifindex)
		return;
	backend->redirect_remove(flow->seen.id);
	flow->nexthop = (struct weft_nexthop){ 0 };
	index_remove(&redirected, flow);
	forget_destinations();
}

/* A flow is in a gap if its counter was just read, and has stood still for that long. */
static bool is_in_gap(const struct flow *flow, uint64_t gap_ns)
{
	const struct weft_meter *meter = &flow->placed.meter;
	uint64_t still_ms = meter->updated_ms - meter->used_ms;

	return meter->error == 0 && monotonic_ms() - meter->updated_ms <= JUST_READ_MS &&
	       still_ms > backend->abilities->counter_period_ms &&
	       (still_ms - backend->abilities->counter_period_ms) * NS_PER_MS >= gap_ns;
}

static void return_to_hash(struct flow *flow)
{
	remove_redirect(flow);
	flow->seen.place = flow->seen.target = (struct backend_place){ 0 };
	flow->held_ifindex = 0;
}

/* When the slots run out, the smallest flow gives way to one that is clearly larger. */
static bool find_slot(const struct flow *flow)
{
	/* What the last search found, so that many flows do not each search in vain. */
	static uint64_t searched_ms;
	static double least_bytes_per_s;
	struct flow *other, *smallest = NULL;

	if (flow->nexthop.ifindex || redirected.count < backend->abilities->redirects)
		return true;
	if (monotonic_ms() - searched_ms < WEFT_PLACE_ROUND_MS &&
	    flow->bytes_per_s <= least_bytes_per_s)
		return false;
	index_each (&redirected, other)
		if ((!smallest || other->bytes_per_s < smallest->bytes_per_s) &&
		    (!settings_placement.never_reorder || is_in_gap(other, NS_PER_S)))
			smallest = other;
	searched_ms = monotonic_ms();
	least_bytes_per_s = smallest ? WEFT_LARGER_FLOW * smallest->bytes_per_s : INFINITY;
	if (!smallest || flow->bytes_per_s <= least_bytes_per_s)
		return false;
	return_to_hash(smallest);
	return true;
}

/* A colour with no port named keeps the flow where it is if it can, or else goes by its id. */
static const struct weft_nexthop *nexthop_for(const struct flow *flow, struct backend_place place)
{
	const struct group *group = redirects_group(flow, place.class_id);
	uint16_t member = group_member_on(group, place.ifindex ?: flow->seen.ifindex);
	double point;

	if (member != WEFT_NO_MEMBER)
		return &group->members[member].nexthop;
	if (!group || place.ifindex)
		return NULL;

	point = (double)(flow->seen.id & UINT32_MAX) * 0x1p-32 *
		set_class_weight(sets_find(flow->seen.path_set), group->class_id);
	for (size_t i = 0; i < group->count; i++)
		if ((point -= (double)group->members[i].live_weight) < 0)
			return &group->members[i].nexthop;
	return NULL;
}

static struct backend_redirect describe(const struct flow *flow)
{
	return (struct backend_redirect){
		.id = flow->seen.id,
		.key = flow->seen.key,
		.table = flow->seen.table,
		.class_id = backend->flows ? flow->seen.rule_class_id : flow->given_class_id,
		.packet = flow->packet,
	};
}

static bool set_redirect(struct flow *flow, const struct weft_nexthop *nexthop, uint64_t gap_ns,
			 uint64_t deadline_ns)
{
	struct backend_redirect redirect = describe(flow);

	if (!memcmp(nexthop, &flow->nexthop, sizeof(*nexthop)))
		return true;
	redirect.nexthop = *nexthop;
	redirect.gap_ns = gap_ns;
	redirect.deadline_ns = deadline_ns;
	if (!find_slot(flow) || backend->redirect_set(&redirect))
		return false;
	if (!flow->nexthop.ifindex) {
		index_add(&redirected, flow);
		forget_destinations();
	}
	flow->former = deadline_ns ? flow->nexthop : (struct weft_nexthop){ 0 };
	flow->nexthop = *nexthop;
	flow->seen.ifindex = nexthop->ifindex;
	return true;
}

/* A flow that the rules now give another table or class is left with no path set. */
static void follow_route(struct flow *flow)
{
	uint32_t before = flow->given_class_id;
	struct weft_nexthop nexthop = flow->nexthop;
	struct backend_flow now;

	flow->given_class_id = samples_classify(&flow->packet, samples_table(&flow->packet), &now);
	flow->seen.path_set = now.id == flow->seen.id ? now.path_set : 0;
	/* If another class now stands in for its `color auto`, a flow loses its place, unless it
	 * has a redirect, which is set again for the new class. */
	if (flow->given_class_id == before || !flow->seen.path_set)
		return;
	if (!nexthop.ifindex) {
		flow->seen.place = flow->seen.target = (struct backend_place){ 0 };
		return;
	}
	remove_redirect(flow);
	set_redirect(flow, &nexthop, 0, 0);
}

static void move_plain(struct flow *flow, struct backend_place target, uint64_t gap_ns,
		       uint64_t deadline_ns)
{
	bool by_rule =
		!target.ifindex && (!target.class_id || target.class_id == flow->given_class_id);
	const struct weft_nexthop *nexthop = by_rule ? NULL : nexthop_for(flow, target);
	bool moves = nexthop ? nexthop->ifindex != flow->seen.ifindex : flow->nexthop.ifindex;
	bool in_gap = is_in_gap(flow, gap_ns);

	flow->seen.target = target;
	if (!by_rule && !nexthop)
		return;
	if (moves && !in_gap && monotonic_ns() < deadline_ns &&
	    !backend->abilities->waits_for_gap) {
		/* A redirect to its present port gives it a counter to show gaps. */
		nexthop = nexthop_for(flow, (struct backend_place){ 0, flow->seen.ifindex });
		if (nexthop && flow->seen.ifindex && !flow->nexthop.ifindex)
			set_redirect(flow, nexthop, 0, 0);
		return;
	}
	if (!nexthop)
		remove_redirect(flow);
	else if (!set_redirect(flow, nexthop, gap_ns, in_gap ? 0 : deadline_ns))
		return;
	flow->seen.place = target;
	*(in_gap ? &flow_totals.counters.moves : &flow_totals.counters.forced_moves) += moves;
}

void redirects_move(struct flow *flow, struct backend_place target, uint64_t gap_ns,
		    uint64_t deadline_ns)
{
	struct backend_redirect redirect = describe(flow);
	const struct weft_nexthop *nexthop;

	if (!backend->flows) {
		/* With no redirect it has not followed its route since its last sample. */
		if (!flow->nexthop.ifindex)
			follow_route(flow);
		move_plain(flow, target, gap_ns, deadline_ns);
		return;
	}
	nexthop = target.ifindex ? nexthop_for(flow, target) : NULL;
	redirect.nexthop = nexthop ? *nexthop : (struct weft_nexthop){ .ifindex = target.ifindex };
	redirect.kept_class_id = target.class_id;
	redirect.gap_ns = gap_ns;
	redirect.deadline_ns = deadline_ns;
	backend->redirect_set(&redirect);
	flow->seen.target = target;
	if (!deadline_ns)
		flow->seen.place = target;
}

/* A flow of the last shim's keeps its port if the rules still give it that table and class. */
static void inherit(const struct backend_redirect *old)
{
	struct backend_flow seen = { .inherited = true };
	uint32_t class_id = samples_classify(&old->packet, samples_table(&old->packet), &seen);
	struct flow *flow;

	if (seen.id != old->id || !seen.path_set || index_find(&flows, &seen.id) ||
	    flows.count >= backend_config.max_flows)
		return;
	seen.place.ifindex = seen.target.ifindex = old->nexthop.ifindex;
	flow = flows_add(&seen);
	flow->packet = old->packet;
	flow->given_class_id = class_id;
	flow->placed.meter.used_ms = monotonic_ms();
	set_redirect(flow, &old->nexthop, 0, 0);
}

void redirects_inherit(void)
{
	if (backend->redirects_inherit)
		backend->redirects_inherit(inherit);
}

/* Its next sample says where it is. */
static void take_lost(uint64_t id)
{
	struct flow *flow = index_find(&redirected, &id);

	if (flow)
		return_to_hash(flow);
}

void redirects_forget_lost(void)
{
	if (backend->redirects_lost)
		backend->redirects_lost(take_lost);
}

void redirects_forget(struct flow *flow)
{
	if (backend->flows)
		backend->redirect_remove(flow->seen.id);
	else
		remove_redirect(flow);
}

void redirects_close(void)
{
	index_remove_all(&redirected);
	forget_destinations();
}

static int compare_with_prefix(const void *prefix, const void *address)
{
	const struct weft_prefix host = { *(const struct weft_address *)address,
					  8 * weft_address_size(address) };

	return weft_prefix_covers(prefix, &host)
		       ? 0
		       : weft_address_compare(&((const struct weft_prefix *)prefix)->address,
					      address);
}

void redirects_note_change(const Weft__Prefix *message)
{
	struct weft_prefix prefix;
	const struct flow *flow;
	size_t count = 0;

	if (rerouted || !redirected.count)
		return;
	if (!destinations) {
		destinations = must_calloc(redirected.count, sizeof(*destinations));
		index_each (&redirected, flow)
			destinations[count++] = flow->seen.key.destination;
		qsort(destinations, count, sizeof(*destinations), weft_address_compare);
	}
	rerouted = !message || !weft_prefix_read(&prefix, message) ||
		   bsearch(&prefix, destinations, redirected.count, sizeof(*destinations),
			   compare_with_prefix);
}

static bool may_take(const struct flow *flow, const struct weft_nexthop *nexthop)
{
	uint32_t class_id = flow->seen.place.class_id;
	const struct group *group = redirects_group(flow, class_id);
	uint16_t member = group ? group_find_member(group, nexthop, 0) : WEFT_NO_MEMBER;

	/* A flow must not follow a chosen colour's fallback, which may be an exclusive one. */
	return member != WEFT_NO_MEMBER && group->members[member].live_weight &&
	       (!class_id || (group->class_id == class_id && identity_class_is_shared(class_id)));
}

static void cut_message_short(struct flow *flow)
{
	struct backend_redirect redirect = describe(flow);

	redirect.nexthop = flow->nexthop;
	backend->redirect_set(&redirect);
	flow->former = (struct weft_nexthop){ 0 };
}

void redirects_review(void)
{
	struct flow *flow;

	index_each (&redirected, flow) {
		if (rerouted)
			follow_route(flow);
		if (may_take(flow, &flow->nexthop)) {
			if (flow->former.ifindex && !may_take(flow, &flow->former))
				cut_message_short(flow);
			continue;
		}
		remove_redirect(flow);
		/* Its next sample will tell where its hash has taken it. */
		flow->seen.place = flow->seen.target = (struct backend_place){ 0 };
		flow->seen.ifindex = flow->seen.offered_class_id = flow->held_ifindex = 0;
		flow_totals.counters.fallbacks++;
	}
	rerouted = false;
}
