// SPDX-License-Identifier: GPL-2.0-or-later
/* Static mode: which uplink each downlink gets, and which of the pins hold for a prefix. */
#ifndef WEFT_PINS_H
#define WEFT_PINS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WEFT_MAX_UPLINKS 128

/* Uplinks, by their position in the configured list. */
struct weft_uplinks {
	uint64_t words[WEFT_MAX_UPLINKS / 64];
};

static inline void weft_uplinks_add(struct weft_uplinks *set, size_t uplink)
{
	set->words[uplink / 64] |= 1ULL << (uplink % 64);
}

static inline void weft_uplinks_remove(struct weft_uplinks *set, size_t uplink)
{
	set->words[uplink / 64] &= ~(1ULL << (uplink % 64));
}

static inline bool weft_uplinks_have(const struct weft_uplinks *set, size_t uplink)
{
	return set->words[uplink / 64] >> (uplink % 64) & 1;
}

/*
 * A path may be lost this often, and its pins come back at once. After that they wait, twice as
 * long each time, until it has been steady for a while.
 */
#define WEFT_PIN_FREE_LOSSES 2
#define WEFT_PIN_FIRST_HOLD_MS 2000
#define WEFT_PIN_MAX_HOLD_MS 64000
#define WEFT_PIN_STEADY_MS 5000

/* One prefix's. Zeroed before first use. */
struct weft_pinning {
	struct weft_uplinks pinned;
	struct weft_uplinks reachable; /* live, and with a path */
	uint64_t changed_ms;	       /* when pinned last did */
	uint64_t held_until_ms;	       /* if not 0, call again then */

	/* Private */
	uint32_t losses;
	bool recovering;
	uint64_t recovered_ms;
};

/* With only_affected, a missing path lets go of its own pin. Without, it lets go of all. */
void weft_pinning_update(struct weft_pinning *pinning, const struct weft_uplinks *live,
			 const struct weft_uplinks *with_path, bool only_affected, uint64_t now_ms);

/* The next update returns the pins that are held back. */
void weft_pinning_forgive(struct weft_pinning *pinning);

/* How an interface is built on others. They are given by ifindex, with 0 for none. */
struct weft_stacking {
	uint32_t parent;       /* the port of a VLAN interface */
	uint32_t bridge, bond; /* that it is a member of */
	bool has_no_cable;     /* it is a bridge, or a tunnel in one */
};

/* Linux's limit on interfaces that are stacked on each other. */
#define WEFT_MAX_NESTING 8

struct weft_downlink {
	const char *name;
	uint32_t ifindex;
	bool serves_hosts;
	struct weft_stacking stacking;

	/* Result: from 0, or -1 for a port that is no downlink. */
	int position;
};

/*
 * Sorts a switch's ports other than uplinks, with swp2 before swp10, and numbers those that are
 * named like one that serves hosts. So a port has its position before it has a host or an address,
 * and a management port shifts nothing.
 *
 * A position is a cable's, or a bond's. Whatever serves hosts by way of a bridge does so through
 * its members, and a VLAN interface has the position of its port.
 */
void weft_downlinks_number(struct weft_downlink *ports, size_t count);

/* A port that has a session, and the router at its other end. */
struct weft_parallel_link {
	const char *name;
	uint32_t ifindex;
	uint64_t router;

	/* Result: which of the links to that router it is, from 0, and how many there are. */
	uint32_t position, count;
};

/*
 * Numbers the links to each router in the order of their names. A port may be listed more than
 * once. Those that have a parallel link are moved to the front, and their number is returned. A
 * port that leads to several routers is no such link.
 */
size_t weft_parallel_links_number(struct weft_parallel_link *links, size_t count);

#endif
