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

PREDECL_HASH(origins);

struct entry {
	uint32_t ifindex;
	bool announced_since; /* BGP has sent a route of the origin since it went down */
	uint64_t until_ms;
	struct weft_heard heard;
};

/* A prefix's paths read all of one origin's entries, so those lie together, sorted by port. */
struct origin {
	struct origins_item item;
	uint32_t router_id;
	size_t count;
	struct entry *entries;
};

static int origin_compare(const struct origin *a, const struct origin *b)
{
	return numcmp(a->router_id, b->router_id);
}

static uint32_t origin_hash(const struct origin *origin)
{
	return weft_hash_step(0, origin->router_id);
}

DECLARE_HASH(origins, struct origin, item, origin_compare, origin_hash);

static struct origins_head origins;
static size_t entry_count, down_count;
/* No entry lapses or goes before then. */
static uint64_t due_ms;
static uint64_t changed[CHANGED_BITS / 64];
static void (*on_changed)(void);
static struct event *t_sweep, *t_changed;

static struct origin *find_origin(uint32_t router_id)
{
	return origins_find(&origins, &(struct origin){ .router_id = router_id });
}

/* Where the port's entry is, or belongs. That is mostly at or beside the last answer. */
static size_t position_of(const struct origin *origin, uint32_t ifindex)
{
	static size_t at;

	at = MIN(at, origin->count);
	while (at && origin->entries[at - 1].ifindex >= ifindex)
		at--;
	while (at < origin->count && origin->entries[at].ifindex < ifindex)
		at++;
	return at;
}

static struct entry *find(uint32_t ifindex, uint32_t router_id)
{
	const struct origin *origin = find_origin(router_id);
	size_t at = origin ? position_of(origin, ifindex) : 0;

	if (!origin || at == origin->count || origin->entries[at].ifindex != ifindex)
		return NULL;
	return &origin->entries[at];
}

static struct entry *add(uint32_t ifindex, uint32_t router_id)
{
	struct origin *origin = find_origin(router_id);
	struct entry *entry;
	size_t at;

	if (!origin) {
		origin = XCALLOC(MTYPE_WEFT_HEARD, sizeof(*origin));
		origin->router_id = router_id;
		origins_add(&origins, origin);
	}
	origin->entries =
		XREALLOC(MTYPE_WEFT_HEARD, origin->entries, (origin->count + 1) * sizeof(*entry));
	at = position_of(origin, ifindex);
	entry = &origin->entries[at];
	memmove(entry + 1, entry, (origin->count++ - at) * sizeof(*entry));
	*entry = (struct entry){ .ifindex = ifindex, .heard.lapsed = true };
	entry_count++;
	return entry;
}

static void forget_origin(struct origin *origin)
{
	origins_del(&origins, origin);
	XFREE(MTYPE_WEFT_HEARD, origin->entries);
	XFREE(MTYPE_WEFT_HEARD, origin);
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

static void note_change(uint32_t router_id)
{
	size_t bit = bit_of(router_id);

	changed[bit / 64] |= 1ULL << bit % 64;
	event_add_event(bm->master, tell, NULL, 0, &t_changed);
}

static uint64_t hold_ms(const struct entry *entry)
{
	if (!entry->heard.values.down)
		return LAPSED_HOLD_MS;
	return entry->announced_since ? 0 : DOWN_HOLD_MS;
}

static void age_origin(struct origin *origin, uint64_t now_ms)
{
	size_t kept = 0;

	for (size_t i = 0; i < origin->count; i++) {
		struct entry entry = origin->entries[i];

		due_ms = MIN(due_ms, entry.until_ms);
		if (now_ms >= entry.until_ms + hold_ms(&entry)) {
			note_change(origin->router_id);
			down_count -= entry.heard.values.down;
			entry_count--;
			continue;
		}
		if (now_ms >= entry.until_ms && !entry.heard.lapsed) {
			entry.heard.lapsed = true;
			note_change(origin->router_id);
		}
		origin->entries[kept++] = entry;
	}
	origin->count = kept;
	if (!kept)
		forget_origin(origin);
}

static void age_entries(uint64_t now_ms)
{
	struct origin *origin;

	due_ms = UINT64_MAX;
	frr_each_safe (origins, &origins, origin)
		age_origin(origin, now_ms);
}

static void sweep(struct event *event)
{
	if (weft_now_ms() >= due_ms)
		age_entries(weft_now_ms());
	if (entry_count)
		event_add_timer_msec(bm->master, sweep, NULL, SWEEP_MS, &t_sweep);
}

static void take_advert(const Weft__Heard *message, const struct weft_advert *advert,
			uint64_t now_ms)
{
	struct entry *entry = find(message->ifindex, advert->router_id);

	if (!entry && (!advert->router_id || entry_count == MAX_ENTRIES))
		return;
	entry = entry ?: add(message->ifindex, advert->router_id);
	if (entry->heard.lapsed || !weft_advertised_equal(&entry->heard.values, &advert->values))
		note_change(advert->router_id);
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
	if (entry_count)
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
	struct origin *origin;

	event_cancel(&t_sweep);
	event_cancel(&t_changed);
	frr_each_safe (origins, &origins, origin)
		forget_origin(origin);
	entry_count = down_count = 0;
}
