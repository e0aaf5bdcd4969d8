// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * orchagent refuses a whole entry for one next hop that it does not know. It learns them after the
 * kernel does, and some never. So a next hop is used only once it is in NEIGH_TABLE too.
 */
#include <string.h>

#include "asic-shim/backend/sonic/sonic.h"
#include "asic-shim/linux/links.h"
#include "daemon/text.h"

#define LATE_MS 3000

struct neighbor {
	struct weft_nexthop address;
	bool known;
	uint64_t asked_ms; /* when it was first wanted, or 0 */
};

static int compare_addresses(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct weft_nexthop));
}

/* Those that the kernel has resolved. */
static struct index neighbors = { .compare = compare_addresses };
static bool any_awaited;

static bool is_in_table(const struct weft_nexthop *nexthop)
{
	const char *separator = sonic_separator(SONIC_APPL);
	const struct link *link = links_find(nexthop->ifindex);

	sonic_send(SONIC_APPL, "EXISTS NEIGH_TABLE%s%s%s%s", separator, link ? link->name : "",
		   separator, text_of_address(&nexthop->gateway).text);
	return sonic_receive(SONIC_APPL)->integer;
}

bool sonic_neighbor_is_usable(const struct weft_nexthop *nexthop)
{
	struct neighbor *neighbor = index_find(&neighbors, nexthop);

	if (!neighbor || !links_find(nexthop->ifindex))
		return false;
	if (!neighbor->asked_ms) {
		neighbor->asked_ms = monotonic_ms();
		neighbor->known = is_in_table(nexthop);
		any_awaited |= !neighbor->known;
	}
	return neighbor->known;
}

uint64_t sonic_neighbors_await(void)
{
	struct neighbor *neighbor;
	uint64_t latest_ms = 0;

	if (!any_awaited)
		return 0;
	index_each (&neighbors, neighbor) {
		if (!neighbor->asked_ms || neighbor->known)
			continue;
		neighbor->known = is_in_table(&neighbor->address);
		shadow.classifier_changed |= neighbor->known;
		if (!neighbor->known && neighbor->asked_ms > latest_ms)
			latest_ms = neighbor->asked_ms;
	}
	any_awaited = latest_ms;
	return latest_ms;
}

/* neighsyncd passes a neighbour on only when it changes. */
void sonic_neighbors_check(void)
{
	static struct problem unknown;
	const struct neighbor *neighbor;

	problem_clear(&unknown);
	index_each (&neighbors, neighbor) {
		const struct weft_nexthop *address = &neighbor->address;
		const struct link *link = links_find(address->ifindex);

		if (link && neighbor->asked_ms && !neighbor->known && sonic_is_connected() &&
		    monotonic_ms() > neighbor->asked_ms + LATE_MS)
			problem_raise(&unknown,
				      "nothing is redirected to %s on %s, as NEIGH_TABLE lacks it: "
				      "run \"sonic-clear %s\"",
				      text_of_address(&address->gateway).text, link->name,
				      address->gateway.family == WEFT_IPV4 ? "arp" : "ndp");
	}
}

void sonic_neighbors_doubt(void)
{
	struct neighbor *neighbor;

	index_each (&neighbors, neighbor)
		neighbor->asked_ms = 0;
	shadow.classifier_changed = true;
}

int sonic_neighbor_set(const struct weft_nexthop *neighbor, const uint8_t mac[ETH_ALEN])
{
	shadow.classifier_changed |= !index_find(&neighbors, neighbor);
	index_find_or_add(&neighbors, neighbor, struct neighbor);
	return 0;
}

void sonic_neighbor_remove(const struct weft_nexthop *neighbor)
{
	struct neighbor *known = index_find(&neighbors, neighbor);

	if (!known)
		return;
	index_delete(&neighbors, known);
	shadow.classifier_changed = true;
}
