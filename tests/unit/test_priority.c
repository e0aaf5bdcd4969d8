// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/priority.h"
#include "tests/unit/support.h"

#define MAX_FLOWS 256

static struct weft_lanes lanes;
static struct weft_large_flow flows[MAX_FLOWS];
static size_t count;

/* Every link has a speed of 1. */
static void build(uint32_t leaves, uint32_t planes)
{
	weft_lanes_free(&lanes);
	count = 0;
	assert_true(weft_lanes_init(&lanes, leaves, planes));
	for (size_t i = 0; i < 2 * (size_t)leaves * planes; i++)
		lanes.all[i].capacity = 1;
}

/* Its average is low, as it sends in bursts. */
static struct weft_large_flow *add(uint32_t source, uint32_t destination, uint32_t plane,
				   uint32_t priority)
{
	flows[count] =
		(struct weft_large_flow){ source,	 destination,	 plane,
					  .max_rate = 1, .demand = 0.02, .priority = priority };
	return &flows[count++];
}

/* Plans, carries the plan out, and returns the number of moves. */
static size_t plan(void)
{
	uint32_t before[MAX_FLOWS];
	size_t moves = 0, planned = count;

	for (size_t i = 0; i < planned; i++) {
		before[i] = flows[i].plane;
		for (uint32_t plane = 0; plane < lanes.planes; plane++)
			weft_planes_add(&flows[i].allowed, plane);
	}
	for (size_t i = 0; i < weft_lane_count(&lanes); i++)
		lanes.all[i].load = 0;
	assert_true(weft_give_priority(&lanes, flows, planned) &&
		    weft_plan_flows(&lanes, flows, planned));
	for (size_t i = 0; i < planned; i++) {
		flows[i].plane = flows[i].planned;
		moves += flows[i].plane != before[i];
	}
	return moves;
}

static size_t on_plane(uint32_t plane, uint32_t priority)
{
	size_t found = 0;

	for (size_t i = 0; i < count; i++)
		found += flows[i].plane == plane && flows[i].priority == priority;
	return found;
}

static bool shares_with_lower(const struct weft_large_flow *flow)
{
	for (const struct weft_large_flow *other = flows; other < flows + count; other++)
		if (other->priority < flow->priority && other->plane == flow->plane &&
		    (other->source == flow->source || other->destination == flow->destination))
			return true;
	return false;
}

static size_t planes_with(uint32_t priority)
{
	size_t found = 0;

	for (uint32_t plane = 0; plane < lanes.planes; plane++)
		found += on_plane(plane, priority) > 0;
	return found;
}

static void it_takes_no_more_links_than_help_it_and_then_rests(void **state)
{
	static const struct {
		uint32_t ours, others, planes_taken, most_on_one;
	} cases[] = {
		{ 16, 48, 4, 4 }, { 5, 9, 5, 1 }, { 6, 1, 3, 2 }, { 2, 20, 2, 1 }, { 18, 0, 6, 3 }
	};
	struct weft_random random = seeded_random();

	for (size_t round = 0; round < 50 * COUNT(cases); round++) {
		typeof(*cases) wanted = cases[round % COUNT(cases)];

		build(2, 6);
		for (uint32_t i = 0; i < wanted.ours + wanted.others; i++)
			add(0, 1, weft_random_below(&random, 6), i < wanted.ours);
		plan();
		assert_int_equal(planes_with(1), wanted.planes_taken);
		for (uint32_t i = 0; i < wanted.ours; i++) {
			assert_false(shares_with_lower(&flows[i]));
			assert_true(on_plane(flows[i].plane, 1) <= wanted.most_on_one);
		}
		assert_int_equal(plan(), 0);
	}
}

static void a_ring_over_many_leaves_is_kept_apart(void **state)
{
	struct weft_random random = seeded_random();

	for (uint32_t each = 1; each <= 12; each++) {
		build(8, 8);
		for (uint32_t i = 0; i < 8 * each; i++)
			add(i % 8, (i + 1) % 8, weft_random_below(&random, 8), 1);
		for (uint32_t i = 0; i < 64; i++)
			add(i % 8, (i + 1 + weft_random_below(&random, 7)) % 8,
			    weft_random_below(&random, 8), 0);
		plan();
		for (size_t i = 0; i < count; i++)
			assert_false(shares_with_lower(&flows[i]));
		assert_int_equal(plan(), 0);
	}
}

static void one_nic_with_many_peers_takes_few_links(void **state)
{
	build(8, 4);
	for (uint32_t i = 0; i < 7; i++) {
		struct weft_large_flow *flow = add(0, 1 + i, i % 4, 1);

		flow->nics[WEFT_UP] = 1;
		flow->nics[WEFT_DOWN] = 2 + i;
		add(0, 1 + i, i % 4, 0);
	}
	plan();
	assert_int_equal(planes_with(1), 1);
	assert_int_equal(planes_with(0), 3);
}

static void a_small_job_stays_spread_over_the_planes(void **state)
{
	build(16, 8);
	for (uint32_t leaf = 0; leaf < 8; leaf++) {
		add(leaf, 8 + leaf, leaf, 1);
		add(leaf, 8 + leaf, leaf, 0);
	}
	assert_int_equal(plan(), 8);
	assert_int_equal(planes_with(1), 8);
}

static void uneven_leaves_leave_the_same_plane_free(void **state)
{
	build(4, 4);
	for (uint32_t plane = 0; plane < 3; plane++)
		add(0, 1, plane, 1);
	add(2, 3, 3, 1);
	add(0, 3, 0, 0);
	plan();
	for (size_t i = 0; i < count; i++)
		assert_false(shares_with_lower(&flows[i]));
}

static void with_no_link_left_the_lowest_two_share(void **state)
{
	build(2, 4);
	for (uint32_t i = 0; i < 3; i++)
		add(0, 1, 0, 2);
	add(0, 1, 0, 1);
	add(0, 1, 0, 0);
	plan();
	assert_int_equal(planes_with(2), 3);
	assert_int_equal(flows[3].plane, flows[4].plane);
	assert_int_equal(on_plane(flows[3].plane, 2), 0);
}

static void nothing_crosses_an_exclusive_color(void **state)
{
	build(2, 2);
	lanes.colors[1] = 100;
	weft_lane(&lanes, 0, WEFT_UP, 1)->exclusive = true;
	add(0, 1, 0, 1);
	add(0, 1, 0, 1);
	add(0, 1, 0, 0);
	assert_int_equal(plan(), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_takes_no_more_links_than_help_it_and_then_rests),
		cmocka_unit_test(a_ring_over_many_leaves_is_kept_apart),
		cmocka_unit_test(one_nic_with_many_peers_takes_few_links),
		cmocka_unit_test(a_small_job_stays_spread_over_the_planes),
		cmocka_unit_test(uneven_leaves_leave_the_same_plane_free),
		cmocka_unit_test(with_no_link_left_the_lowest_two_share),
		cmocka_unit_test(nothing_crosses_an_exclusive_color),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
