// SPDX-License-Identifier: GPL-2.0-or-later
#include <zebra.h>

#include "lib/command.h"
#include "lib/module.h"
#include "zebra/rib.h"
#include "zebra/zebra_nhg.h"

#include "frr/guard.h"
#include "zebra-dplane/fpm.h"

WEFT_PATCHED(zebra_fpm_uses_groups);

#define MAX_SUM 4096

static bool has_fpmsyncd;
static uint32_t max_sum;

static bool has_module(const char *name)
{
	for (const struct frrmod_runtime *module = frrmod_list; module; module = module->next)
		if (!strcmp(module->info->name, name))
			return true;
	return false;
}

bool weft_has_fpm(void)
{
	return has_module("zebra_fpm") || vector_lookup(cmdvec, FPM_NODE);
}

bool weft_routes_carry_weights(void)
{
	/* The first FPM module has no groups at all. */
	if (has_module("zebra_fpm"))
		return true;
	if (vector_lookup(cmdvec, FPM_NODE))
		return !zebra_fpm_uses_groups();
	return !zebra_nhg_kernel_nexthops_enabled();
}

bool weft_fpm_configure(const char *argument)
{
	static const char with_sum[] = "fpmsyncd=";
	unsigned long sum = 0;
	char *end = NULL;

	has_fpmsyncd = argument;
	if (!argument || !strcmp(argument, "fpmsyncd"))
		return true;
	if (!strncmp(argument, with_sum, strlen(with_sum)))
		sum = strtoul(argument + strlen(with_sum), &end, 10);
	if (sum && sum <= MAX_SUM && !*end) {
		max_sum = sum;
		return true;
	}
	fprintf(stderr, "weft: the module takes fpmsyncd or fpmsyncd=1..%d, not \"%s\"\n", MAX_SUM,
		argument);
	return false;
}

bool weft_fpmsyncd_takes_weights(void)
{
	return (has_fpmsyncd || has_module("dplane_fpm_sonic")) && weft_routes_carry_weights();
}

uint32_t weft_fpmsyncd_max_sum(void)
{
	return max_sum;
}
