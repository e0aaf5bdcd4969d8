// SPDX-License-Identifier: GPL-2.0-or-later
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>

#include "asic-shim/advice/events.h"
#include "asic-shim/fib/identity.h"
#include "asic-shim/fib/sets.h"
#include "asic-shim/fib/settings.h"
#include "asic-shim/linux/links.h"
#include "asic-shim/place/buckets.h"
#include "asic-shim/place/placer.h"
#include "asic-shim/place/redirects.h"
#include "asic-shim/sense/sensing.h"
#include "core/community.h"
#include "core/moves.h"
#include "core/paths.h"
#include "daemon/system.h"
#include "daemon/text.h"

/* A queue beyond the neighbour is taken to be at least this long. */
#define MIN_REMOTE_QUEUE_BYTES 65536
#define RANK_ROUNDS 10

struct uplink {
	uint32_t ifindex;
	uint64_t round;
	/* The last member that was found on it in this round. */
	const struct group *taken_in;
	size_t taken_by;
	struct weft_place_port port;
};

static struct weft_placer placer = { .sensing = &sensing_config };
static struct index uplinks = { .compare = index_compare_u32 };
static uint64_t round_number;
/* The longest that packets have lately waited on any uplink. */
static uint64_t peak_latency_ns;

/* What the placer is given in this round. */
static struct weft_place_flow **list;
static size_t list_count, list_room;

const char *placer_reason(enum weft_move_reason reason)
{
	static const char *const reasons[] = {
		[WEFT_MOVE_NONE] = "a large flow, kept where it was",
		[WEFT_MOVE_LOCAL] = "its uplink was overloaded",
		[WEFT_MOVE_REMOTE] = "its path was overloaded beyond the neighbor",
		[WEFT_MOVE_TRADE] = "to make room for another large flow",
		[WEFT_MOVE_GATHER] = "to share one uplink with its sender's other flows",
		[WEFT_MOVE_NO_GAP] = "called off: its traffic has no gap to move in",
	};

	return reasons[reason];
}

static struct uplink *read_port(uint32_t ifindex)
{
	struct uplink *uplink = index_find_or_add(&uplinks, &ifindex, struct uplink);

	if (uplink->round != round_number) {
		struct sensing_reading reading = sensing_read(ifindex);

		uplink->round = round_number;
		uplink->taken_in = NULL;
		uplink->port.speed_bytes_per_s = reading.speed_bytes_per_s;
		uplink->port.utilization = reading.utilization;
		uplink->port.congestion = reading.congestion;
		if (reading.peak_latency_ns > peak_latency_ns)
			peak_latency_ns = reading.peak_latency_ns;
	}
	return uplink;
}

static struct weft_place_group *read_group(struct group *group)
{
	struct weft_place_group *place = &group->placement.input;

	if (group->placement.round == round_number)
		return place;
	group->placement.round = round_number;
	place->count = group->count;
	place->members = place->members ?: must_calloc(group->count, sizeof(*place->members));

	for (size_t i = 0; i < group->count; i++) {
		const struct weft_group_member *member = &group->members[i];
		struct uplink *uplink =
			member->live_weight ? read_port(member->nexthop.ifindex) : NULL;

		place->members[i].port =
			uplink && uplink->port.speed_bytes_per_s ? &uplink->port : NULL;
		/* A flow is placed by its port, which would not tell two neighbours there apart. */
		if (uplink && uplink->taken_in == group && backend->abilities->redirects)
			place->members[i].port = place->members[uplink->taken_by].port = NULL;
		if (uplink) {
			uplink->taken_in = group;
			uplink->taken_by = i;
		}
		place->members[i].remote = member->remote;
		place->members[i].remote_bytes_per_s = member->remote_bytes_per_s;
	}
	return place;
}

static void enlist(struct weft_place_flow *flow, struct group *group)
{
	if (list_count == list_room) {
		list_room = 2 * list_room + 64;
		list = must_have(reallocarray(list, list_room, sizeof(*list)));
	}
	flow->group = read_group(group);
	list[list_count++] = flow;
}

static void enlist_flow(struct flow *flow)
{
	struct group *group = redirects_group(flow, flow->seen.target.class_id);
	struct weft_place_flow *placed = &flow->placed;

	placed->group = NULL;
	if (!group || !flow->seen.key.protocol)
		return;
	placed->sender = weft_hash_address(flow->seen.in_ifindex, &flow->seen.key.source);
	placed->sender_bytes_per_s = sensing_read(flow->seen.in_ifindex).speed_bytes_per_s;
	placed->fixed = flow->decision || group_is_small(group);
	placed->member = group_member_on(group, flow->seen.place.ifindex ?: flow->seen.ifindex);
	placed->wanted = group_member_on(group, flow->held_ifindex);
	placed->held = flow->held_ifindex;
	enlist(placed, group);
}

/*
 * A remote reading says whether there is a queue, but not how long it is. So one is taken to be as
 * long as our own have been, in proportion to the overload.
 */
static uint64_t queues_ahead_ns(const struct weft_place_member *member, uint32_t ifindex)
{
	double overload = weft_clamp(weft_sensor_load(&sensing_config, member->remote) - 1, 0, 1);
	double ns_per_byte = 1e9 / (double)member->port->speed_bytes_per_s;
	/* A back end that waits for gaps knows its own queue exactly. */
	uint64_t own_bytes =
		backend->abilities->waits_for_gap ? 0 : sensing_read(ifindex).queue_bytes;

	return overload * fmax((double)peak_latency_ns, MIN_REMOTE_QUEUE_BYTES * ns_per_byte) +
	       (double)own_bytes * ns_per_byte;
}

static const char *port_name(uint32_t ifindex)
{
	const struct link *link = links_find(ifindex);

	return link ? link->name : "?";
}

static void note_move(const struct flow *flow, const struct group *group, uint32_t from_ifindex)
{
	const struct weft_flow_key *key = &flow->seen.key;
	Weft__Event event = WEFT__EVENT__INIT;
	char what[192];

	snprintf(what, sizeof(what), "%s > %s %s %u > %u from %s to %s",
		 text_of_address(&key->source).text, text_of_address(&key->destination).text,
		 key->protocol == IPPROTO_TCP	? "tcp"
		 : key->protocol == IPPROTO_UDP ? "udp"
						: "sctp",
		 key->source_port, key->dest_port, port_name(from_ifindex),
		 port_name(flow->held_ifindex));
	event.by = "shim";
	event.what = what;
	event.reason = (char *)placer_reason(flow->held_because);
	event.path_set = group->path_set;
	event.class_id = group->class_id;
	event.from_ifindex = from_ifindex;
	event.to_ifindex = flow->held_ifindex;
	event.bytes_per_s = flow->placed.meter.bytes_per_s;
	events_add(&event);
}

static void take_result(struct flow *flow)
{
	const struct weft_place_flow *placed = &flow->placed;
	uint32_t from_ifindex = flow->held_ifindex ?: flow->seen.ifindex;
	const struct group *group;

	/* Its next packet will name its new set. */
	if (backend->flows && settings_placement.enabled && !sets_find(flow->seen.path_set))
		return;
	if (!placed->group || !placed->held) {
		flow->held_ifindex = 0;
		flow->held_because = WEFT_MOVE_NONE;
		return;
	}
	group = redirects_group(flow, flow->seen.target.class_id);
	flow->held_ifindex = group->members[placed->wanted].nexthop.ifindex;
	flow->held_gap_ns = queues_ahead_ns(&placed->group->members[placed->member],
					    group->members[placed->member].nexthop.ifindex);
	if (placed->reason == WEFT_MOVE_NONE)
		return;
	flow->held_because = placed->reason;
	/* A sender's flows move together, and some of them may have ended. */
	if (placed->meter.bytes_per_s >=
		    WEFT_LARGE_FLOW * (double)placed->group->members[placed->member]
					      .port->speed_bytes_per_s ||
	    placed->reason == WEFT_MOVE_NO_GAP)
		note_move(flow, group, from_ifindex);
}

static void enlist_buckets(struct group *group)
{
	if (!buckets_measure(group))
		return;
	for (size_t i = 0; i < group->size; i++)
		enlist(&group->placement.buckets[i], group);
}

uint64_t placer_wait_ns(uint64_t force_ns)
{
	if (force_ns == WEFT_NEVER_FORCED || backend->abilities->waits_for_gap)
		return force_ns;
	return weft_place_wait_ms(force_ns / NS_PER_MS, backend->abilities->counter_period_ms) *
	       NS_PER_MS;
}

/* Orders an origin against a switch, by router ID or else by AS, as strcmp() would. */
static int compare_origin(uint64_t origin, uint32_t router_id, uint32_t asn)
{
	uint32_t theirs = weft_router_of_origin(origin), ours = router_id;

	if (weft_origin_kind(origin) == WEFT_ORIGIN_ONE_AS) {
		theirs = (uint32_t)origin;
		ours = asn;
	} else if (!theirs) {
		return 1;
	}
	return (theirs > ours) - (theirs < ours);
}

static struct index earlier_leaves = { .compare = index_compare_u64 };

static void note_leaf(const struct set *set)
{
	uint64_t *origin = &set->wanted->origin;

	if (compare_origin(*origin, identity->router_id, identity->asn) >= 0 ||
	    index_find(&earlier_leaves, origin))
		return;
	for (size_t i = 0; i < identity->n_neighbors; i++)
		if (!compare_origin(*origin, identity->neighbors[i]->router_id,
				    identity->neighbors[i]->asn))
			return;
	index_add(&earlier_leaves, origin);
}

/* Only the order of the leaves' numbers counts, and not how far apart those are. */
static uint32_t find_rank(void)
{
	uint32_t rank;

	sets_each(note_leaf);
	rank = earlier_leaves.count;
	index_remove_all(&earlier_leaves);
	return rank;
}

static void set_terms(void)
{
	const struct backend_abilities *abilities = backend->abilities;
	uint64_t force_ns = settings_placement.force_ns;

	if (!placer.round)
		placer.random.state = monotonic_ns() ^ (uint64_t)identity->router_id << 32;
	placer.slots = abilities->redirects ?: SIZE_MAX;
	/* A bucket costs nothing to hold. */
	placer.trickle_ms = abilities->redirects ? flows_idle_ns() / NS_PER_MS : 0;
	placer.counter_period_ms = abilities->counter_period_ms;
	placer.remote_age_ms = weft_place_remote_age_ms(&sensing_config,
							abilities->counter_period_ms, sets_count());
	placer.wait_ms = force_ns == WEFT_NEVER_FORCED ? 0 : placer_wait_ns(force_ns) / NS_PER_MS;
	if (placer.round % RANK_ROUNDS == 0)
		placer.rank = find_rank();
}

void placer_close(void)
{
	index_delete_all(&uplinks);
	free(list);
	list = NULL;
	list_room = 0;
}

void placer_run(void)
{
	bool on_flows = settings_placement.enabled && backend->abilities->redirects;
	bool on_buckets = settings_placement.enabled && !on_flows;
	struct uplink *uplink;
	struct flow *flow;

	round_number++;
	list_count = peak_latency_ns = 0;
	index_each (&uplinks, uplink)
		if (!links_find(uplink->ifindex))
			index_delete(&uplinks, uplink);

	index_each (&flows, flow)
		if (on_flows && !flow_is_barely_sampled(flow))
			enlist_flow(flow);
		else
			flow->placed.group = NULL;
	if (on_buckets)
		sets_each_group(enlist_buckets);

	if (settings_placement.enabled) {
		set_terms();
		weft_place(&placer, list, list_count, monotonic_ms());
	}

	index_each (&flows, flow)
		take_result(flow);
	if (on_buckets)
		sets_each_group(buckets_move);
}
