// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/pins.h"
#include "tests/unit/support.h"

#define ALL 0xf
#define START_MS 100000

/* Four uplinks, spread over both words of a set. */
static const size_t positions[] = { 0, 63, 64, 127 };

static struct weft_uplinks uplinks_of(unsigned int bits)
{
	struct weft_uplinks set = { 0 };

	for (size_t i = 0; i < COUNT(positions); i++)
		if (bits >> i & 1)
			weft_uplinks_add(&set, positions[i]);
	return set;
}

/* Returns the pins that hold. */
static unsigned int update(struct weft_pinning *pinning, unsigned int live, unsigned int with_path,
			   bool only_affected, uint64_t now_ms)
{
	struct weft_uplinks live_set = uplinks_of(live), path_set = uplinks_of(with_path);
	unsigned int bits = 0;

	weft_pinning_update(pinning, &live_set, &path_set, only_affected, now_ms);
	for (size_t i = 0; i < COUNT(positions); i++)
		bits |= weft_uplinks_have(&pinning->pinned, positions[i]) << i;
	return bits;
}

static void a_failure_lets_go_of_the_right_pins(void **state)
{
	static const struct {
		const char *name;
		unsigned int live, with_path, under_all, under_affected;
	} cases[] = {
		{ "nothing fails", ALL, ALL, ALL, ALL },
		{ "a local uplink", 0xe, 0xe, 0xe, 0xe },
		{ "a session whose paths are not cleared yet", 0xe, ALL, 0xe, 0xe },
		{ "a remote link", ALL, 0x7, 0, 0x7 },
		{ "one of each", 0xe, 0x6, 0, 0x6 },
		{ "every uplink", 0, 0, 0, 0 },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		for (int affected = 0; affected <= 1; affected++) {
			struct weft_pinning pinning = { 0 };
			unsigned int pins;

			assert_int_equal(update(&pinning, ALL, ALL, affected, START_MS), ALL);
			pins = update(&pinning, cases[i].live, cases[i].with_path, affected,
				      START_MS + 1);
			check(pins == (affected ? cases[i].under_affected : cases[i].under_all),
			      "%s: %x", cases[i].name, pins);
			check(update(&pinning, ALL, ALL, affected, START_MS + 2) == ALL,
			      "%s: no recovery", cases[i].name);
		}
	}
}

/* Loses a local uplink for 100 ms, and returns how long its pin then takes to come back. */
static uint64_t flap(struct weft_pinning *pinning, uint64_t *now_ms)
{
	uint64_t back_ms = *now_ms + 100;

	assert_int_equal(update(pinning, 0xe, 0xe, false, *now_ms), 0xe);
	*now_ms = back_ms;
	if (update(pinning, ALL, ALL, false, back_ms) != ALL) {
		*now_ms = pinning->held_until_ms;
		assert_int_equal(update(pinning, ALL, ALL, false, *now_ms - 1), 0xe);
		assert_int_equal(update(pinning, ALL, ALL, false, *now_ms), ALL);
	}
	assert_int_equal(pinning->held_until_ms, 0);
	assert_int_equal(pinning->changed_ms, *now_ms);
	return *now_ms - back_ms;
}

static void flapping_backs_off_until_the_path_is_steady(void **state)
{
	static const uint64_t waits_s[] = { 0, 0, 2, 4, 8, 16, 32, 64, 64, 64 };
	struct weft_pinning pinning = { 0 };
	uint64_t now_ms = START_MS;

	update(&pinning, ALL, ALL, false, now_ms);
	for (size_t i = 0; i < COUNT(waits_s); i++)
		assert_int_equal(flap(&pinning, &now_ms), waits_s[i] * 1000);

	now_ms += WEFT_PIN_MAX_HOLD_MS + WEFT_PIN_STEADY_MS;
	assert_int_equal(flap(&pinning, &now_ms), WEFT_PIN_MAX_HOLD_MS);
	now_ms += WEFT_PIN_MAX_HOLD_MS + WEFT_PIN_STEADY_MS + 1;
	assert_int_equal(flap(&pinning, &now_ms), 0);
}

static void paths_that_go_together_are_one_loss(void **state)
{
	struct weft_pinning pinning = { 0 };
	uint64_t now_ms = START_MS;

	for (int round = 0; round <= WEFT_PIN_FREE_LOSSES; round++) {
		assert_int_equal(update(&pinning, ALL, ALL, false, now_ms++), ALL);
		for (unsigned int left = ALL >> 1; left; left >>= 1)
			assert_int_equal(update(&pinning, ALL, left, false, now_ms++), 0);
	}
	assert_int_equal(update(&pinning, ALL, ALL, false, now_ms), 0);
	assert_int_equal(pinning.held_until_ms, now_ms + WEFT_PIN_FIRST_HOLD_MS);
}

static void a_pin_never_outlives_its_path_and_always_returns(void **state)
{
	struct weft_random random = seeded_random();

	for (int round = 0; round < 1000; round++) {
		struct weft_pinning pinning = { 0 };
		uint64_t now_ms = START_MS;
		bool affected = round % 2;

		for (int step = 0; step < 40; step++) {
			uint64_t bits = weft_random_next(&random);
			unsigned int live = (bits | bits >> 4) & ALL;
			unsigned int with_path = (bits >> 8 | bits >> 12) & ALL;

			now_ms += random_magnitude(&random, 14);
			assert_int_equal(update(&pinning, live, with_path, affected, now_ms) &
						 ~(live & with_path),
					 0);
		}
		if (update(&pinning, ALL, ALL, affected, now_ms) == ALL)
			continue;
		assert_in_range(pinning.held_until_ms, now_ms + 1, now_ms + WEFT_PIN_MAX_HOLD_MS);
		assert_int_equal(update(&pinning, ALL, ALL, affected, pinning.held_until_ms), ALL);
	}
}

static void downlinks_are_numbered_by_name_whether_or_not_they_have_hosts(void **state)
{
	struct weft_downlink ports[] = {
		{ .name = "swp10", .serves_hosts = true },
		{ .name = "eth0" },
		{ .name = "swp2" },
		{ .name = "br0" },
		{ .name = "swp1s1", .serves_hosts = true },
		{ .name = "swp1s0" },
	};
	static const struct {
		const char *name;
		int position;
	} wanted[] = {
		{ "br0", -1 },	 { "eth0", -1 }, { "swp1s0", 0 },
		{ "swp1s1", 1 }, { "swp2", 2 },	 { "swp10", 3 },
	};

	weft_downlinks_number(ports, COUNT(ports));
	for (size_t i = 0; i < COUNT(wanted); i++) {
		assert_string_equal(ports[i].name, wanted[i].name);
		assert_int_equal(ports[i].position, wanted[i].position);
	}
}

static void positions_belong_to_cables_and_bonds(void **state)
{
	static const struct weft_downlink wanted[] = {
		{ "bond1", 1, false, { .bridge = 2 }, 0 },
		{ "br0", 2, false, { .has_no_cable = true }, -1 },
		{ "eth0", 3, false, { 0 }, -1 },
		{ "lan1", 4, false, { .bridge = 5 }, -1 },
		{ "oob", 5, false, { .has_no_cable = true }, -1 },
		{ "swp1", 6, false, { .bond = 1 }, -1 },
		{ "swp2", 7, false, { .bridge = 2 }, 1 },
		{ "swp3", 8, false, { 0 }, 2 },
		{ "swp3.10", 9, true, { .parent = 8 }, 2 },
		{ "swp3.20", 10, false, { .parent = 8, .bridge = 2 }, 2 },
		{ "swp4", 11, false, { 0 }, 3 },
		{ "swp33.10", 12, true, { .parent = 99 }, -1 },
		{ "vlan10", 13, true, { .parent = 2 }, -1 },
		{ "vni10", 14, false, { .bridge = 2, .has_no_cable = true }, -1 },
	};
	struct weft_downlink ports[COUNT(wanted)];

	for (size_t i = 0; i < COUNT(wanted); i++) {
		ports[i] = wanted[COUNT(wanted) - 1 - i];
		ports[i].position = 99;
	}
	weft_downlinks_number(ports, COUNT(ports));
	for (size_t i = 0; i < COUNT(wanted); i++) {
		assert_string_equal(ports[i].name, wanted[i].name);
		assert_int_equal(ports[i].position, wanted[i].position);
	}
}

static void parallel_links_are_numbered_for_each_router(void **state)
{
	struct weft_parallel_link links[] = {
		{ "swp10", 1, 7, 0, 0 }, { "swp3", 2, 5, 0, 0 },   { "swp9", 3, 7, 0, 0 },
		{ "swp10", 1, 7, 0, 0 }, { "lone", 4, 6, 0, 0 },   { "shared", 5, 5, 0, 0 },
		{ "swp1", 6, 5, 0, 0 },	 { "shared", 5, 6, 0, 0 }, { "swp2", 7, 5, 0, 0 },
	};
	static const struct weft_parallel_link wanted[] = {
		{ "swp1", 6, 5, 0, 3 }, { "swp2", 7, 5, 1, 3 },	 { "swp3", 2, 5, 2, 3 },
		{ "swp9", 3, 7, 0, 2 }, { "swp10", 1, 7, 1, 2 },
	};

	assert_int_equal(weft_parallel_links_number(links, COUNT(links)), COUNT(wanted));
	for (size_t i = 0; i < COUNT(wanted); i++) {
		assert_int_equal(links[i].ifindex, wanted[i].ifindex);
		assert_int_equal(links[i].position, wanted[i].position);
		assert_int_equal(links[i].count, wanted[i].count);
	}
}

static void forgiven_pins_return_at_once(void **state)
{
	struct weft_pinning pinning = { 0 };
	uint64_t now_ms = START_MS;

	update(&pinning, ALL, ALL, false, now_ms);
	for (int i = 0; i < 3; i++)
		flap(&pinning, &now_ms);
	update(&pinning, 0xe, 0xe, false, now_ms);
	assert_int_equal(update(&pinning, ALL, ALL, false, ++now_ms), 0xe);
	weft_pinning_forgive(&pinning);
	assert_int_equal(update(&pinning, ALL, ALL, false, now_ms), ALL);
	assert_int_equal(flap(&pinning, &now_ms), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_failure_lets_go_of_the_right_pins),
		cmocka_unit_test(flapping_backs_off_until_the_path_is_steady),
		cmocka_unit_test(paths_that_go_together_are_one_loss),
		cmocka_unit_test(a_pin_never_outlives_its_path_and_always_returns),
		cmocka_unit_test(downlinks_are_numbered_by_name_whether_or_not_they_have_hosts),
		cmocka_unit_test(positions_belong_to_cables_and_bonds),
		cmocka_unit_test(parallel_links_are_numbered_for_each_router),
		cmocka_unit_test(forgiven_pins_return_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
