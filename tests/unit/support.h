// SPDX-License-Identifier: GPL-2.0-or-later
/* What every unit test needs: cmocka, checks that name their case, and seeded randomness. */
#ifndef WEFT_TESTS_SUPPORT_H
#define WEFT_TESTS_SUPPORT_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "core/arrays.h"
#include "core/random.h"

#define GBIT 125000000ULL /* in bytes */

__attribute__((noreturn, format(printf, 3, 4))) void check_failed(const char *file, int line,
								  const char *format, ...);

/* Ends the test with a printf-style message unless the condition holds. */
#define check(condition, ...) \
	((condition) ? (void)0 : check_failed(__FILE__, __LINE__, __VA_ARGS__))

#define check_near(name, value, expected, tolerance)                                            \
	check(fabs((double)(value) - (double)(expected)) <= (tolerance), "%s: %g, expected %g", \
	      name, (double)(value), (double)(expected))

/*
 * The generator of a property test. Each run has a new seed and prints it; WEFT_SEED in the
 * environment repeats one.
 */
struct weft_random seeded_random(void);

/* Spread evenly over the orders of magnitude, so that tiny and huge values both come up. */
uint64_t random_magnitude(struct weft_random *random, unsigned int max_bits);

#endif
