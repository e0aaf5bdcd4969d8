// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/control.h"
#include "tests/unit/support.h"

#define PATHS 4

static const struct weft_member members[PATHS] = {
	{ .nexthop.ifindex = 1 },
	{ .nexthop.ifindex = 2 },
	{ .nexthop.ifindex = 3 },
	{ .nexthop.ifindex = 4 },
};
static const uint64_t equal[PATHS] = { GBIT, GBIT, GBIT, GBIT };

struct group {
	struct weft_control *control;
	size_t count;
	const uint64_t *capacity;
	enum weft_combine combine;
	struct weft_reading readings[PATHS];
	uint64_t weights[PATHS];
};

static struct group group_of(size_t count, const uint64_t *capacity, enum weft_combine combine)
{
	struct group group = { .count = count, .capacity = capacity, .combine = combine };

	group.control = weft_control_new(members, count, NULL);
	weft_control_weights(group.control, capacity, group.weights);
	return group;
}

static void change_members(struct group *group, size_t count)
{
	struct weft_control *parent = group->control;

	group->count = count;
	group->control = weft_control_new(members, count, parent);
	weft_control_free(parent);
	weft_control_weights(group->control, group->capacity, group->weights);
}

/* Returns how many of the steps changed anything. */
static unsigned int run(struct group *group, unsigned int steps)
{
	unsigned int changes = 0;

	while (steps--)
		changes += weft_control_step(group->control, &weft_control_defaults, group->combine,
					     group->capacity, group->readings);
	weft_control_weights(group->control, group->capacity, group->weights);
	return changes;
}

static double share(const struct group *group, size_t member)
{
	double sum = 0;

	for (size_t i = 0; i < group->count; i++)
		sum += (double)group->weights[i];
	return (double)group->weights[member] / sum;
}

/*
 * We offer `own` links' worth, others load the first path, and readings are three steps old.
 * Returns the busiest path's load. The history carries on from the last call.
 */
static double run_loaded(struct group *group, double own, double cross, unsigned int steps,
			 unsigned int *changes)
{
	static double loads[3][PATHS];
	static unsigned int step;
	double busiest = 0;

	for (*changes = 0; steps--; step++) {
		double *load = loads[step % 3];

		busiest = 0;
		for (size_t i = 0; i < PATHS; i++) {
			group->readings[i].remote =
				weft_congestion_of(load[i] > 1 ? 0.95 : 0.8 * load[i]);
			load[i] = own * share(group, i) + (i ? 0 : cross);
			busiest = fmax(busiest, load[i]);
		}
		*changes += run(group, 1);
	}
	return busiest;
}

static void it_balances_on_old_data_comes_to_rest_and_returns(void **state)
{
	struct group group = group_of(PATHS, equal, WEFT_COMBINE_BOTTLENECK);
	unsigned int changes;

	check_near("at 20 s", run_loaded(&group, 2.4, 0.6, 20, &changes), 0.75, 0.75 * 0.05);
	run_loaded(&group, 2.4, 0.6, 40, &changes);
	run_loaded(&group, 2.4, 0.6, 200, &changes);
	assert_int_equal(changes, 0);

	run_loaded(&group, 2.4, 0, 20, &changes);
	check_near("afterwards", share(&group, 0), 0.25, 0.01);
	weft_control_free(group.control);
}

static void corrections_leak_away_when_their_cause_has_gone(void **state)
{
	static const uint64_t capacity[PATHS] = { 3 * GBIT, 4 * GBIT, 4 * GBIT, 4 * GBIT };
	static const struct {
		const char *name;
		struct weft_congestion everywhere;
		unsigned int steps;
	} cases[] = {
		{ "idle", { true, 0 }, 12 },
		{ "stale", { false, 0 }, 12 },
		{ "evenly busy", { true, 700 }, 30 },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct group group = group_of(PATHS, capacity, WEFT_COMBINE_BOTTLENECK);

		for (size_t j = 0; j < PATHS; j++)
			group.readings[j].local = weft_congestion_of(j ? 0.1 : 0.9);
		run(&group, 3);
		assert_true(share(&group, 0) < 0.1);
		run(&group, 60);
		check_near("floor", share(&group, 0), 0.02 * 3 / 12, 0.001);
		assert_int_equal(run(&group, 60), 0);

		for (size_t j = 0; j < PATHS; j++)
			group.readings[j].local = cases[i].everywhere;
		run(&group, cases[i].steps);
		check(!memcmp(group.weights, capacity, sizeof(capacity)), "%s", cases[i].name);
		assert_int_equal(run(&group, 60), 0);
		weft_control_free(group.control);
	}
}

static void light_load_and_silent_paths_are_no_reason_to_steer(void **state)
{
	struct group group = group_of(PATHS, equal, WEFT_COMBINE_BOTTLENECK);

	group.readings[0].local = weft_congestion_of(0.2);
	group.readings[1].local = weft_congestion_of(0);
	assert_int_equal(run(&group, 10), 0);
	for (size_t i = 1; i < PATHS; i++)
		group.readings[i].remote = weft_congestion_of(0.7);
	assert_int_equal(run(&group, 10), 0);
	weft_control_free(group.control);
}

static double least_share(const struct group *group)
{
	double least = 1;

	for (size_t i = 0; i < group->count; i++)
		least = fmin(least, share(group, i));
	return least;
}

/* Our own flows, which are held where they are, load both our link and the one beyond. */
static void hold(struct group *group, size_t path, double congestion)
{
	group->readings[path].local = group->readings[path].remote = weft_congestion_of(congestion);
}

/* Nine flows fill a third of the fabric. Returns the least share that a path had meanwhile. */
static double run_held(struct group *group, const int *flows, double jitter, unsigned int steps)
{
	struct weft_random random = { steps };
	double least = 1;

	while (steps--) {
		for (size_t i = 0; i < PATHS; i++)
			hold(group, i,
			     0.8 * flows[i] * 4 / 27 + jitter * weft_random_unit(&random));
		run(group, 1);
		least = fmin(least, least_share(group));
	}
	return least;
}

static void held_flows_on_links_with_room_leave_the_weights_equal(void **state)
{
	static const struct {
		int flows[PATHS];
		double least_share; /* while it finds out that they do not answer */
	} cases[] = {
		{ { 3, 2, 2, 2 }, 0.25 }, { { 3, 3, 3, 0 }, 0.25 }, { { 4, 2, 2, 1 }, 0.2 },
		{ { 4, 4, 1, 0 }, 0.2 },  { { 5, 2, 1, 1 }, 0.1 },  { { 5, 4, 0, 0 }, 0.1 },
		{ { 6, 1, 1, 1 }, 0.05 },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct group group = group_of(PATHS, equal, WEFT_COMBINE_BOTTLENECK);
		double least = run_held(&group, cases[i].flows, 0, 25);

		check(least >= cases[i].least_share, "row %zu: at first %.3f", i, least);
		least = run_held(&group, cases[i].flows, 0.03, 300);
		check(least == 0.25, "row %zu: then %.3f", i, least);
		weft_control_free(group.control);
	}
}

static void noise_that_passes_for_an_answer_proves_little(void **state)
{
	struct group group = group_of(PATHS, equal, WEFT_COMBINE_BOTTLENECK);

	assert_true(run_held(&group, (int[]){ 4, 2, 2, 1 }, 0.015, 300) > 0.12);
	weft_control_free(group.control);
}

static void a_path_that_was_given_up_on_is_steered_when_its_load_changes(void **state)
{
	struct group group = group_of(PATHS, equal, WEFT_COMBINE_BOTTLENECK);

	run_held(&group, (int[]){ 5, 2, 1, 1 }, 0, 30);
	hold(&group, 0, 0.75);
	run(&group, 3);
	assert_true(share(&group, 0) < 0.15);
	weft_control_free(group.control);
}

static void an_overloaded_path_of_three_has_half_its_share_in_two_steps(void **state)
{
	struct group group = group_of(3, equal, WEFT_COMBINE_BOTTLENECK);

	for (size_t i = 0; i < 3; i++)
		group.readings[i].remote = weft_congestion_of(i ? 0.16 : 0.95);
	run(&group, 2);
	check(share(&group, 0) < 0.5 / 3, "%.3f", share(&group, 0));
	weft_control_free(group.control);
}

/* A full queue alone reads as just under a half. */
/* Returns how many steps were taken. */
static unsigned int run_hurried(struct group *group)
{
	unsigned int steps = 0;

	for (; weft_control_hurries(group->control, &weft_control_defaults, group->capacity,
				    group->readings);
	     steps++)
		run(group, 1);
	return steps;
}

static void others_sudden_load_hurries_the_steps_both_ways(void **state)
{
	struct group group = group_of(PATHS, equal, WEFT_COMBINE_BOTTLENECK);

	for (size_t i = 0; i < PATHS; i++)
		group.readings[i].local = group.readings[i].remote = weft_congestion_of(0.2);
	assert_int_equal(run_hurried(&group), 0);
	group.readings[1].local = group.readings[1].remote = weft_congestion_of(0.8);
	assert_int_equal(run_hurried(&group), 0);
	group.readings[1] = group.readings[2];

	/* A job starts, and two of the spines have told of it so far. */
	group.readings[0].remote = weft_congestion_of(0.95);
	group.readings[1].remote = weft_congestion_of(0.6);
	assert_int_equal(run_hurried(&group), 0);
	group.readings[1] = group.readings[2];

	assert_false(weft_control_hurries(
		group.control,
		&(struct weft_control_config){ .full_permille = 800, .reading_ms = 1000 }, equal,
		group.readings));
	assert_int_equal(run_hurried(&group), 3);
	assert_true(share(&group, 0) < 0.5 / PATHS);
	run(&group, 20);
	group.readings[0].remote = weft_congestion_of(0.2);
	assert_int_equal(run_hurried(&group), 3);
	assert_true(share(&group, 0) > 0.9 / PATHS);
	weft_control_free(group.control);
}

static void readings_that_keep_jumping_at_most_double_the_pace(void **state)
{
	struct group group = group_of(PATHS, equal, WEFT_COMBINE_BOTTLENECK);
	unsigned int hurried = 0;

	for (size_t i = 0; i < PATHS; i++)
		group.readings[i].remote = weft_congestion_of(0);
	for (int tenth = 0; tenth < 1000; tenth++) {
		group.readings[0].remote = weft_congestion_of(tenth % 2);
		hurried += run_hurried(&group);
		run(&group, tenth % 10 == 0);
	}
	assert_in_range(hurried, 90, 109);
	weft_control_free(group.control);
}

static void a_queue_that_others_cause_is_left_in_five_steps(void **state)
{
	struct group group = group_of(PATHS, equal, WEFT_COMBINE_BOTTLENECK);

	for (size_t i = 0; i < PATHS; i++)
		group.readings[i].remote = weft_congestion_of(i ? 0 : 0.46);
	run(&group, 5);
	assert_true(share(&group, 0) < 0.5 / PATHS);
	run(&group, 60);
	assert_true(share(&group, 0) < 0.5 / PATHS);
	weft_control_free(group.control);
}

static void nothing_is_corrected_while_every_path_is_full(void **state)
{
	struct group group = group_of(PATHS, equal, WEFT_COMBINE_BOTTLENECK);

	for (size_t i = 0; i < PATHS; i++)
		hold(&group, i, i ? 0.795 : 0.95);
	assert_int_equal(run(&group, 60), 0);

	/* Two flows collide and a link is idle, until one of them is moved there. */
	hold(&group, 3, 0);
	run(&group, 5);
	assert_true(share(&group, 3) > 0.3);
	hold(&group, 0, 0.8);
	hold(&group, 3, 0.8);
	run(&group, 4);
	assert_memory_equal(group.weights, equal, sizeof(equal));
	weft_control_free(group.control);
}

static void the_job_after_a_lone_flow_meets_equal_weights(void **state)
{
	struct group group = group_of(PATHS, equal, WEFT_COMBINE_BOTTLENECK);

	for (size_t i = 0; i < PATHS; i++)
		hold(&group, i, i ? 0 : 0.8);
	run(&group, 15);
	assert_memory_equal(group.weights, equal, sizeof(equal));
	assert_int_equal(run(&group, 60), 0);

	/* With a queue, small flows do better elsewhere. */
	hold(&group, 0, 0.95);
	run(&group, 60);
	assert_true(share(&group, 0) < 0.01);
	hold(&group, 0, 0);
	run(&group, 3);
	assert_memory_equal(group.weights, equal, sizeof(equal));
	weft_control_free(group.control);
}

static void a_path_that_has_room_again_has_its_share_back_in_four_steps(void **state)
{
	static const unsigned int steps_without_room[] = { 1, 3, 6, 12, 60 };

	for (size_t i = 0; i < COUNT(steps_without_room); i++) {
		for (int others = 15; others <= 70; others += 5) {
			struct group group = group_of(PATHS, equal, WEFT_COMBINE_BOTTLENECK);

			for (size_t j = 0; j < PATHS; j++)
				group.readings[j].remote =
					weft_congestion_of(j ? others / 100.0 : 1);
			run(&group, steps_without_room[i]);
			assert_true(share(&group, 0) < 0.22);

			group.readings[0].remote = weft_congestion_of(others / 100.0 - 0.05);
			run(&group, 3);
			for (int step = 0; step < 60; step++) {
				run(&group, 1);
				check(share(&group, 0) > 0.9 / PATHS && share(&group, 0) < 0.33,
				      "after %u steps beside %d%%: %.3f", steps_without_room[i],
				      others, share(&group, 0));
			}
			weft_control_free(group.control);
		}
	}
}

static void sum_comes_to_its_ratings_even_from_weights_of_one(void **state)
{
	static const uint64_t ones[PATHS] = { 1, 1 };
	struct group group = group_of(2, ones, WEFT_COMBINE_SUM);

	group.readings[0].rating = 38;
	group.readings[1].rating = 80;
	run(&group, 7);
	check_near("38:80", share(&group, 0), 38.0 / 118, 0.001);
	assert_int_equal(run(&group, 60), 0);
	weft_control_free(group.control);
}

static void survivors_keep_their_proportions_and_recovery_restores_them(void **state)
{
	struct group group = group_of(PATHS, equal, WEFT_COMBINE_SUM);

	for (size_t i = 0; i < PATHS; i++)
		group.readings[i].rating = (double)i + 1;
	run(&group, 20);

	change_members(&group, 3);
	check_near("one lost", share(&group, 0), 1.0 / 6, 0.001);
	change_members(&group, 2);
	assert_int_equal(run(&group, WEFT_CONTROL_MEMORY_STEPS), 0);
	change_members(&group, 4);
	for (size_t i = 0; i < PATHS; i++)
		check_near("all back", share(&group, i), ((double)i + 1) / 10, 0.001);

	change_members(&group, 3);
	run(&group, WEFT_CONTROL_MEMORY_STEPS + 1);
	change_members(&group, 4);
	assert_true(share(&group, 3) < 0.3);
	weft_control_free(group.control);
}

static void a_change_of_capacity_needs_no_step(void **state)
{
	static const uint64_t degraded[PATHS] = { GBIT, GBIT / 4, 0, GBIT };
	struct group group = group_of(PATHS, equal, WEFT_COMBINE_BOTTLENECK);

	for (size_t i = 0; i < PATHS; i++)
		group.readings[i].local = weft_congestion_of(i ? 0.3 : 0.9);
	run(&group, 2);
	weft_control_weights(group.control, degraded, group.weights);
	assert_true(group.weights[0] < group.weights[3]);
	assert_int_equal(group.weights[1] * 4, group.weights[3]);
	assert_int_equal(group.weights[2], 0);
	weft_control_free(group.control);
}

/* A weight, as a part of the heaviest. */
static double factor(const struct group *group, size_t member)
{
	double most = 0;

	for (size_t i = 0; i < group->count; i++)
		most = fmax(most, share(group, i));
	return share(group, member) / most;
}

static void wild_readings_move_weights_by_bounded_steps_and_starve_no_path(void **state)
{
	struct weft_random random = seeded_random();

	for (int round = 0; round < 200; round++) {
		struct group group = group_of(PATHS, equal, round % 2);

		for (int step = 0; step < 200; step++) {
			struct group before = group;

			for (size_t i = 0; step % (1 + round % 19) == 0 && i < PATHS; i++)
				group.readings[i] = (struct weft_reading){
					{ weft_random_below(&random, 4),
					  random_magnitude(&random, 11) },
					{ weft_random_below(&random, 4),
					  random_magnitude(&random, 16) },
					(double)random_magnitude(&random, 64),
				};
			run(&group, 1);
			for (size_t i = 0; i < PATHS; i++) {
				double then = factor(&before, i), now = factor(&group, i);
				/* On its way back, a weight gains a part of the whole. */
				double most = round % 2 ? then * 1.4 : then + 0.4;

				/* Its own step, and the heaviest's the opposite way. */
				check(now > then / 1.4 / 1.4 && now < most * 1.4,
				      "round %d: from %.3f to %.3f", round, then, now);
				check(share(&group, i) >= 0.02 / PATHS, "round %d: below the floor",
				      round);
			}
		}
		weft_control_free(group.control);
	}
}

static void at_rest_no_step_changes_anything_until_the_readings_do(void **state)
{
	struct group group = group_of(PATHS, equal, WEFT_COMBINE_BOTTLENECK);
	struct weft_random chance = { 1 };

	for (int round = 0; round < 50; round++) {
		bool rested = false;

		for (size_t i = 0; i < PATHS; i++)
			group.readings[i].remote = weft_congestion_of(
				round % 2 ? weft_random_below(&chance, 96) / 100.0 : 0);
		for (int step = 0; step < 1000; step++) {
			unsigned int changes = run(&group, 1);

			check(!rested || !changes, "a change in round %d, at step %d", round, step);
			rested |= weft_control_is_at_rest(group.control);
		}
		check(rested || round % 2, "no rest without load in round %d", round);
	}
	weft_control_free(group.control);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_balances_on_old_data_comes_to_rest_and_returns),
		cmocka_unit_test(corrections_leak_away_when_their_cause_has_gone),
		cmocka_unit_test(light_load_and_silent_paths_are_no_reason_to_steer),
		cmocka_unit_test(held_flows_on_links_with_room_leave_the_weights_equal),
		cmocka_unit_test(noise_that_passes_for_an_answer_proves_little),
		cmocka_unit_test(a_path_that_was_given_up_on_is_steered_when_its_load_changes),
		cmocka_unit_test(an_overloaded_path_of_three_has_half_its_share_in_two_steps),
		cmocka_unit_test(others_sudden_load_hurries_the_steps_both_ways),
		cmocka_unit_test(readings_that_keep_jumping_at_most_double_the_pace),
		cmocka_unit_test(a_queue_that_others_cause_is_left_in_five_steps),
		cmocka_unit_test(nothing_is_corrected_while_every_path_is_full),
		cmocka_unit_test(the_job_after_a_lone_flow_meets_equal_weights),
		cmocka_unit_test(a_path_that_has_room_again_has_its_share_back_in_four_steps),
		cmocka_unit_test(sum_comes_to_its_ratings_even_from_weights_of_one),
		cmocka_unit_test(survivors_keep_their_proportions_and_recovery_restores_them),
		cmocka_unit_test(a_change_of_capacity_needs_no_step),
		cmocka_unit_test(wild_readings_move_weights_by_bounded_steps_and_starve_no_path),
		cmocka_unit_test(at_rest_no_step_changes_anything_until_the_readings_do),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
