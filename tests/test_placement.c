// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/leaf.h"
#include "tests/support.h"

#define OVERLOADED 0.95
#define FULL 0.8

static struct leaf leaf, rival;

static void start(uint32_t identity)
{
	struct weft_random random = seeded_random();

	leaf_init(&leaf, identity, &random);
}

static void hear(struct leaf *listener, size_t group, size_t member, double congestion)
{
	listener->groups[group].members[member].remote = weft_congestion_of(congestion);
}

static void line_rate_flows_of_any_groups_spread_evenly_and_then_stay(void **state)
{
	struct weft_random random = seeded_random();

	for (int round = 0; round < 100; round++) {
		int each = 1 + round % 2;

		leaf_init(&leaf, 1, &random);
		for (int i = 0; i < each * UPLINKS; i++)
			leaf_add(&leaf, weft_random_below(&random, GROUPS),
				 weft_random_next(&random), 1);
		leaf_run(&leaf, 50);
		for (size_t i = 0; i < UPLINKS; i++)
			check_near("load", leaf_load(&leaf, i), each, 0);
		leaf_run(&leaf, 50);
		assert_int_equal(leaf_run(&leaf, 50), 0);
	}
}

static void flows_in_one_bucket_are_parted_and_their_slots_given_back(void **state)
{
	start(1);
	for (uint32_t i = 1; i <= UPLINKS; i++)
		leaf_add(&leaf, 0, i * BUCKETS + 7, 1);
	leaf_run(&leaf, 100);
	for (size_t i = 0; i < UPLINKS; i++)
		check_near("load", leaf_load(&leaf, i), 1, 0);

	leaf.flow_count = 0;
	leaf_run(&leaf, 100);
	assert_int_equal(leaf.moves[WEFT_MOVE_UNSPLIT], leaf.moves[WEFT_MOVE_SPLIT]);
	assert_memory_equal(&leaf.groups[0].group.splits, &(struct weft_splits){ 0 },
			    sizeof(struct weft_splits));
}

static void a_gapless_flow_stays_and_the_other_one_moves(void **state)
{
	struct leaf_flow *second;

	start(1);
	leaf_add(&leaf, 0, 4, 1)->gapless = true;
	second = leaf_add(&leaf, 0, 8, 1);
	second->gapless = true;
	leaf_run(&leaf, 50);
	assert_int_equal(leaf.moves[WEFT_MOVE_NO_GAP], 2);
	assert_true(leaf.groups[0].table[4] == 0 && leaf.groups[0].table[8] == 0);

	second->gapless = false;
	leaf_run(&leaf, 120);
	assert_int_not_equal(leaf_uplink(&leaf, second), 0);
}

static void other_traffic_and_a_paused_port_are_avoided(void **state)
{
	struct leaf_flow *flow;

	start(1);
	flow = leaf_add(&leaf, 0, 4, 0.5);
	leaf.ports[0].congestion = weft_congestion_of(OVERLOADED);
	leaf.other_traffic[1] = 0.9;
	leaf.groups[0].members[2].weight = 0;
	leaf_run(&leaf, 20);
	assert_int_equal(leaf_uplink(&leaf, flow), 3);
}

static void a_lone_flow_does_not_flee_its_own_load(void **state)
{
	start(1);
	leaf_add(&leaf, 0, 4, 1);
	hear(&leaf, 0, 0, FULL);
	leaf.ports[0].congestion = weft_congestion_of(FULL);
	assert_int_equal(leaf_run(&leaf, 10), 0);
	for (size_t i = 1; i < UPLINKS; i++)
		leaf.groups[0].members[i].weight = 50;
	weft_place_reweight(&leaf.groups[0].group);
	assert_int_equal(leaf_run(&leaf, 100), 0);
	assert_int_equal(leaf_uplink(&leaf, &leaf.flows[0]), 0);
}

static void flows_trade_uplinks_to_escape_a_remote_overload(void **state)
{
	start(1);
	leaf_add(&leaf, 0, 4, 1);
	leaf_add(&leaf, 1, 1, 1);
	leaf_run(&leaf, 10);
	hear(&leaf, 0, 0, OVERLOADED);
	hear(&leaf, 0, 2, FULL);
	hear(&leaf, 0, 3, FULL);
	assert_int_equal(leaf_run(&leaf, 1), 2);
	leaf_run(&leaf, 1);
	assert_int_equal(leaf_uplink(&leaf, &leaf.flows[0]), 1);
	assert_int_equal(leaf_uplink(&leaf, &leaf.flows[1]), 0);
}

/* Two leaves share the first spine's downlink, and hear a second late that the second is free. */
static void collide(uint32_t identity, uint32_t rival_identity, struct weft_random *random,
		    unsigned int seconds)
{
	double heard[2] = { 0 };

	leaf_init(&leaf, identity, random);
	leaf_init(&rival, rival_identity, random);
	leaf_add(&leaf, 0, 4, 1);
	leaf_add(&rival, 0, 4, 1);
	while (seconds--) {
		for (size_t i = 0; i < UPLINKS; i++) {
			hear(&leaf, 0, i, i < 2 ? heard[i] : FULL);
			hear(&rival, 0, i, i < 2 ? heard[i] : FULL);
		}
		leaf_run(&leaf, 10);
		leaf_run(&rival, 10);
		for (size_t i = 0; i < 2; i++)
			heard[i] = fmin(FULL * (leaf_load(&leaf, i) + leaf_load(&rival, i)),
					OVERLOADED);
	}
	check(leaf_uplink(&leaf, leaf.flows) != leaf_uplink(&rival, rival.flows),
	      "%u and %u still collide", identity, rival_identity);
}

static void colliding_leaves_do_not_move_in_lock_step(void **state)
{
	struct weft_random random = seeded_random();

	for (uint32_t identity = 1; identity <= 8; identity++) {
		collide(identity, identity + 1, &random, 2);
		collide(identity, identity + 2, &random, 6);
		collide(identity, identity + 4, &random, 120);
	}
}

static void bytes_follow_the_weights_however_many_flows(void **state)
{
	static const struct {
		const char *name;
		uint32_t flows;
		double load, tolerance;
		bool by_ratings;
	} cases[] = {
		{ "a few", 10, 0.3, 1e-9, false },
		{ "some, under load", 40, 1.4, 1e-9, true },
		{ "too many to be heavy", 128, 0.3, 0.05, false },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		start(1);
		leaf.groups[0].group.by_ratings = cases[i].by_ratings;
		/* Busy and idle buckets alternate within each member's. */
		for (uint32_t n = 0; n < cases[i].flows; n++)
			leaf_add(&leaf, 0, BUCKETS + n / 4 * 8 + n % 4,
				 cases[i].load / cases[i].flows);
		leaf_run(&leaf, 10);
		for (size_t member = 0; member < UPLINKS; member++)
			leaf.groups[0].members[member].weight = member + 1;
		weft_place_reweight(&leaf.groups[0].group);
		leaf_run(&leaf, 100);
		for (size_t member = 0; member < UPLINKS; member++)
			check_near(cases[i].name, leaf_load(&leaf, member) / cases[i].load,
				   ((double)member + 1) / 10, cases[i].tolerance);
		assert_int_equal(leaf_run(&leaf, 50), 0);
	}
}

static void counter_resets_clock_steps_and_lost_members_never_misdirect_a_flow(void **state)
{
	struct weft_random random = seeded_random();
	struct leaf_group *group = &leaf.groups[0];

	leaf_init(&leaf, 2, &random);
	for (int i = 0; i < 24; i++)
		leaf_add(&leaf, 0, (1 + i) * BUCKETS + i % 5, weft_random_unit(&random));

	for (int round = 0; round < 2000; round++) {
		size_t member = weft_random_below(&random, UPLINKS);

		group->slots[round % 5].bytes = random_magnitude(&random, 64);
		leaf.ports[member].sent_bytes = random_magnitude(&random, 64);
		hear(&leaf, 0, member, weft_random_unit(&random));
		if (round % 97 == 0)
			leaf.now_ms = random_magnitude(&random, 50);
		if (round % 7 == 0) {
			group->members[member].weight = weft_random_below(&random, 3) + !member;
			weft_place_reweight(&group->group);
		}
		leaf_run(&leaf, 1);
		for (size_t i = 0; i < leaf.flow_count; i++) {
			uint32_t slot =
				weft_flow_slot(&group->group.splits, BUCKETS, leaf.flows[i].hash);

			check(group->table[slot] < UPLINKS &&
				      group->members[group->table[slot]].weight,
			      "round %d: slot %u", round, slot);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(line_rate_flows_of_any_groups_spread_evenly_and_then_stay),
		cmocka_unit_test(flows_in_one_bucket_are_parted_and_their_slots_given_back),
		cmocka_unit_test(a_gapless_flow_stays_and_the_other_one_moves),
		cmocka_unit_test(other_traffic_and_a_paused_port_are_avoided),
		cmocka_unit_test(a_lone_flow_does_not_flee_its_own_load),
		cmocka_unit_test(flows_trade_uplinks_to_escape_a_remote_overload),
		cmocka_unit_test(colliding_leaves_do_not_move_in_lock_step),
		cmocka_unit_test(bytes_follow_the_weights_however_many_flows),
		cmocka_unit_test(
			counter_resets_clock_steps_and_lost_members_never_misdirect_a_flow),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
