// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "asic-shim/linux/fdb.h"
#include "asic-shim/linux/links.h"
#include "asic-shim/linux/neighbors.h"
#include "core/pins.h"
#include "daemon/index.h"

/* Only in a key that is looked up. */
#define ANY_VLAN UINT16_MAX

struct entry {
	struct fdb_key key;
	uint32_t member;
	bool stale;
};

static int compare_keys(const void *left, const void *right)
{
	const struct fdb_key *a = left, *b = right;

	return memcmp(a, b, offsetof(struct fdb_key, vlan))
		       ?: a->vlan == ANY_VLAN ? 0
					      : a->vlan - b->vlan;
}

static struct index entries = { .compare = compare_keys };
static void (*listener)(uint32_t member);

void fdb_listen(void (*changed)(uint32_t member))
{
	listener = changed;
}

void fdb_update(const struct fdb_key *key, uint32_t member)
{
	struct entry *entry = index_find_or_add(&entries, key, struct entry);
	uint32_t before = entry->member;

	entry->member = member;
	entry->stale = false;
	if (!member)
		index_delete(&entries, entry);
	if (before && before != member)
		listener(before);
	if (member && before != member)
		listener(member);
}

void fdb_mark_stale(void)
{
	struct entry *entry;

	index_each (&entries, entry)
		entry->stale = true;
}

void fdb_sweep(void)
{
	struct entry *entry;

	index_each (&entries, entry)
		if (entry->stale)
			fdb_update(&entry->key, 0);
}

/* The bridge is 0 if there is none. We are not told which VLAN a bridge itself routes. */
static struct fdb_key key_under(uint32_t ifindex)
{
	const struct link *link = links_find(ifindex);
	struct fdb_key key = { .vlan = ANY_VLAN };

	for (int depth = 0; link && !link->bridge && depth < WEFT_MAX_NESTING; depth++) {
		key.vlan = link->vlan ?: key.vlan;
		link = links_find(link->parent);
	}
	key.bridge = link && link->bridge ? link->ifindex : 0;
	return key;
}

void fdb_each_under(uint32_t ifindex, fdb_visitor *visit)
{
	struct fdb_key key = key_under(ifindex);
	const struct entry *entry;

	if (!key.bridge)
		return;
	index_each (&entries, entry)
		if (entry->key.bridge == key.bridge &&
		    (key.vlan == ANY_VLAN || !entry->key.vlan || entry->key.vlan == key.vlan))
			visit(ifindex, entry->key.mac, entry->member);
}

uint32_t fdb_member_of(const struct weft_nexthop *neighbor)
{
	struct fdb_key key = key_under(neighbor->ifindex);
	const uint8_t *mac = key.bridge ? neighbors_mac(neighbor) : NULL;
	const struct entry *entry;

	if (!mac)
		return 0;
	memcpy(key.mac, mac, ETH_ALEN);
	entry = index_find(&entries, &key);
	key.vlan = 0;
	entry = entry ?: index_find(&entries, &key);
	return entry ? entry->member : 0;
}
