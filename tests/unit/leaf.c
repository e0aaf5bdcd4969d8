// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/unit/leaf.h"
#include "tests/unit/support.h"

#define QUEUED_CONGESTION 0.95

void leaf_init(struct leaf *leaf, uint32_t rank, struct weft_random *random)
{
	memset(leaf, 0, sizeof(*leaf));
	leaf->now_ms = 100000;
	leaf->placer = (struct weft_placer){
		.sensing = &weft_sensor_defaults,
		.slots = MAX_FLOWS,
		.remote_age_ms = weft_place_remote_age_ms(&weft_sensor_defaults, 0, GROUPS),
		.rank = rank,
		.random = { weft_random_next(random) },
	};
	for (size_t group = 0; group < GROUPS; group++) {
		leaf->groups[group] = (struct weft_place_group){ .count = UPLINKS,
								 .members = leaf->members[group] };
		for (size_t i = 0; i < UPLINKS; i++) {
			leaf->ports[i].speed_bytes_per_s = SPEED;
			leaf->members[group][i].port = &leaf->ports[i];
		}
	}
}

struct leaf_flow *leaf_add(struct leaf *leaf, size_t group, uint16_t uplink, double offered)
{
	struct leaf_flow *flow = &leaf->flows[leaf->flow_count++];

	flow->placed.group = &leaf->groups[group];
	flow->placed.member = uplink;
	flow->placed.sender = leaf->flow_count;
	flow->offered = offered;
	return flow;
}

double leaf_load(const struct leaf *leaf, size_t uplink)
{
	double load = leaf->other_traffic[uplink];

	for (size_t i = 0; i < leaf->flow_count; i++)
		if (leaf->flows[i].placed.member == uplink)
			load += leaf->flows[i].offered;
	return load;
}

static void measure(struct leaf *leaf)
{
	for (size_t i = 0; i < UPLINKS; i++) {
		double load = leaf_load(leaf, i);

		leaf->ports[i].utilization = fmin(load, 1);
		leaf->ports[i].congestion =
			weft_congestion_of(load > 1.01 ? QUEUED_CONGESTION : 0.8 * load);
	}
	for (struct leaf_flow *flow = leaf->flows; flow < leaf->flows + leaf->flow_count; flow++) {
		double share = flow->yields ? 1 / fmax(leaf_load(leaf, flow->placed.member), 1) : 1;

		flow->bytes += (uint64_t)(flow->offered * share * SPEED / 10);
		weft_meter_count(&flow->placed.meter, flow->bytes);
		weft_meter_update(&flow->placed.meter, 0, leaf->now_ms);
	}
}

unsigned int leaf_run(struct leaf *leaf, unsigned int rounds)
{
	struct weft_place_flow *list[MAX_FLOWS];
	unsigned int moves = 0;

	while (rounds--) {
		leaf->now_ms += WEFT_PLACE_ROUND_MS;
		measure(leaf);
		for (size_t i = 0; i < leaf->flow_count; i++)
			list[i] = &leaf->flows[i].placed;
		assert_true(weft_place(&leaf->placer, list, leaf->flow_count, leaf->now_ms));

		for (struct leaf_flow *flow = leaf->flows; flow < leaf->flows + leaf->flow_count;
		     flow++) {
			if (!flow->placed.held)
				continue;
			assert_in_range(flow->placed.wanted, 0, UPLINKS - 1);
			assert_non_null(flow->placed.group->members[flow->placed.wanted].port);
			leaf->moves[flow->placed.reason]++;
			flow->moves += flow->placed.reason != WEFT_MOVE_NONE;
			moves += flow->placed.reason != WEFT_MOVE_NONE;
			if (!flow->stuck)
				flow->placed.member = flow->placed.wanted;
		}
	}
	return moves;
}
