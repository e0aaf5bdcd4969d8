// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/links.h"
#include "bgpd-plugin/refresh.h"
#include "core/bandwidth.h"

DEFINE_MTYPE_STATIC(WEFT, WEFT_LINK, "Weft link");

PREDECL_HASH(links);

struct link {
	struct links_item item;
	ifindex_t ifindex;
	uint32_t epoch;
	bool up;
	uint64_t speed_bytes_per_s;
};

static int link_compare(const struct link *a, const struct link *b)
{
	return numcmp(a->ifindex, b->ifindex);
}

static uint32_t link_hash(const struct link *link)
{
	return (uint32_t)link->ifindex * 0x9e3779b9U;
}

DECLARE_HASH(links, struct link, item, link_compare, link_hash);

static struct links_head links;
/* One counter for all, so that a new port with an old ifindex has a new epoch too. */
static uint32_t last_epoch;

static struct link *find(const struct interface *ifp)
{
	return links_find(&links, &(struct link){ .ifindex = ifp->ifindex });
}

uint64_t weft_link_speed_bytes_per_s(const struct interface *ifp)
{
	if (!ifp)
		return 0;
	if (ifp->bandwidth)
		return ifp->bandwidth * WEFT_BYTES_PER_MBIT;
	return ifp->speed == UINT32_MAX ? 0 : ifp->speed * WEFT_BYTES_PER_MBIT;
}

uint32_t weft_link_epoch(const struct interface *ifp)
{
	const struct link *link = find(ifp);

	return link ? link->epoch : 0;
}

int weft_link_changed(struct interface *ifp)
{
	uint64_t speed = weft_link_speed_bytes_per_s(ifp);
	bool up = if_is_operative(ifp);
	struct link *link = find(ifp);

	if (!link) {
		link = XCALLOC(MTYPE_WEFT_LINK, sizeof(*link));
		link->ifindex = ifp->ifindex;
		links_add(&links, link);
	}
	if (up == link->up && speed == link->speed_bytes_per_s)
		return 0;

	if (up && !link->up)
		link->epoch = ++last_epoch;
	link->up = up;
	link->speed_bytes_per_s = speed;
	weft_refresh_links();
	return 0;
}

int weft_link_deleted(struct interface *ifp)
{
	struct link *link = find(ifp);

	if (link) {
		links_del(&links, link);
		XFREE(MTYPE_WEFT_LINK, link);
		weft_refresh_links();
	}
	return 0;
}

void weft_links_fini(void)
{
	struct link *link;

	while ((link = links_pop(&links)))
		XFREE(MTYPE_WEFT_LINK, link);
}
