// SPDX-License-Identifier: GPL-2.0-or-later
/* The limits of known ASICs. docs/emulator.md says which of them are assumptions. */
#include <string.h>

#include "core/budget.h"

const struct weft_profile weft_profiles[] = {
	{ "tomahawk3", { 2048, 64000, 1, 128, 4096 } },
	{ "tomahawk4", { 2048, 56000, 1, 512, 4096 } },
	{ "tomahawk5", { 4096, 64000, 1, 512, 4096 } },
	{ "spectrum2", { 4096, 65536, 32, 128, 4096 } },
	{ 0 },
};

const struct weft_table_limits *weft_profile_limits(const char *name)
{
	for (const struct weft_profile *profile = weft_profiles; profile->name; profile++)
		if (!strcmp(profile->name, name))
			return &profile->limits;
	return NULL;
}

uint32_t weft_legal_size(const struct weft_table_limits *limits, size_t size)
{
	uint32_t power = 1;

	size = size < limits->min_size ? limits->min_size : size;
	size = size > limits->max_size ? limits->max_size : size;
	while (power < size)
		power *= 2;
	if (size > limits->any_size_up_to && power <= limits->max_size)
		size = power;
	else if (size > limits->any_size_up_to)
		size = power / 2 > limits->any_size_up_to ? power / 2 : limits->any_size_up_to;
	return size < limits->min_size ? 0 : size;
}
