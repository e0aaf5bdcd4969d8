// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/static/tables.h"

#include "lib/jhash.h"

#include "bgpd-plugin/base/originate.h"
#include "bgpd-plugin/state/links.h"

DEFINE_MTYPE_STATIC(WEFT, WEFT_TABLE_ENTRY, "Weft tenant route");

PREDECL_HASH(entries);
PREDECL_DLIST(locals);

struct weft_table_entry {
	struct entries_item hash_item;
	struct locals_item local_item;
	struct {
		struct weft_place place;
		struct weft_prefix prefix;
	} key;
	struct weft_local_route local, wanted;
	bool local_sent; /* zebra holds the local route */
	struct bgp_dest *remote;
};

static int entry_compare(const struct weft_table_entry *a, const struct weft_table_entry *b)
{
	return memcmp(&a->key, &b->key, sizeof(a->key));
}

static uint32_t entry_hash(const struct weft_table_entry *entry)
{
	return jhash(&entry->key, sizeof(entry->key), 0);
}

DECLARE_HASH(entries, struct weft_table_entry, hash_item, entry_compare, entry_hash);
DECLARE_DLIST(locals, struct weft_table_entry, local_item);

static struct entries_head entries;
static struct locals_head locals = INIT_DLIST(locals);
static void (*on_uncovered)(struct bgp_dest *remote);

static struct weft_table_entry *entry_at(struct weft_place place, const struct weft_prefix *prefix)
{
	struct weft_table_entry wanted = { .key = { place, *prefix } };
	struct weft_table_entry *entry = entries_find(&entries, &wanted);

	if (!entry) {
		entry = XMALLOC(MTYPE_WEFT_TABLE_ENTRY, sizeof(*entry));
		*entry = wanted;
		entries_add(&entries, entry);
	}
	return entry;
}

static void send_route(const struct weft_table_entry *entry, uint8_t command,
		       struct zapi_route *route)
{
	vrf_id_t vrf_id = route->vrf_id;
	uint32_t message = route->message;

	route->vrf_id = entry->key.place.vrf_id;
	if (route->vrf_id == VRF_DEFAULT) {
		SET_FLAG(route->message, ZAPI_MESSAGE_TABLEID);
		route->tableid = entry->key.place.table;
	}
	if (zclient->sock >= 0 && vrf_lookup_by_id(route->vrf_id))
		zclient_route_send(command, zclient, route);
	route->vrf_id = vrf_id;
	route->message = message;
}

/* Sends zebra the entry's local route, or a withdrawal if it has none. */
static void send_local(struct weft_table_entry *entry)
{
	struct zapi_route route = {
		.type = ZEBRA_ROUTE_BGP,
		.safi = SAFI_UNICAST,
		.prefix = weft_prefix_to_frr(&entry->key.prefix),
	};

	if (entry->local.kind == WEFT_LOCAL_DEAD_END) {
		zapi_route_set_blackhole(&route, BLACKHOLE_REJECT);
	} else if (entry->local.kind) {
		SET_FLAG(route.message, ZAPI_MESSAGE_NEXTHOP);
		route.nexthop_num = 1;
		route.nexthops[0].type = NEXTHOP_TYPE_IFINDEX;
		route.nexthops[0].ifindex = entry->local.ifindex;
	}
	send_route(entry, entry->local.kind ? ZEBRA_ROUTE_ADD : ZEBRA_ROUTE_DELETE, &route);
	entry->local_sent = entry->local.kind;
}

static void free_if_unused(struct weft_table_entry *entry)
{
	if (entry->remote || locals_anywhere(entry))
		return;
	entries_del(&entries, entry);
	XFREE(MTYPE_WEFT_TABLE_ENTRY, entry);
}

void weft_table_want(struct weft_place place, const struct weft_prefix *prefix,
		     const struct weft_local_route *route)
{
	const struct interface *ifp = if_lookup_by_index(route->ifindex, VRF_DEFAULT);
	struct weft_table_entry *entry;

	/* The kernel drops a dead port's routes, and zebra does not put them back. */
	if (route->ifindex && !(ifp && if_is_operative(ifp)))
		return;
	entry = entry_at(place, prefix);
	if (!locals_anywhere(entry))
		locals_add_tail(&locals, entry);
	if (route->kind > entry->wanted.kind || route->learned_ms > entry->wanted.learned_ms) {
		entry->wanted = *route;
		entry->wanted.epoch = route->ifindex ? weft_member_on(ifp).epoch : 0;
	}
}

static bool is_advertised(const struct weft_local_route *route)
{
	return route->kind == WEFT_LOCAL_HOST && route->route_target;
}

static void apply(struct weft_table_entry *entry)
{
	const struct weft_local_route *old = &entry->local, *new = &entry->wanted;
	bool changed = old->kind != new->kind || old->ifindex != new->ifindex ||
		       old->epoch != new->epoch || old->route_target != new->route_target;
	bool hid_remote = entry->remote && old->kind == WEFT_LOCAL_HOST;
	struct prefix prefix = weft_prefix_to_frr(&entry->key.prefix);

	if (changed && is_advertised(new))
		weft_originate(bgp_get_default(), &prefix, new->ifindex, new->route_target);
	entry->local = entry->wanted;

	if (entry->local.kind == WEFT_LOCAL_HOST || !entry->remote) {
		if (changed || !entry->local_sent)
			send_local(entry);
	} else if (hid_remote) {
		on_uncovered(entry->remote);
	}

	if (!entry->local.kind)
		locals_del(&locals, entry);
	entry->wanted = (struct weft_local_route){ 0 };
	free_if_unused(entry);
}

void weft_tables_commit(void)
{
	struct bgp *bgp = bgp_get_default();
	struct weft_table_entry *entry;

	/* First, so that a host which only changes tables is advertised in the end. */
	frr_each (locals, &locals, entry) {
		struct prefix prefix = weft_prefix_to_frr(&entry->key.prefix);

		if (bgp && is_advertised(&entry->local) && !is_advertised(&entry->wanted))
			weft_withdraw(bgp, &prefix);
	}
	frr_each_safe (locals, &locals, entry)
		apply(entry);
}

void weft_tables_unsend(void)
{
	struct weft_table_entry *entry;

	frr_each (locals, &locals, entry)
		entry->local_sent = false;
}

void weft_table_drop_remote(struct weft_table_entry **entry)
{
	if (!*entry)
		return;
	(*entry)->remote = NULL;
	if (!(*entry)->local_sent)
		send_local(*entry);
	free_if_unused(*entry);
	*entry = NULL;
}

void weft_table_put_remote(struct weft_table_entry **entry, struct weft_place place,
			   struct bgp_dest *dest, struct zapi_route *route)
{
	struct weft_prefix prefix = weft_prefix_from_frr(&route->prefix);
	struct weft_table_entry *wanted = entry_at(place, &prefix);

	if (*entry != wanted)
		weft_table_drop_remote(entry);
	*entry = wanted;
	wanted->remote = dest;
	if (wanted->local.kind != WEFT_LOCAL_HOST) {
		send_route(wanted, ZEBRA_ROUTE_ADD, route);
		wanted->local_sent = false;
	}
}

struct weft_table_counts weft_table_count(struct weft_place place)
{
	struct weft_table_counts counts = { 0 };
	struct weft_table_entry *entry;

	frr_each (entries, &entries, entry) {
		if (entry->key.place.table != place.table)
			continue;
		counts.local_hosts += entry->local.kind == WEFT_LOCAL_HOST;
		counts.remote_routes += entry->remote != NULL;
	}
	return counts;
}

void weft_tables_start(void (*uncovered)(struct bgp_dest *remote))
{
	on_uncovered = uncovered;
}
