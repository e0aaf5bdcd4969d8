// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/causes.h"
#include "tests/unit/support.h"

static void a_link_is_blamed_only_if_it_is_full_and_shared(void **state)
{
	static const struct {
		const char *name;
		struct weft_shared_link link;
		enum weft_cause cause;
	} cases[] = {
		{ "one flow at line rate", { 1, 1, 1, 0, 0, 1, true }, WEFT_CAUSE_NONE },
		{ "shared, with room", { 1, 0.7, 0.3, 0.4, 0, 0.3, true }, WEFT_CAUSE_NONE },
		{ "a trickle beside it", { 1, 1, 0.95, 0.05, 0, 0.95, true }, WEFT_CAUSE_NONE },
		{ "a rival", { 1, 1, 0.5, 0.5, 0, 0.5, true }, WEFT_CAUSE_COLLISION },
		{ "a rival, and no counter",
		  { 1, 0, 0.5, 0.5, 0, 0.5, true },
		  WEFT_CAUSE_COLLISION },
		{ "many small flows", { 1, 1, 0.5, 0, 0.5, 0.5, true }, WEFT_CAUSE_COLLISION },
		{ "two of its own", { 1, 1, 1, 0, 0, 0.5, true }, WEFT_CAUSE_OWN_COLLISION },
		{ "and no room", { 1, 1, 1, 0, 0, 0.5, false }, WEFT_CAUSE_OVERSUBSCRIBED },
		{ "an unknown speed", { 0, 1, 0.5, 0.5, 0, 0.5, true }, WEFT_CAUSE_NONE },
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		check(weft_link_contention(&cases[i].link) == cases[i].cause, "%s", cases[i].name);
}

static void a_host_is_slow_only_beside_its_peers(void **state)
{
	static const struct {
		const char *name;
		struct weft_host_rates last;
		bool is_slow;
	} cases[] = {
		{ "as the others", { 7, 3.5, 10, false }, false },
		{ "half as fast", { 4, 2, 10, false }, true },
		{ "but on a shared link", { 4, 2, 10, true }, false },
		{ "with fewer flows", { 4, 4, 10, false }, false },
		{ "with smaller flows", { 8, 1, 10, false }, false },
		{ "silent", { 0, 0, 0, false }, false },
		{ "with a slow port, which holds the others back too", { 8, 4, 2.5, false }, true },
	};
	struct weft_host_rates hosts[3] = { { 8, 4, 10, false }, { 8, 4, 10, false } }, usual;
	double scratch[COUNT(hosts)];

	for (size_t i = 0; i < COUNT(cases); i++) {
		hosts[2] = cases[i].last;
		check(weft_slow_host(hosts, 3, &usual, scratch) == (cases[i].is_slow ? 2 : 3), "%s",
		      cases[i].name);
	}
}

static void a_rate_that_comes_in_bursts_is_never_steady(void **state)
{
	struct weft_steadiness bursts = { 0 }, even = { 0 };

	for (int reading = 0; reading < 20; reading++) {
		weft_steadiness_read(&bursts, (double[]){ 10, 9, 1, 0.1 }[reading % 4]);
		weft_steadiness_read(&even, 10 + reading % 2);
		assert_false(weft_is_steady(&bursts));
		assert_int_equal(weft_is_steady(&even), reading >= 2);
	}
}

static void a_fault_that_is_not_felt_comes_after_all_else(void **state)
{
	assert_true(weft_cause_rank(WEFT_CAUSE_LOST_CAPACITY, true) <
		    weft_cause_rank(WEFT_CAUSE_COLLISION, true));
	assert_true(weft_cause_rank(WEFT_CAUSE_LOSSY_LINK, false) >
		    weft_cause_rank(WEFT_CAUSE_SLOW_HOST, true));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_link_is_blamed_only_if_it_is_full_and_shared),
		cmocka_unit_test(a_host_is_slow_only_beside_its_peers),
		cmocka_unit_test(a_rate_that_comes_in_bursts_is_never_steady),
		cmocka_unit_test(a_fault_that_is_not_felt_comes_after_all_else),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
