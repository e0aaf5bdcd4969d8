// SPDX-License-Identifier: GPL-2.0-or-later
/* The nftables maps that hold redirects: their keys, and the rules that look flows up in them. */
#ifndef WEFT_SHIM_BACKEND_KERNEL_REDIRECT_MAPS_H
#define WEFT_SHIM_BACKEND_KERNEL_REDIRECT_MAPS_H

#include "asic-shim/backend/kernel/kernel.h"

/* A table has one mark as a port's, and another as a rule's choice. */
#define KERNEL_MARKS_PER_TABLE 2
#define KERNEL_MAPS 10

struct kernel_map {
	const char *name;
	uint32_t family;
	uint16_t protocol; /* 0 for all that have no ports */
	/*
	 * For RoCE flows' former next hops: the set that must have a key too, for the map to apply.
	 * The last packet of a message takes its flow out of the set, and so does a timeout.
	 */
	const char *guard;
};

/* In the order that packets meet them. */
extern const struct kernel_map kernel_maps[KERNEL_MAPS];

/* The map for the flow's next hop, or for its former one. NULL if there is none. */
const struct kernel_map *kernel_map_of(const struct weft_flow_key *flow, bool former);
struct nftables_key kernel_map_key(const struct kernel_map *map, const struct weft_flow_key *flow,
				   uint32_t mark);

/* The commands that add the map, and its lookup at the end of a chain. */
void kernel_map_put(FILE *out, const char *chain, const struct kernel_map *map);
void kernel_map_put_deletion(FILE *out, const struct kernel_map *map);
/* The command that adds an element, as far as the end of its key. */
void kernel_map_put_key(FILE *out, const struct kernel_map *map, const struct weft_flow_key *flow,
			uint32_t mark);

#endif
