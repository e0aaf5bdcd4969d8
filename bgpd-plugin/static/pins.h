// SPDX-License-Identifier: GPL-2.0-or-later
/* Which uplinks are live, and the class that each pin gives a prefix while it holds. */
#ifndef WEFT_STATIC_PINS_H
#define WEFT_STATIC_PINS_H

#include "bgpd-plugin/paths/snapshot.h"

/* Returns whether any changed. It must run before paths are cleared, or all pins would let go. */
bool weft_uplinks_refresh(void);
bool weft_port_is_uplink(ifindex_t ifindex);
bool weft_uplink_is_live(size_t position, afi_t afi);

/* When it last became live or stopped being. */
uint64_t weft_uplink_changed_ms(size_t position);

struct weft_prefix_pins {
	struct weft_pinning pinning;
	uint32_t generation; /* of the list of uplinks that it counts by */
	uint32_t amnesty;    /* the last that it has had */
};

/* Adds the classes of the pins that hold. *pins is made, or freed if pins do not apply. */
void weft_pins_add(struct weft_path_snapshot *snapshot, struct bgp_dest *dest, bool of_a_tenant,
		   struct weft_prefix_pins **pins);
void weft_pins_free(struct weft_prefix_pins **pins);

/* Returns the pins that are held back, unless the port is not NULL and no uplink. */
void weft_pins_forget_flaps(const struct interface *port);

void weft_pins_stop(void);

#endif
