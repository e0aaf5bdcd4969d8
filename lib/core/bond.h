// SPDX-License-Identifier: GPL-2.0-or-later
/* The speed of a bond, from those of its members. */
#ifndef WEFT_BOND_H
#define WEFT_BOND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In bytes a second, and 0 if there is none. */
struct weft_speeds {
	uint64_t configured;
	uint64_t reported; /* by the driver */
};

/* Its members, added up. Zeroed before first use. */
struct weft_bond {
	size_t members, live_members, unknown_members;
	uint64_t bytes_per_s, live_bytes_per_s, live_reported_bytes_per_s;
};

void weft_bond_add(struct weft_bond *bond, struct weft_speeds member, bool up);

/*
 * A configured speed is that of the whole bond, and shrinks with it. Without one, the live members
 * add up, but only as far as the driver says that it sends on them: a backup adds nothing.
 */
uint64_t weft_bond_speed_bytes_per_s(const struct weft_bond *bond, struct weft_speeds own);

#endif
