// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/state/heard.h"

#include "bgpd-plugin/base/communities.h"
#include "core/channel.h"
#include "core/flow.h"

/* Past this, an origin goes by BGP. */
#define MAX_ENTRIES (64 * (size_t)WEFT_MAX_ORIGINS)
#define SWEEP_MS 1000
/* By then the paths that went by it have been read again. */
#define LAPSED_HOLD_MS 10000
/* Longer than a graceful restart. */
#define DOWN_HOLD_MS 600000
/* Origins that share a bit are only computed again for nothing. */
#define CHANGED_BITS 16384

DEFINE_MTYPE_STATIC(WEFT, WEFT_HEARD, "Weft neighbor's advert");

PREDECL_HASH(entries);

struct entry {
	struct entries_item item;
	uint64_t key;
	uint64_t until_ms;
	bool announced_since; /* BGP has sent a route of the origin since it went down */
	struct weft_heard heard;
};

static int entry_compare(const struct entry *a, const struct entry *b)
{
	return numcmp(a->key, b->key);
}

static uint32_t entry_hash(const struct entry *entry)
{
	return weft_hash_step(0, entry->key);
}

DECLARE_HASH(entries, struct entry, item, entry_compare, entry_hash);

static struct entries_head entries;
static size_t down_count;
/* No entry lapses or goes before then. */
static uint64_t due_ms;
static uint64_t changed[CHANGED_BITS / 64];
static void (*on_changed)(void);
static struct event *t_sweep, *t_changed;

static uint64_t key_of(uint32_t ifindex, uint32_t router_id)
{
	return (uint64_t)ifindex << 32 | router_id;
}

static struct entry *find(uint32_t ifindex, uint32_t router_id)
{
	return entries_find(&entries, &(struct entry){ .key = key_of(ifindex, router_id) });
}

const struct weft_heard *weft_heard_of(uint32_t ifindex, uint64_t origin)
{
	const struct entry *entry = find(ifindex, weft_router_of_origin(origin));

	return entry ? &entry->heard : NULL;
}

static size_t bit_of(uint32_t router_id)
{
	return weft_hash_step(0, router_id) % CHANGED_BITS;
}

bool weft_heard_has_changed(uint64_t origin)
{
	size_t bit = bit_of(weft_router_of_origin(origin));

	return changed[bit / 64] >> bit % 64 & 1;
}

static void tell(struct event *event)
{
	on_changed();
	memset(changed, 0, sizeof(changed));
}

static void note_change(const struct entry *entry)
{
	size_t bit = bit_of((uint32_t)entry->key);

	changed[bit / 64] |= 1ULL << bit % 64;
	event_add_event(bm->master, tell, NULL, 0, &t_changed);
}

static void drop(struct entry *entry)
{
	note_change(entry);
	down_count -= entry->heard.values.down;
	entries_del(&entries, entry);
	XFREE(MTYPE_WEFT_HEARD, entry);
}

static uint64_t hold_ms(const struct entry *entry)
{
	if (!entry->heard.values.down)
		return LAPSED_HOLD_MS;
	return entry->announced_since ? 0 : DOWN_HOLD_MS;
}

static void age_entries(uint64_t now_ms)
{
	struct entry *entry;

	due_ms = UINT64_MAX;
	frr_each_safe (entries, &entries, entry) {
		due_ms = MIN(due_ms, entry->until_ms);
		if (now_ms >= entry->until_ms + hold_ms(entry)) {
			drop(entry);
		} else if (now_ms >= entry->until_ms && !entry->heard.lapsed) {
			entry->heard.lapsed = true;
			note_change(entry);
		}
	}
}

static void sweep(struct event *event)
{
	if (weft_now_ms() >= due_ms)
		age_entries(weft_now_ms());
	if (entries_count(&entries))
		event_add_timer_msec(bm->master, sweep, NULL, SWEEP_MS, &t_sweep);
}

static void take_advert(const Weft__Heard *message, const struct weft_advert *advert,
			uint64_t now_ms)
{
	struct entry *entry = find(message->ifindex, advert->router_id);

	if (!entry && (!advert->router_id || entries_count(&entries) == MAX_ENTRIES))
		return;
	if (!entry) {
		entry = XCALLOC(MTYPE_WEFT_HEARD, sizeof(*entry));
		entry->key = key_of(message->ifindex, advert->router_id);
		entry->heard.lapsed = true;
		entries_add(&entries, entry);
	}
	if (entry->heard.lapsed || !weft_advertised_equal(&entry->heard.values, &advert->values))
		note_change(entry);
	down_count += advert->values.down - entry->heard.values.down;
	entry->announced_since &= entry->heard.values.down;
	entry->heard = (struct weft_heard){ .values = advert->values, .heard_ms = now_ms };
	entry->until_ms = now_ms + message->lifetime_s * 1000ULL;
	due_ms = MIN(due_ms, entry->until_ms);
}

void weft_heard_take(const Weft__Report *report)
{
	uint64_t now_ms = weft_now_ms();

	for (size_t i = 0; i < report->n_heard; i++) {
		const Weft__Heard *message = report->heard[i];

		for (size_t at = 0; at + WEFT_ADVERT_SIZE <= message->adverts.len;
		     at += WEFT_ADVERT_SIZE) {
			struct weft_advert advert = weft_advert_read(message->adverts.data + at);

			take_advert(message, &advert, now_ms);
		}
	}
	if (entries_count(&entries))
		event_add_timer_msec(bm->master, sweep, NULL, SWEEP_MS, &t_sweep);
}

void weft_heard_route(const struct peer *peer, const struct attr *attr)
{
	struct weft_communities list = weft_attr_communities(attr);
	const struct interface *port = down_count ? weft_peer_port(peer) : NULL;
	struct entry *entry =
		port ? find(port->ifindex, weft_router_of_origin(weft_route_origin_find(&list)))
		     : NULL;

	if (entry)
		entry->announced_since = true;
}

void weft_heard_start(void (*changed_callback)(void))
{
	on_changed = changed_callback;
}

void weft_heard_stop(void)
{
	struct entry *entry;

	event_cancel(&t_sweep);
	event_cancel(&t_changed);
	while ((entry = entries_pop(&entries)))
		XFREE(MTYPE_WEFT_HEARD, entry);
}
