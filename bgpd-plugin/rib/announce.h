// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Prefixes whose bandwidths have changed, and which BGP must announce again. The channel has told
 * the Weft neighbours already, so this gives way to bgpd's other work.
 */
#ifndef WEFT_BGPD_RIB_ANNOUNCE_H
#define WEFT_BGPD_RIB_ANNOUNCE_H

#include "bgpd-plugin/base/frr.h"

enum weft_urgency {
	WEFT_ANNOUNCE_NOT,
	WEFT_ANNOUNCE_PACED, /* for load, which never stops changing */
	WEFT_ANNOUNCE_SOON,
};

PREDECL_DLIST(weft_announcements);

/* Part of a prefix's record, and zeroed before first use. */
struct weft_announcement {
	struct weft_announcements_item item;
	enum weft_urgency urgency;
};

/* One that is waiting keeps its place, unless it becomes more urgent. */
void weft_announce_later(struct weft_announcement *announcement, enum weft_urgency urgency);
void weft_announce_cancel(struct weft_announcement *announcement);

/* announce must cancel what it is given. */
void weft_announce_start(void (*announce)(struct weft_announcement *announcement));
void weft_announce_stop(void);

#endif
