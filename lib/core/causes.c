// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>

#include "core/causes.h"

/* These are parts of a link. Rates may come from a few samples, so they leave a margin. */
#define FULL 0.85
#define NOTABLE_FLOWS 0.15
#define NOTABLE_REST 0.3
/* Of the usual host. */
#define SLOW 0.6
#define STEADY_WITHIN 0.2
#define STEADY_READINGS 3

bool weft_link_is_full(const struct weft_shared_link *link)
{
	return link->capacity > 0 &&
	       (link->sent > 0 ? link->sent : link->own + link->rivals) >= FULL * link->capacity;
}

enum weft_cause weft_link_contention(const struct weft_shared_link *link)
{
	if (!weft_link_is_full(link))
		return WEFT_CAUSE_NONE;
	if (link->rivals >= NOTABLE_FLOWS * link->capacity ||
	    link->unexplained >= NOTABLE_REST * link->capacity)
		return WEFT_CAUSE_COLLISION;
	if (link->own - link->own_sender < NOTABLE_FLOWS * link->capacity)
		return WEFT_CAUSE_NONE;
	return link->room_elsewhere ? WEFT_CAUSE_OWN_COLLISION : WEFT_CAUSE_OVERSUBSCRIBED;
}

void weft_steadiness_read(struct weft_steadiness *steadiness, double rate)
{
	if (fabs(rate - steadiness->rate) >= STEADY_WITHIN * steadiness->rate)
		*steadiness = (struct weft_steadiness){ rate, 0 };
	steadiness->readings += steadiness->readings < STEADY_READINGS;
}

bool weft_is_steady(const struct weft_steadiness *steadiness)
{
	return steadiness->readings == STEADY_READINGS;
}

static int ascending(const void *left, const void *right)
{
	const double *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* Of the values above 0 of the field at that offset. Of two in the middle it takes the higher. */
static double median(const struct weft_host_rates *hosts, size_t count, size_t offset,
		     double *scratch)
{
	size_t known = 0;

	for (size_t i = 0; i < count; i++) {
		scratch[known] = *(const double *)((const char *)&hosts[i] + offset);
		known += scratch[known] > 0;
	}
	if (!known)
		return 0;
	qsort(scratch, known, sizeof(*scratch), ascending);
	return scratch[known / 2];
}

/* A host may have fewer flows into the fabric than others, or smaller ones, but not both. */
static double part_of_usual(const struct weft_host_rates *host, const struct weft_host_rates *usual)
{
	double part = 1;

	if (host->total > 0 && host->fastest_flow > 0 && !host->rates_mislead)
		part = fmax(host->total / usual->total, host->fastest_flow / usual->fastest_flow);
	return host->port_speed > 0 ? fmin(part, host->port_speed / usual->port_speed) : part;
}

size_t weft_slow_host(const struct weft_host_rates *hosts, size_t count,
		      struct weft_host_rates *usual, double *scratch)
{
	size_t slowest = count;
	double least = SLOW;

	*usual = (struct weft_host_rates){
		median(hosts, count, offsetof(struct weft_host_rates, total), scratch),
		median(hosts, count, offsetof(struct weft_host_rates, fastest_flow), scratch),
		median(hosts, count, offsetof(struct weft_host_rates, port_speed), scratch),
		false,
	};
	for (size_t i = 0; i < count; i++)
		if (part_of_usual(&hosts[i], usual) < least) {
			least = part_of_usual(&hosts[i], usual);
			slowest = i;
		}
	return slowest;
}
