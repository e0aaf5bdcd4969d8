// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/inline_weights.h"
#include "tests/unit/support.h"

static void worked_examples(void **state)
{
	static const struct {
		const char *name;
		uint64_t wanted[4];
		uint32_t max_sum;
		uint64_t fitted[4];
	} cases[] = {
		{ "3:4:4:4",
		  { 300 * GBIT, 400 * GBIT, 400 * GBIT, 400 * GBIT },
		  0,
		  { 3, 4, 4, 4 } },
		{ "float error", { 149999992832, 199999995904 }, 0, { 3, 4 } },
		{ "nearly equal", { 1000, 1001, 999, 1003 }, 0, { 1, 1, 1, 1 } },
		{ "zero stays zero", { 0, 5, 10 }, 0, { 0, 1, 2 } },
		{ "all zero", { 0 }, 0, { 0 } },
		{ "a small sum", { 2, 2, 3, 5 }, 7, { 1, 1, 2, 3 } },
		{ "no room", { 1, 9, 9 }, 2, { 1, 1, 1 } },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		uint64_t fitted[4];

		weft_inline_fit(cases[i].wanted, 4, cases[i].max_sum, fitted);
		check(!memcmp(fitted, cases[i].fitted, sizeof(fitted)), "%s", cases[i].name);
	}
}

static void one_weak_uplink_of_64_is_exact(void **state)
{
	uint64_t wanted[64], fitted[64];

	for (size_t i = 0; i < COUNT(wanted); i++)
		wanted[i] = i ? 400 * GBIT : 300 * GBIT;
	weft_inline_fit(wanted, COUNT(wanted), 0, fitted);
	for (size_t i = 0; i < COUNT(wanted); i++)
		assert_int_equal(fitted[i], i ? 4 : 3);
}

static void any_weights_keep_within_the_sum_and_within_8_bits(void **state)
{
	struct weft_random random = seeded_random();

	for (int trial = 0; trial < 500; trial++) {
		size_t count = 1 + weft_random_below(&random, 64);
		uint32_t max_sum = trial % 2 ? 0 : 4096;
		uint64_t wanted[64], fitted[64], sum = 0;

		for (size_t i = 0; i < count; i++)
			wanted[i] = random_magnitude(&random, 40);
		weft_inline_fit(wanted, count, max_sum, fitted);
		for (size_t i = 0; i < count; i++) {
			check(fitted[i] <= WEFT_INLINE_MAX_WEIGHT && !fitted[i] == !wanted[i],
			      "member %zu of %zu", i, count);
			sum += fitted[i];
		}
		check(sum <= (max_sum ?: count <= 16 ? 128 : 512), "%zu members", count);
	}
}

static void only_a_clear_gain_or_a_return_is_written(void **state)
{
	static const struct {
		const char *name;
		uint64_t written[2], wanted[2];
		bool is_worth;
	} cases[] = {
		{ "no change", { 1, 1 }, { 500, 500 }, false },
		{ "a small step", { 1, 1 }, { 480, 520 }, false },
		{ "a large step", { 1, 1 }, { 450, 550 }, true },
		{ "most of the way back", { 12, 13 }, { 497, 503 }, false },
		{ "all the way back", { 12, 13 }, { 500, 500 }, true },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		uint64_t fitted[2];

		weft_inline_fit(cases[i].wanted, 2, 0, fitted);
		check(weft_inline_is_worth_writing(cases[i].wanted, fitted, cases[i].written, 2) ==
			      cases[i].is_worth,
		      "%s", cases[i].name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(worked_examples),
		cmocka_unit_test(one_weak_uplink_of_64_is_exact),
		cmocka_unit_test(any_weights_keep_within_the_sum_and_within_8_bits),
		cmocka_unit_test(only_a_clear_gain_or_a_return_is_written),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
