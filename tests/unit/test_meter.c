// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/meter.h"
#include "tests/unit/support.h"

#define RATE 1e9

struct source {
	struct weft_meter meter;
	uint32_t samples_per_round; /* at RATE */
	uint32_t period_ms;
	bool counted;
	uint64_t now_ms, bytes, counter;
};

static void run(struct source *source, double part, unsigned int rounds)
{
	while (rounds--) {
		source->now_ms += 100;
		source->bytes += (uint64_t)(part * RATE / 10);
		for (long n = lround(part * source->samples_per_round); n; n--)
			weft_meter_sample(&source->meter,
					  (uint64_t)(RATE / 10 / source->samples_per_round));
		if (!source->period_ms || source->now_ms % source->period_ms == 0)
			source->counter = source->bytes;
		if (source->counted)
			weft_meter_count(&source->meter, source->counter);
		weft_meter_update(&source->meter, source->period_ms, source->now_ms);
	}
}

static void every_source_finds_the_rate_and_follows_it(void **state)
{
	static const struct {
		const char *name;
		struct source source;
		unsigned int rounds;
	} cases[] = {
		{ "a fresh counter", { .counted = true }, 10 },
		{ "a slow counter", { .counted = true, .period_ms = 1000, .now_ms = 300 }, 30 },
		{ "many samples", { .samples_per_round = 20 }, 10 },
		{ "few samples", { .samples_per_round = 2 }, 60 },
		{ "both", { .samples_per_round = 20, .counted = true, .period_ms = 1000 }, 10 },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct source source = cases[i].source;

		for (int halves = 2; halves >= 0; halves--) {
			double part = halves / 2.0;

			run(&source, part, cases[i].rounds);
			check_near(cases[i].name, source.meter.bytes_per_s / RATE, part, 0.06);
		}
		check(source.now_ms - source.meter.used_ms >= 900, "%s: not idle", cases[i].name);
	}
}

static void samples_overrule_a_slow_counter_only_when_they_clearly_differ(void **state)
{
	struct source source = { .samples_per_round = 20, .counted = true, .period_ms = 1000 };

	run(&source, 0.5, 30);
	run(&source, 0.55, 4);
	assert_true(source.meter.error == 0);
	run(&source, 1, 4);
	assert_true(source.meter.error > 0 && source.meter.bytes_per_s > 0.85 * RATE);
}

static void one_sample_is_not_believed(void **state)
{
	struct source source = { .samples_per_round = 1 };

	run(&source, 1, 1);
	assert_true(source.meter.error > WEFT_METER_MAX_ERROR);
	run(&source, 1, 5);
	assert_true(source.meter.error <= WEFT_METER_MAX_ERROR);
}

static void a_counter_that_starts_again_gives_no_false_rate(void **state)
{
	struct source source = { .counted = true };

	run(&source, 1, 10);
	source.bytes = 0;
	for (int i = 0; i < 3; i++) {
		run(&source, 1, 1);
		assert_true(source.meter.bytes_per_s <= 1.01 * RATE);
	}
	check_near("the rate", source.meter.bytes_per_s / RATE, 1, 0.01);
}

static void rare_samples_add_up_over_bursts(void **state)
{
	struct source source = { .samples_per_round = 1 };

	for (int burst = 0; burst < 8; burst++) {
		assert_true(burst > 2 || !weft_meter_lasts_above(&source.meter, 0));
		run(&source, 1, 1);
		run(&source, 0, 14);
	}
	assert_true(source.meter.error > WEFT_METER_MAX_ERROR);
	assert_true(weft_meter_lasts_above(&source.meter, RATE / 20));
	assert_false(weft_meter_lasts_above(&source.meter, RATE / 10));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_source_finds_the_rate_and_follows_it),
		cmocka_unit_test(samples_overrule_a_slow_counter_only_when_they_clearly_differ),
		cmocka_unit_test(rare_samples_add_up_over_bursts),
		cmocka_unit_test(one_sample_is_not_believed),
		cmocka_unit_test(a_counter_that_starts_again_gives_no_false_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
