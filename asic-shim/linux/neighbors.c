// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <linux/neighbour.h>

#include "asic-shim/linux/links.h"
#include "asic-shim/linux/neighbors.h"
#include "daemon/index.h"

#define NUD_USABLE (NUD_PERMANENT | NUD_NOARP | NUD_REACHABLE | NUD_STALE | NUD_DELAY | NUD_PROBE)

struct neighbor {
	struct weft_nexthop address;
	uint32_t holds;
	uint16_t state;
	uint8_t mac[ETH_ALEN];
	bool resolved;
	bool programmed;
	bool stale;
};

static int compare_addresses(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct weft_nexthop));
}

static struct index neighbors = { .compare = compare_addresses };
static bool refresh_due;
static neighbors_visitor *listener;

void neighbors_listen(neighbors_visitor *changed)
{
	listener = changed;
}

static void forget_if_unused(struct neighbor *neighbor)
{
	if (!neighbor->holds && neighbor->state == NUD_NONE)
		index_delete(&neighbors, neighbor);
}

static void program(struct neighbor *neighbor)
{
	bool held = neighbor->resolved && !backend->neighbor_set(&neighbor->address, neighbor->mac);

	if (neighbor->programmed && !held)
		backend->neighbor_remove(&neighbor->address);
	neighbor->programmed = held;
}

void neighbors_update(const struct weft_nexthop *address, uint16_t state, const uint8_t *mac)
{
	struct neighbor *neighbor = index_find_or_add(&neighbors, address, struct neighbor);
	/* Broadcast and multicast entries stay out, so that such packets go to the kernel. */
	bool resolved = mac && (state & NUD_USABLE) && !(mac[0] & 1);
	bool changed = resolved != neighbor->resolved ||
		       (resolved && memcmp(mac, neighbor->mac, ETH_ALEN) != 0);

	neighbor->state = state;
	neighbor->stale = false;
	neighbor->resolved = resolved;
	if (resolved)
		memcpy(neighbor->mac, mac, ETH_ALEN);
	if (changed)
		program(neighbor);
	listener(address, state, resolved);
	forget_if_unused(neighbor);
}

void neighbors_each(neighbors_visitor *visit)
{
	const struct neighbor *neighbor;

	index_each (&neighbors, neighbor)
		visit(&neighbor->address, neighbor->state, neighbor->resolved);
}

const uint8_t *neighbors_mac(const struct weft_nexthop *address)
{
	const struct neighbor *neighbor = index_find(&neighbors, address);

	return neighbor && neighbor->resolved ? neighbor->mac : NULL;
}

void neighbors_mark_stale(void)
{
	struct neighbor *neighbor;

	index_each (&neighbors, neighbor)
		neighbor->stale = true;
}

void neighbors_sweep(void)
{
	struct neighbor *neighbor;

	index_each (&neighbors, neighbor)
		if (neighbor->stale)
			neighbors_update(&neighbor->address, NUD_NONE, NULL);
}

void neighbors_hold_gateway(const struct weft_nexthop *address)
{
	struct neighbor *neighbor = index_find_or_add(&neighbors, address, struct neighbor);

	if (!neighbor->holds++ && !neighbor->resolved)
		refresh_due = true;
}

void neighbors_release_gateway(const struct weft_nexthop *address)
{
	struct neighbor *neighbor = index_find_or_add(&neighbors, address, struct neighbor);

	neighbor->holds--;
	forget_if_unused(neighbor);
}

void neighbors_hasten_refresh(void)
{
	refresh_due = true;
}

bool neighbors_refresh_is_due(void)
{
	return refresh_due;
}

/* A static entry is never probed, as that would make it dynamic. */
static bool needs_probe(const struct neighbor *neighbor)
{
	if (neighbor->state == NUD_STALE)
		return neighbor->programmed && backend->neighbor_take_hit(&neighbor->address);
	return neighbor->holds && (neighbor->state == NUD_NONE || neighbor->state == NUD_FAILED) &&
	       links_is_up(neighbor->address.ifindex);
}

void neighbors_refresh(void (*probe)(const struct weft_nexthop *address))
{
	struct neighbor *neighbor;

	refresh_due = false;
	index_each (&neighbors, neighbor) {
		if (neighbor->resolved && !neighbor->programmed)
			program(neighbor);
		if (needs_probe(neighbor))
			probe(&neighbor->address);
	}
}

void neighbors_report(struct report *report)
{
	const struct neighbor *neighbor;
	size_t left_out = 0;

	index_each (&neighbors, neighbor)
		left_out += neighbor->resolved && !neighbor->programmed;
	if (left_out)
		report_finding(
			report, WEFT_TABLE_FULL, NULL,
			"the neighbor table is full (--max-neighbors %u): traffic to %zu more is left to the kernel",
			backend_config.max_neighbors, left_out);
}
