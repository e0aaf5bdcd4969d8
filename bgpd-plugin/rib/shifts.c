// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/rib/shifts.h"

#include <math.h>

#include "bgpd-plugin/base/events.h"
#include "bgpd-plugin/rib/routes.h"
#include "bgpd-plugin/state/links.h"

struct weft_set_name weft_set_name(const struct weft_set *set)
{
	struct weft_route *route = set ? LIST_FIRST(&set->routes) : NULL;
	struct weft_set_name name = { "former routes" };
	const struct prefix *prefix;

	if (!route)
		return name;
	prefix = bgp_dest_get_prefix(container_of(route, struct weft_prefix_state, route)->dest);
	if (set->route_count > 1)
		snprintfrr(name.text, sizeof(name.text), "%pFX and %zu more", prefix,
			   set->route_count - 1);
	else
		snprintfrr(name.text, sizeof(name.text), "%pFX", prefix);
	return name;
}

struct weft_shift weft_largest_shift(const uint64_t *before, const uint64_t *after, size_t count)
{
	double total_before = 0, total_after = 0;
	struct weft_shift largest = { 0 };

	for (size_t i = 0; i < count; i++) {
		total_before += (double)before[i];
		total_after += (double)after[i];
	}
	for (size_t i = 0; i < count; i++) {
		struct weft_shift shift = { i, 100 * (double)before[i] / fmax(total_before, 1),
					    100 * (double)after[i] / fmax(total_after, 1) };

		if (fabs(shift.to_percent - shift.from_percent) >
		    fabs(largest.to_percent - largest.from_percent))
			largest = shift;
	}
	return largest;
}

void weft_event_shift(const struct weft_set *set, struct weft_shift shift, const char *why_format,
		      ...)
{
	const char *port = weft_port_name(set->paths->members[shift.member].nexthop.ifindex);
	struct weft_event event;
	va_list arguments;

	va_start(arguments, why_format);
	vsnprintfrr(event.why, sizeof(event.why), why_format, arguments);
	va_end(arguments);
	weft_event_move(set->id, event.why, "%s: %s from %.1f%% to %.1f%%", weft_set_name(set).text,
			port ?: "a lost port", shift.from_percent, shift.to_percent);
}
