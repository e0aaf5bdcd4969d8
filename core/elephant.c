// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/elephant.h"

/* How long rates and a port's sensor take to reflect a move. */
#define RATES_SETTLE_MS 300
#define SENSOR_SETTLE_MS 1000

/* A flow with no gaps is left alone for this many gap waits, so that others get their turn. */
#define NO_GAP_PENALTY 10

struct weft_outlook weft_elephant_outlook(const struct weft_elephant *elephant, size_t index)
{
	const struct weft_placer *placer = elephant->placer;
	const struct weft_place_member *member = &elephant->group->members[index];
	const struct weft_place_port *port = &placer->ports[member->port];
	double speed = (double)port->speed_bytes_per_s;
	double remote_speed =
		member->remote_bytes_per_s ? (double)member->remote_bytes_per_s : speed;
	bool settled = placer->now_ms - port->relieved_ms >= SENSOR_SETTLE_MS;

	return (struct weft_outlook){
		.port = member->port,
		.counted = port->load,
		.local = fmax(port->load,
			      settled ? weft_sensor_load(placer->sensing, port->congestion) : 0),
		.remote = member->remote_load,
		.size = elephant->slot->rate_bytes_per_s / speed,
		.remote_size = fmin(elephant->slot->peak_bytes_per_s, speed) / remote_speed,
	};
}

static void report(const struct weft_elephant *elephant, uint16_t from,
		   enum weft_move_reason reason)
{
	struct weft_move move = { elephant->group, elephant->index, from,
				  weft_elephant_member(elephant), reason };

	if (elephant->placer->moved)
		elephant->placer->moved(&move, elephant->placer->user);
}

static void shift_load(const struct weft_elephant *elephant, size_t index, double sign)
{
	struct weft_placer *placer = elephant->placer;
	struct weft_place_member *member = &elephant->group->members[index];
	struct weft_outlook outlook = weft_elephant_outlook(elephant, index);

	placer->ports[member->port].load += sign * outlook.size;
	member->rate += sign * elephant->slot->rate_bytes_per_s;
	if (!member->remote.present)
		return;
	member->remote_load = fmax(member->remote_load + sign * outlook.remote_size, 0);
	member->assumed_until_ms = placer->now_ms + placer->config->news_ms;
}

void weft_elephant_move(const struct weft_elephant *elephant, uint16_t to,
			enum weft_move_reason reason)
{
	struct weft_placer *placer = elephant->placer;
	uint16_t from = weft_elephant_member(elephant);

	shift_load(elephant, from, -1);
	shift_load(elephant, to, 1);
	placer->ports[elephant->group->members[from].port].relieved_ms = placer->now_ms;
	elephant->group->table[elephant->index] = to;
	elephant->slot->placed = to != elephant->slot->current;
	elephant->slot->hold_until_ms = placer->now_ms + placer->config->gap_wait_ms;
	report(elephant, from, reason);
}

static void follow_up(const struct weft_elephant *elephant)
{
	const struct weft_placer *placer = elephant->placer;
	struct weft_place_slot *slot = elephant->slot;

	if (slot->current == weft_elephant_member(elephant)) {
		slot->placed = false;
		slot->hold_until_ms = placer->now_ms + RATES_SETTLE_MS;
	} else if (placer->now_ms >= slot->hold_until_ms &&
		   weft_member_usable(placer, elephant->group, slot->current)) {
		weft_elephant_move(elephant, slot->current, WEFT_MOVE_NO_GAP);
		slot->hold_until_ms += (uint64_t)placer->config->gap_wait_ms * NO_GAP_PENALTY;
	}
}

/* The flow starts on the next hop that it already has, so nothing is reordered. */
static void split(const struct weft_elephant *bucket)
{
	struct weft_place_group *group = bucket->group;
	struct weft_place_slot *slot = bucket->slot;
	struct weft_elephant flow = *bucket;
	uint32_t spare = 0;

	/* The hash may be that of a flow which has only just been split off. */
	if (!slot->last_hash ||
	    weft_flow_slot(&group->splits, group->size, slot->last_hash) != bucket->index)
		return;
	while (spare < WEFT_SPLITS && group->splits.hashes[spare])
		spare++;
	if (spare == WEFT_SPLITS)
		return;

	flow.index = group->size + spare;
	flow.slot = &group->slots[flow.index];
	group->splits.hashes[spare] = slot->last_hash;
	group->table[flow.index] = flow.slot->current = slot->current;
	flow.slot->rate_bytes_per_s = slot->rate_bytes_per_s /= 2;
	flow.slot->peak_bytes_per_s = slot->peak_bytes_per_s /= 2;
	flow.slot->hold_until_ms = slot->hold_until_ms = bucket->placer->now_ms + RATES_SETTLE_MS;
	flow.slot->placed = false;
	flow.slot->heavy = true;
	slot->seen_hash = 0;
	report(&flow, slot->current, WEFT_MOVE_SPLIT);
}

/* A flow goes back to its bucket when that cannot reorder it: it has stopped, or is there already.
 */
static void unsplit(const struct weft_elephant *flow)
{
	struct weft_place_group *group = flow->group;
	uint32_t *hash = &group->splits.hashes[flow->index - group->size];

	if (flow->slot->rate_bytes_per_s > 0 && group->size &&
	    flow->slot->current != group->slots[*hash % group->size].current)
		return;
	*hash = 0;
	flow->slot->rate_bytes_per_s = flow->slot->peak_bytes_per_s = 0;
	report(flow, weft_elephant_member(flow), WEFT_MOVE_UNSPLIT);
}

static bool is_free_and_heavy(const struct weft_elephant *elephant)
{
	const struct weft_placer *placer = elephant->placer;
	const struct weft_place_group *group = elephant->group;
	struct weft_place_slot *slot = elephant->slot;
	bool is_split = elephant->index >= group->size;
	struct weft_outlook here;

	if ((is_split && !group->splits.hashes[elephant->index - group->size]) ||
	    !weft_member_usable(placer, group, weft_elephant_member(elephant)))
		return false;
	if (slot->placed)
		follow_up(elephant);
	if (slot->current != weft_elephant_member(elephant))
		return false;

	if (!slot->heavy) {
		if (is_split && placer->now_ms >= slot->hold_until_ms)
			unsplit(elephant);
		return false;
	}

	here = weft_elephant_outlook(elephant, slot->current);
	if (!is_split && slot->other_hash && fmax(here.local, here.remote) >= WEFT_LOAD_BUSY)
		split(elephant);
	return placer->now_ms >= slot->hold_until_ms;
}

size_t weft_elephants_find(struct weft_placer *placer, struct weft_place_group *const *groups,
			   size_t count, struct weft_elephant elephants[WEFT_MAX_ELEPHANTS])
{
	size_t found = 0;

	for (size_t i = 0; i < count; i++) {
		struct weft_place_group *group = groups[i];

		for (uint32_t index = 0; index < group->size + WEFT_SPLITS; index++) {
			struct weft_elephant elephant = { placer, group, &group->slots[index],
							  index };
			size_t place;

			if (index < group->size && elephant.slot->peak_bytes_per_s == 0)
				continue;
			if (!is_free_and_heavy(&elephant) || found == WEFT_MAX_ELEPHANTS)
				continue;
			place = weft_random_below(&placer->random, found + 1);
			elephants[found] = elephant;
			elephants[found++] = elephants[place];
			elephants[place] = elephant;
		}
	}
	return found;
}
