// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/polled.h"
#include "tests/unit/support.h"

#define PERIOD 1000
#define READ_EVERY 100
#define RATE 8

/* Returns what the last reading has added. The chip counts until that time. */
static uint64_t read_until(struct weft_polled *counter, uint64_t *now, uint64_t end,
			   uint64_t busy_until)
{
	uint64_t before = 0, last = 0;

	while (*now < end) {
		*now += READ_EVERY;
		before = last;
		last = weft_polled_read(
			counter, (*now < busy_until ? *now : busy_until) / PERIOD * PERIOD * RATE,
			PERIOD, *now);
	}
	return last - before;
}

static void it_runs_on_between_steps_and_stops_with_the_traffic(void **state)
{
	struct weft_polled counter = { 0 };
	uint64_t now = 10 * PERIOD, busy_until = 20 * PERIOD;

	for (uint64_t end = 13 * PERIOD; end <= busy_until; end += 3 * READ_EVERY)
		assert_int_equal(read_until(&counter, &now, end, busy_until), READ_EVERY * RATE);
	assert_int_equal(read_until(&counter, &now, busy_until + 3 * PERIOD, busy_until), 0);
}

static void a_counter_that_is_cleared_adds_nothing(void **state)
{
	struct weft_polled counter = { 0 };
	uint64_t now = 10 * PERIOD, before;

	read_until(&counter, &now, 15 * PERIOD, UINT64_MAX);
	before = weft_polled_read(&counter, counter.value, PERIOD, now);
	assert_int_equal(weft_polled_read(&counter, 5, PERIOD, now + READ_EVERY), before);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_runs_on_between_steps_and_stops_with_the_traffic),
		cmocka_unit_test(a_counter_that_is_cleared_adds_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
