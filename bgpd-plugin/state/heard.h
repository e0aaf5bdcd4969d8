// SPDX-License-Identifier: GPL-2.0-or-later
/* The adverts that neighbours have sent on the channel, by port and origin. */
#ifndef WEFT_BGPD_STATE_HEARD_H
#define WEFT_BGPD_STATE_HEARD_H

#include "bgpd-plugin/base/frr.h"
#include "core/advert.h"

struct weft_heard {
	struct weft_advertised values;
	uint64_t heard_ms;
	/* It is kept until no path depends on it. "Down" is kept until BGP sends the path again. */
	bool lapsed;
};

/* NULL if there is none. Valid until bgpd's next event. */
const struct weft_heard *weft_heard_of(uint32_t ifindex, uint64_t origin);

void weft_heard_take(const Weft__Report *report);

/* BGP has brought this route from a Weft neighbour. */
void weft_heard_route(const struct peer *peer, const struct attr *attr);

/* During a call of changed: whether anything that was said of the origin has. */
bool weft_heard_has_changed(uint64_t origin);

void weft_heard_start(void (*changed)(void));
void weft_heard_stop(void);

#endif
