// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Keeps a tracked flow in its place. A place only chooses among what the flow's path set offers at
 * this moment, so a failure or a withdrawal ends it as soon as it ends the buckets.
 */
#ifndef WEFT_SHIM_BACKEND_EMU_BPF_FLOW_STEER_H
#define WEFT_SHIM_BACKEND_EMU_BPF_FLOW_STEER_H

#include "asic-shim/backend/emu/bpf/flow_table.h"
#include "core/roce.h"

/* Two loops of this length cover the largest table, and cost the verifier little. */
#define BUCKET_RUN 64

int class_is_live(uint32_t path_set, uint32_t class_id);
int bucket_on_port(uint32_t index, uint32_t ifindex);
int search_run(uint32_t first, uint32_t end, uint32_t ifindex);
int flow_take_port(struct emu_decision *decision, bool real);
int flow_follow(struct emu_decision *decision, uint64_t now_ns, uint32_t bytes);

GLOBAL int class_is_live(uint32_t path_set, uint32_t class_id)
{
	struct emu_group_key key = { path_set, class_id };
	const struct emu_group *group = bpf_map_lookup_elem(&groups, &key);
	const struct emu_bucket *bucket =
		group && group->size ? map_at(&buckets, group->first_bucket) : NULL;

	return bucket && bucket->target != EMU_NO_NEXTHOP;
}

/* The bucket's next hop if that is on the port, or else EMU_NO_NEXTHOP. */
GLOBAL int bucket_on_port(uint32_t index, uint32_t ifindex)
{
	const struct emu_bucket *bucket = map_at(&buckets, index);
	uint32_t target = bucket ? EMU_SHARED(bucket->target) : EMU_NO_NEXTHOP;
	const struct emu_nexthop *nexthop = map_at(&nexthops, target);

	return nexthop && nexthop->address.ifindex == ifindex ? target : EMU_NO_NEXTHOP;
}

GLOBAL int search_run(uint32_t first, uint32_t end, uint32_t ifindex)
{
	for (uint32_t i = 0; i < BUCKET_RUN && first + i < end; i++)
		if (bucket_on_port(first + i, ifindex))
			return first + i;
	return -1;
}

/* The flow's next hop in the group that was chosen, or EMU_NO_NEXTHOP if that lacks its port. */
GLOBAL int flow_take_port(struct emu_decision *decision, bool real)
{
	struct emu_flow_state *flow_state = map_at(&flow_settings, 0);
	uint32_t first, end, ifindex, nexthop = EMU_NO_NEXTHOP;
	const struct emu_group *group;
	struct emu_flow *entry;

	if (!decision)
		return EMU_NO_NEXTHOP;
	entry = map_at(&flows, decision->flow_slot);
	group = lookup_group(decision, decision->group_class_id);
	if (!entry || !group || !flow_state)
		return EMU_NO_NEXTHOP;

	ifindex = decision->placed_ifindex;
	first = group->first_bucket;
	end = first + group->size;
	if (entry->bucket >= first && entry->bucket < end)
		nexthop = bucket_on_port(entry->bucket, ifindex);
	if (nexthop != EMU_NO_NEXTHOP)
		return nexthop;

	for (uint32_t run = 0; run < BUCKET_RUN && first + run * BUCKET_RUN < end; run++) {
		int found = search_run(first + run * BUCKET_RUN, end, ifindex);

		if (found >= 0) {
			entry->bucket = found;
			return bucket_on_port(found, ifindex);
		}
	}
	if (real) {
		entry->place = entry->target = emu_place(entry->place >> 32, 0);
		__sync_fetch_and_add(&flow_state->counters.fallbacks, 1);
	}
	return EMU_NO_NEXTHOP;
}

/* NULL while packets are not timed. */
WEFT_INLINE const struct emu_port_queue *timed_queue(uint32_t ifindex)
{
	const struct emu_switch *state = map_at(&switch_state, 0);
	const struct emu_port *port = state && state->timing ? map_at(&ports, ifindex) : NULL;

	return port ? map_at(&port_queues, port->counters) : NULL;
}

WEFT_INLINE uint64_t place_now(struct emu_flow *entry, struct emu_flow_state *flow_state,
			       bool mid_message, uint64_t now_ns, bool real)
{
	uint64_t place = EMU_SHARED(entry->place), target = EMU_SHARED(entry->target);
	enum emu_move move;

	if (place == target)
		return place;
	move = emu_may_move(&entry->gaps, timed_queue(entry->ifindex), entry->gap_ns,
			    entry->deadline_ns, now_ns);
	if (move == EMU_MOVE_WAITS ||
	    (move == EMU_MOVE_FORCED && mid_message &&
	     now_ns - entry->deadline_ns < EMU_GRACE_NS + WEFT_ROCE_MESSAGE_WAIT_MS * 1000000ULL))
		return place;
	if (real) {
		entry->place = target;
		__sync_fetch_and_add(move == EMU_MOVE_IN_GAP ? &flow_state->counters.moves
							     : &flow_state->counters.forced_moves,
				     1);
	}
	return target;
}

/* For a flow that has a slot. A trace has no bytes, and changes nothing. */
GLOBAL int flow_follow(struct emu_decision *decision, uint64_t now_ns, uint32_t bytes)
{
	struct emu_flow_state *flow_state = map_at(&flow_settings, 0);
	uint32_t class_id, ifindex;
	struct emu_flow *entry;
	uint64_t place;

	if (!decision || !flow_state)
		return false;
	entry = map_at(&flows, decision->flow_slot);
	if (!entry)
		return false;
	place = place_now(entry, flow_state, decision->mid_message, now_ns, bytes);
	class_id = place >> 32;
	ifindex = (uint32_t)place;

	/* A dead colour's own fallback is not used, as it may be exclusive, or a drop. */
	if (class_id && !class_is_live(decision->route.target, class_id))
		class_id = WEFT_DEFAULT_CLASS;
	if (class_id)
		decision->class_id = class_id;
	if (!decision->sprayed)
		decision->placed_ifindex = ifindex;
	if (!bytes)
		return true;

	if (emu_place(class_id, ifindex) != place) {
		if (!class_id && entry->offered_class_id == place >> 32)
			entry->offered_class_id = WEFT_DEFAULT_CLASS;
		entry->place = entry->target = emu_place(class_id, ifindex);
		__sync_fetch_and_add(&flow_state->counters.fallbacks, 1);
	}
	entry->path_set = decision->route.target;
	__sync_fetch_and_add(&entry->bytes, bytes);
	emu_note_packet(&entry->gaps, now_ns);
	return true;
}

/* May change the decision's class, and may give it a port. */
WEFT_INLINE void flow_steer(const struct weft_flow *flow, struct emu_decision *decision,
			    uint64_t now_ns, uint32_t bytes)
{
	const struct emu_flow_state *flow_state = map_at(&flow_settings, 0);
	bool has_qp = flow->fields & WEFT_FIELD_DEST_QP;
	uint32_t class_id;

	if (!decision->automatic && (!flow_state || !flow_state->track_all || decision->sprayed ||
				     !(flow->source_port | flow->dest_port)))
		return;
	if (flow_find(flow, decision) || (bytes && flow_admit(flow, decision, now_ns, bytes))) {
		decision->has_flow = flow_follow(decision, now_ns, bytes);
		return;
	}
	if (!decision->automatic)
		return;
	class_id = chosen_class(decision, now_ns);
	if (!class_id && !bytes && has_qp && !decision->roce_control)
		class_id = offered_class(decision->route.target, now_ns, 0);
	if (class_is_live(decision->route.target, class_id))
		decision->class_id = class_id;
}

WEFT_INLINE void flow_note_port(const struct emu_decision *decision)
{
	struct emu_flow *entry = decision->has_flow ? map_at(&flows, decision->flow_slot) : NULL;

	if (entry)
		entry->ifindex = decision->nexthop.ifindex;
}

#endif
