// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/leaf.h"
#include "tests/support.h"

static void on_move(const struct weft_move *move, void *user)
{
	struct leaf *leaf = user;

	assert_int_equal(move->group->table[move->slot], move->to);
	assert_true(move->reason >= WEFT_MOVE_SPLIT || move->group->members[move->to].weight);
	leaf->moves[move->reason]++;
}

void leaf_init(struct leaf *leaf, uint32_t identity, struct weft_random *random)
{
	memset(leaf, 0, sizeof(*leaf));
	leaf->now_ms = 1000000;
	leaf->placer = (struct weft_placer){
		.config = &weft_place_defaults,
		.sensing = &weft_sensor_defaults,
		.identity = identity,
		.random = { weft_random_next(random) },
		.ports = leaf->ports,
		.port_count = UPLINKS,
		.moved = on_move,
		.user = leaf,
	};
	for (size_t i = 0; i < UPLINKS; i++)
		leaf->ports[i].speed_bytes_per_s = SPEED;

	for (struct leaf_group *g = leaf->groups; g < leaf->groups + GROUPS; g++) {
		g->group = (struct weft_place_group){ .size = BUCKETS,
						      .table = g->table,
						      .slots = g->slots,
						      .member_count = UPLINKS,
						      .members = g->members };
		for (size_t i = 0; i < UPLINKS; i++)
			g->members[i] = (struct weft_place_member){ .port = i, .weight = 1 };
		for (size_t i = 0; i < BUCKETS; i++)
			g->table[i] = g->slots[i].current = i % UPLINKS;
	}
}

struct leaf_flow *leaf_add(struct leaf *leaf, size_t group, uint32_t hash, double rate)
{
	leaf->flows[leaf->flow_count] = (struct leaf_flow){ group, hash, rate, false };
	return &leaf->flows[leaf->flow_count++];
}

static uint32_t slot_of(const struct leaf *leaf, const struct leaf_flow *flow)
{
	return weft_flow_slot(&leaf->groups[flow->group].group.splits, BUCKETS, flow->hash);
}

size_t leaf_uplink(const struct leaf *leaf, const struct leaf_flow *flow)
{
	return leaf->groups[flow->group].slots[slot_of(leaf, flow)].current;
}

double leaf_load(const struct leaf *leaf, size_t uplink)
{
	double load = leaf->other_traffic[uplink];

	for (size_t i = 0; i < leaf->flow_count; i++)
		if (leaf_uplink(leaf, &leaf->flows[i]) == uplink)
			load += leaf->flows[i].rate;
	return load;
}

static void carry(struct leaf *leaf)
{
	for (struct leaf_flow *flow = leaf->flows; flow < leaf->flows + leaf->flow_count; flow++) {
		struct leaf_group *group = &leaf->groups[flow->group];
		uint32_t index = slot_of(leaf, flow);
		struct weft_place_slot *slot = &group->slots[index];

		if (!flow->gapless)
			slot->current = group->table[index];
		slot->bytes += (uint64_t)(flow->rate * SPEED / 10);
		if (flow->rate > 0 &&
		    (!slot->last_hash || weft_random_below(&leaf->placer.random, 2)))
			slot->last_hash = flow->hash;
	}
	for (size_t i = 0; i < UPLINKS; i++)
		leaf->ports[i].sent_bytes += (uint64_t)(fmin(leaf_load(leaf, i), 1) * SPEED / 10);
}

static unsigned int count_moves(const struct leaf *leaf)
{
	unsigned int sum = 0;

	for (size_t i = 0; i < COUNT(leaf->moves); i++)
		sum += leaf->moves[i];
	return sum;
}

unsigned int leaf_run(struct leaf *leaf, unsigned int ticks)
{
	struct weft_place_group *groups[GROUPS] = { &leaf->groups[0].group,
						    &leaf->groups[1].group };
	unsigned int before = count_moves(leaf);

	while (ticks--) {
		carry(leaf);
		weft_place(&leaf->placer, groups, GROUPS, leaf->now_ms += 100);
	}
	return count_moves(leaf) - before;
}
