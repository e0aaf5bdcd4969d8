// SPDX-License-Identifier: GPL-2.0-or-later
/* Changes of a path set's weights, in an operator's words. */
#ifndef WEFT_BGPD_RIB_SHIFTS_H
#define WEFT_BGPD_RIB_SHIFTS_H

#include "bgpd-plugin/base/frr.h"
#include "core/pathset.h"

/* The member whose share of some weights changed the most. */
struct weft_shift {
	size_t member;
	double from_percent, to_percent;
};

struct weft_set_name {
	char text[PREFIX_STRLEN + sizeof(" and 18446744073709551615 more")];
};

/* One of its prefixes, and how many others it has. The set may be NULL. */
struct weft_set_name weft_set_name(const struct weft_set *set);

struct weft_shift weft_largest_shift(const uint64_t *before, const uint64_t *after, size_t count);
void weft_event_shift(const struct weft_set *set, struct weft_shift shift, const char *why_format,
		      ...) PRINTFRR(3, 4);

#endif
