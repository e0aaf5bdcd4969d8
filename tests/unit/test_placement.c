// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/unit/leaf.h"
#include "tests/unit/support.h"

#define OVERLOADED 0.95
#define FULL 0.8

static struct weft_random chance;
static struct leaf leaf;

static int start(void **state)
{
	leaf_init(&leaf, 1, &chance);
	return 0;
}

static void set_remote(struct leaf *viewer, size_t group, const double congestion[UPLINKS])
{
	for (size_t i = 0; i < UPLINKS; i++)
		viewer->members[group][i].remote = weft_congestion_of(congestion[i]);
}

static void line_rate_flows_spread_evenly_by_the_fewest_moves_and_then_stay(void **state)
{
	for (int round = 0; round < 200; round++) {
		unsigned int each = 1 + round % 2, surplus = 0;

		start(state);
		for (size_t i = 0; i < (size_t)each * UPLINKS; i++)
			leaf_add(&leaf, weft_random_below(&chance, GROUPS),
				 weft_random_below(&chance, UPLINKS), 1)
				->yields = round % 4 == 0;
		for (size_t i = 0; i < UPLINKS; i++)
			surplus += (unsigned int)fmax(leaf_load(&leaf, i) - each, 0);

		/* With two to a link, a flow may first go where it leaves the load uneven. */
		assert_in_range(leaf_run(&leaf, 20), surplus, each * surplus);
		for (size_t i = 0; i < UPLINKS; i++)
			check_near("an uplink's load", leaf_load(&leaf, i), each, 0);
		assert_int_equal(leaf_run(&leaf, 600), 0);
	}
}

static void flows_that_fit_are_held_and_never_moved(void **state)
{
	static const struct {
		const char *name;
		size_t count;
		double offered, elsewhere;
	} cases[] = {
		{ "a lone line-rate flow", 1, 1, 0 },
		{ "five flows that leave room", 5, 0.15, 0 },
		{ "a full link with no queue, and none with room", 5, 0.19, 0.76 },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		start(state);
		for (size_t n = 0; n < cases[i].count; n++)
			leaf_add(&leaf, 0, 0, cases[i].offered);
		for (size_t uplink = 1; uplink < UPLINKS; uplink++)
			leaf.other_traffic[uplink] = cases[i].elsewhere;
		set_remote(&leaf, 0, (double[]){ FULL * leaf_load(&leaf, 0), 0, 0, 0 });
		check(!leaf_run(&leaf, 600), "%s: moved", cases[i].name);
		check(leaf.flows[0].placed.held, "%s: not held", cases[i].name);
	}
}

static void a_placement_outlasts_a_pause(void **state)
{
	struct leaf_flow *a = leaf_add(&leaf, 0, 0, 1), *b = leaf_add(&leaf, 0, 0, 1);

	assert_int_equal(leaf_run(&leaf, 10), 1);
	a->offered = b->offered = 0;
	assert_int_equal(leaf_run(&leaf, 500), 0);
	assert_true(a->placed.held && b->placed.held);
	a->offered = b->offered = 1;
	assert_int_equal(leaf_run(&leaf, 50), 0);
}

static void a_flow_is_let_go_once_it_has_only_trickled_for_long(void **state)
{
	struct leaf_flow *trickle = leaf_add(&leaf, 0, 0, 1), *modest = leaf_add(&leaf, 0, 1, 1);

	leaf.placer.trickle_ms = 60000;
	leaf_run(&leaf, 10);
	modest->offered = 0.02;
	for (int burst = 0; burst < 2; burst++) {
		trickle->offered = 1;
		leaf_run(&leaf, 1);
		trickle->offered = 0.005;
		leaf_run(&leaf, 590);
		assert_true(trickle->placed.held);
	}
	leaf_run(&leaf, 30);
	assert_true(!trickle->placed.held && modest->placed.held);

	trickle->offered = 1;
	leaf_run(&leaf, 5);
	assert_true(trickle->placed.held);
}

static void a_move_that_is_not_made_is_called_off_and_the_other_flow_moves(void **state)
{
	struct leaf_flow *stuck = leaf_add(&leaf, 0, 0, 1), *other = leaf_add(&leaf, 0, 0, 1);

	stuck->stuck = other->placed.fixed = true;
	leaf_run(&leaf, 20);
	assert_int_equal(leaf.moves[WEFT_MOVE_NO_GAP], 1);
	assert_false(other->placed.held);

	other->placed.fixed = false;
	leaf_run(&leaf, 5);
	assert_true(stuck->placed.wanted == 0 && other->placed.member != 0);
}

static void other_traffic_and_lost_members_are_avoided(void **state)
{
	struct leaf_flow *flow = leaf_add(&leaf, 0, 0, 0.6);

	leaf.other_traffic[0] = leaf.other_traffic[1] = 0.9;
	leaf.members[0][2].port = NULL;
	assert_int_equal(leaf_run(&leaf, 100), 1);
	assert_int_equal(flow->placed.member, 3);

	leaf.members[0][3].port = NULL;
	leaf_run(&leaf, 1);
	assert_false(flow->placed.held);
}

static void flows_trade_uplinks_to_escape_a_remote_overload(void **state)
{
	struct leaf_flow *crowded = leaf_add(&leaf, 0, 0, 1), *partner = leaf_add(&leaf, 1, 1, 1);

	set_remote(&leaf, 0, (double[]){ OVERLOADED, 0, FULL, FULL });
	set_remote(&leaf, 1, (double[]){ 0, FULL, FULL, FULL });
	assert_int_equal(leaf_run(&leaf, 200), 2);
	assert_true(crowded->placed.member == 1 && partner->placed.member == 0);
	assert_int_equal(leaf.moves[WEFT_MOVE_TRADE], 1);
}

/* TCP keeps its queue short, and each leaf sees only a flow at half rate on a full link. */
static void a_full_link_that_we_half_fill_is_a_collision(void **state)
{
	struct leaf_flow *flow = leaf_add(&leaf, 0, 0, 0.5);

	set_remote(&leaf, 0, (double[]){ FULL, FULL, 0, FULL });
	assert_int_equal(leaf_run(&leaf, 20), 1);
	assert_int_equal(flow->placed.member, 2);
}

static void of_two_leaves_next_in_rank_exactly_one_moves(void **state)
{
	for (uint32_t rank = 0; rank < 8; rank++) {
		unsigned int moves = 0;

		for (uint32_t side = 0; side < 2; side++) {
			leaf_init(&leaf, rank + side, &chance);
			leaf_add(&leaf, 0, 0, 1);
			set_remote(&leaf, 0, (double[]){ OVERLOADED, 0, 0, 0 });
			/* News of the other's move may take a second. */
			moves += leaf_run(&leaf, 10);
		}
		assert_int_equal(moves, 1);
	}
}

static void a_leaf_gives_its_rival_the_time_to_wait_for_a_gap(void **state)
{
	leaf_init(&leaf, 0, &chance);
	leaf.placer.wait_ms = 5000;
	leaf_add(&leaf, 0, 0, 0.5);
	set_remote(&leaf, 0, (double[]){ OVERLOADED, 0, 0, 0 });
	assert_int_equal(leaf_run(&leaf, 55), 0);
	assert_int_equal(leaf_run(&leaf, 300), 1);
}

static void a_trade_that_hangs_back_gives_the_rival_that_time_too(void **state)
{
	for (int round = 0; round < 20; round++) {
		leaf_init(&leaf, 1, &chance);
		leaf.placer.wait_ms = 5000;
		leaf_add(&leaf, 0, 0, 1);
		leaf_add(&leaf, 1, 1, 1);
		set_remote(&leaf, 0, (double[]){ OVERLOADED, 0, FULL, FULL });
		set_remote(&leaf, 1, (double[]){ 0, FULL, FULL, FULL });
		if (!leaf_run(&leaf, 8))
			assert_int_equal(leaf_run(&leaf, 45), 0);
		leaf_run(&leaf, 3000);
		assert_int_equal(leaf.moves[WEFT_MOVE_TRADE], 1);
	}
}

static void two_leaves_that_tie_by_rank_part_however_long_they_rest(void **state)
{
	static struct leaf rivals[2];
	const struct weft_place_flow *flows[2];

	for (size_t side = 0; side < 2; side++) {
		leaf_init(&rivals[side], 1 + 4 * side, &chance);
		rivals[side].placer.wait_ms = 500;
		rivals[side].members[0][2].port = rivals[side].members[0][3].port = NULL;
		leaf_add(&rivals[side], 0, 0, 0.5)->placed.rest =
			(struct weft_place_rest){ .until_ms = rivals[side].now_ms, .moves = 8 };
		flows[side] = &rivals[side].flows[0].placed;
	}
	for (int round = 0; round < 36000 && flows[0]->member == flows[1]->member; round++) {
		double congestion[UPLINKS] = { 0 };

		congestion[flows[0]->member] = OVERLOADED;
		for (size_t side = 0; side < 2; side++) {
			set_remote(&rivals[side], 0, congestion);
			leaf_run(&rivals[side], 1);
		}
	}
	assert_int_not_equal(flows[0]->member, flows[1]->member);
}

static void a_leaf_whose_rival_never_moves_does_so_itself(void **state)
{
	leaf_init(&leaf, 0, &chance);
	leaf_add(&leaf, 0, 0, 1);
	set_remote(&leaf, 0, (double[]){ OVERLOADED, 0, 0, 0 });
	assert_int_equal(leaf_run(&leaf, 100), 1);
}

static void add_queue_pairs(uint64_t sender, uint64_t sender_bytes_per_s, double offered)
{
	for (uint16_t i = 0; i < UPLINKS; i++) {
		struct leaf_flow *flow = leaf_add(&leaf, 0, i / 2, offered);

		flow->placed.sender = sender;
		flow->placed.sender_bytes_per_s = sender_bytes_per_s;
	}
}

static void a_senders_flows_are_gathered_only_if_one_uplink_holds_them(void **state)
{
	static const uint64_t speeds[] = { 4 * SPEED, 0, SPEED /* which is wrong */ };

	add_queue_pairs(1, SPEED, 0.25);
	add_queue_pairs(2, SPEED, 0.25);
	leaf_run(&leaf, 50);
	for (size_t i = 0; i < leaf.flow_count; i++)
		assert_int_equal(leaf.flows[i].placed.member,
				 leaf.flows[i / UPLINKS * UPLINKS].placed.member);
	assert_int_not_equal(leaf.flows[0].placed.member, leaf.flows[UPLINKS].placed.member);

	for (size_t i = 0; i < COUNT(speeds); i++) {
		start(state);
		add_queue_pairs(1, speeds[i], 1);
		leaf_run(&leaf, 50);
		for (size_t uplink = 0; uplink < UPLINKS; uplink++)
			check_near("an uplink's load", leaf_load(&leaf, uplink), 1, 0);
	}
}

static void a_new_job_does_not_rest_for_the_moves_of_the_last(void **state)
{
	struct leaf_flow *old = leaf_add(&leaf, 0, 0, 1), *new, *rival;

	old->placed.sender_bytes_per_s = SPEED;
	old->placed.rest = (struct weft_place_rest){ .until_ms = leaf.now_ms, .moves = 8 };
	leaf_run(&leaf, 10);
	new = leaf_add(&leaf, 0, 0, 0.1);
	new->placed.sender = old->placed.sender;
	new->placed.sender_bytes_per_s = SPEED;
	old->offered = 0.9;
	leaf_run(&leaf, 5);
	old->offered = 0;
	new->offered = 1;

	rival = leaf_add(&leaf, 0, 0, 1);
	rival->placed.fixed = true;
	for (unsigned int moves = 1; moves <= 2; moves++) {
		rival->placed.member = new->placed.member;
		leaf_run(&leaf, 15);
		assert_int_equal(new->moves, moves);
	}
}

static void when_slots_run_out_the_smallest_flow_gives_way(void **state)
{
	struct leaf_flow *mouse = leaf_add(&leaf, 0, 0, 0.01), *small = leaf_add(&leaf, 0, 0, 0.1);
	struct leaf_flow *middling = leaf_add(&leaf, 0, 1, 0.3), *newcomer;

	leaf.placer.slots = 2;
	leaf_run(&leaf, 10);
	newcomer = leaf_add(&leaf, 0, 2, 0.15);
	leaf_run(&leaf, 10);
	assert_true(small->placed.held && !newcomer->placed.held && !mouse->placed.held);

	newcomer->offered = 1;
	leaf_run(&leaf, 10);
	assert_true(newcomer->placed.held && middling->placed.held && !small->placed.held);
}

static void an_overload_that_no_move_can_end_comes_to_rest(void **state)
{
	for (int round = 0; round < 50; round++) {
		start(state);
		for (int i = 0; i < 14; i++)
			leaf_add(&leaf, i % GROUPS, weft_random_below(&chance, UPLINKS),
				 0.1 + 0.5 * weft_random_unit(&chance));
		leaf_run(&leaf, 600);
		assert_in_range(leaf_run(&leaf, 600), 0, 3);
	}
}

static void paced_flows_do_not_circle_between_two_nearly_full_links(void **state)
{
	static const double others[2][3] = { { 0.3, 0.3, 0.297 }, { 0.335, 0.335, 0.126 } };

	leaf.members[0][2].port = leaf.members[0][3].port = NULL;
	for (uint16_t uplink = 0; uplink < 2; uplink++) {
		for (size_t i = 0; i < COUNT(others[uplink]); i++)
			leaf_add(&leaf, 0, uplink, others[uplink][i])->placed.fixed = true;
		leaf_add(&leaf, 0, uplink, 0.118);
	}
	assert_in_range(leaf_run(&leaf, 600), 1, 12);
	assert_int_equal(leaf_run(&leaf, 5000), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(line_rate_flows_spread_evenly_by_the_fewest_moves_and_then_stay),
		cmocka_unit_test(flows_that_fit_are_held_and_never_moved),
		cmocka_unit_test_setup(a_placement_outlasts_a_pause, start),
		cmocka_unit_test_setup(a_flow_is_let_go_once_it_has_only_trickled_for_long, start),
		cmocka_unit_test_setup(
			a_move_that_is_not_made_is_called_off_and_the_other_flow_moves, start),
		cmocka_unit_test_setup(other_traffic_and_lost_members_are_avoided, start),
		cmocka_unit_test_setup(flows_trade_uplinks_to_escape_a_remote_overload, start),
		cmocka_unit_test_setup(a_full_link_that_we_half_fill_is_a_collision, start),
		cmocka_unit_test(of_two_leaves_next_in_rank_exactly_one_moves),
		cmocka_unit_test(a_leaf_gives_its_rival_the_time_to_wait_for_a_gap),
		cmocka_unit_test(a_trade_that_hangs_back_gives_the_rival_that_time_too),
		cmocka_unit_test(two_leaves_that_tie_by_rank_part_however_long_they_rest),
		cmocka_unit_test(a_leaf_whose_rival_never_moves_does_so_itself),
		cmocka_unit_test_setup(a_senders_flows_are_gathered_only_if_one_uplink_holds_them,
				       start),
		cmocka_unit_test_setup(a_new_job_does_not_rest_for_the_moves_of_the_last, start),
		cmocka_unit_test_setup(when_slots_run_out_the_smallest_flow_gives_way, start),
		cmocka_unit_test(an_overload_that_no_move_can_end_comes_to_rest),
		cmocka_unit_test_setup(paced_flows_do_not_circle_between_two_nearly_full_links,
				       start),
	};

	chance = seeded_random();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
