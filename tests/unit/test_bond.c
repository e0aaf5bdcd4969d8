// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/bond.h"
#include "tests/unit/support.h"

static void a_bond_is_as_fast_as_the_members_that_it_sends_on(void **state)
{
	static const struct {
		const char *name;
		struct weft_speeds own, first, second;
		bool second_is_down;
		uint64_t wanted;
	} cases[] = {
		{ "whole", { 0, 200 }, { 0, 100 }, { 0, 100 }, false, 200 },
		{ "before the driver knows", { 0, 200 }, { 0, 100 }, { 0, 100 }, true, 100 },
		{ "a backup", { 0, 100 }, { 0, 100 }, { 0, 100 }, false, 100 },
		{ "a lost backup", { 0, 100 }, { 0, 100 }, { 0, 100 }, true, 100 },
		{ "configured members", { 0, 20 }, { 400, 10 }, { 100, 10 }, false, 500 },
		{ "a configured backup", { 0, 10 }, { 400, 10 }, { 400, 10 }, false, 400 },
		{ "configured", { 800, 20 }, { 0, 10 }, { 0, 10 }, false, 800 },
		{ "configured, less one", { 800, 30 }, { 0, 30 }, { 0, 10 }, true, 600 },
		{ "configured, less one of unknown speed",
		  { 800, 30 },
		  { 0, 30 },
		  { 0 },
		  true,
		  400 },
		{ "members of unknown speed", { 0, 70 }, { 0 }, { 0 }, false, 70 },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct weft_bond bond = { 0 };

		weft_bond_add(&bond, cases[i].first, true);
		weft_bond_add(&bond, cases[i].second, !cases[i].second_is_down);
		if (weft_bond_speed_bytes_per_s(&bond, cases[i].own) != cases[i].wanted)
			fail_msg("%s", cases[i].name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_bond_is_as_fast_as_the_members_that_it_sends_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
