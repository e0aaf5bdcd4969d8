// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "asic-shim/linux/links.h"
#include "core/flow.h"
#include "daemon/index.h"

static struct index links = { .compare = index_compare_u32 };
static links_listener *listener;

void links_listen(links_listener *changed)
{
	listener = changed;
}

const struct link *links_find(uint32_t ifindex)
{
	return index_find(&links, &ifindex);
}

bool links_is_up(uint32_t ifindex)
{
	const struct link *link = links_find(ifindex);

	return link && link->up;
}

void links_update(const struct link *link)
{
	struct link *known = index_find_or_add(&links, &link->ifindex, struct link);
	bool was_up = known->up;

	*known = *link;
	listener(link->ifindex, was_up);
}

void links_remove(uint32_t ifindex)
{
	struct link *link = index_find(&links, &ifindex);

	if (!link)
		return;
	index_remove(&links, link);
	listener(ifindex, link->up);
	free(link);
}

void links_poll(bool (*has_lost_carrier)(const struct link *link))
{
	const struct link *link;

	index_each (&links, link) {
		struct link down = *link;

		down.up = false;
		if (link->up && has_lost_carrier(link))
			links_update(&down);
	}
}

void links_mark_stale(void)
{
	struct link *link;

	index_each (&links, link)
		link->stale = true;
}

void links_sweep(void)
{
	struct link *link;

	index_each (&links, link)
		if (link->stale)
			links_remove(link->ifindex);
}

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
	return weft_hash_step(weft_hash_bytes(hash, bytes, size), size);
}

uint32_t links_hash_seed(const char *instance)
{
	const struct link *link, *first = NULL;
	char host[HOST_NAME_MAX + 1] = "";
	uint64_t hash;

	/* A virtual interface may get another address at each boot. */
	index_each (&links, link)
		if (link->ethernet && (!first || link->physical > first->physical))
			first = link;

	gethostname(host, sizeof(host) - 1);
	hash = hash_bytes(0, instance, strlen(instance));
	hash = hash_bytes(hash, host, strlen(host));
	return first ? hash_bytes(hash, first->mac, ETH_ALEN) : hash;
}
