// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "asic-shim/channel/adverts.h"
#include "asic-shim/fib/sets.h"
#include "core/arrays.h"
#include "core/capacity.h"
#include "daemon/system.h"

#define REPEATS 2
/* After the shortest flap, bgpd needs this long to withdraw the routes that the kernel has lost. */
#define LEAST_DOWN_MS 500
/* "Up" waits until the set has stopped gaining routes, but not for ever: there may be no room. */
#define ROUTES_QUIET_MS 150
#define ROUTES_WAIT_MS 5000

struct advert {
	uint32_t vrf_id, class_id;
	struct weft_advert wanted;
	uint32_t path_set;

	bool down, is_news;
	uint8_t repeats;
	uint64_t dead_ms; /* when it was last found to lead nowhere */
	uint64_t routes, grown_ms;
};

/* Sorted, so that those of one port lie together. */
static struct advert *adverts;
static size_t count;

static int compare(const void *left, const void *right)
{
	const struct advert *a = left, *b = right;

	return COMPARE(a->vrf_id, b->vrf_id) ?: COMPARE(a->class_id, b->class_id) ?: COMPARE(a->wanted.router_id, b->wanted.router_id);
}

/* The position of the first advert that is not before this one. */
static size_t lower_bound(const struct advert *key)
{
	return weft_lower_bound(key, adverts, count, sizeof(*adverts), compare);
}

const char *adverts_check(const Weft__Channel *message)
{
	if (message->n_adverts > WEFT_CHANNEL_MAX_ADVERTS)
		return "there are too many adverts";
	for (size_t i = 0; i < message->n_adverts; i++)
		if (message->adverts[i]->values.len != WEFT_ADVERT_SIZE)
			return "an advert is malformed";
	return NULL;
}

static struct advert read_advert(const Weft__Advert *message)
{
	struct advert advert = { .vrf_id = message->vrf_id,
				 .class_id = message->class_id,
				 .wanted = weft_advert_read(message->values.data),
				 .path_set = message->path_set,
				 .is_news = true };
	size_t at = lower_bound(&advert);

	if (at < count && !compare(&adverts[at], &advert)) {
		const struct advert *old = &adverts[at];

		advert.is_news = old->is_news ||
				 !weft_advertised_equal(&old->wanted.values, &advert.wanted.values);
		advert.down = old->down;
		advert.repeats = old->repeats;
		advert.dead_ms = old->dead_ms;
		advert.routes = old->routes;
		advert.grown_ms = old->grown_ms;
	}
	return advert;
}

void adverts_configure(const Weft__Channel *message)
{
	struct advert *next = must_calloc(message->n_adverts, sizeof(*next));

	for (size_t i = 0; i < message->n_adverts; i++)
		next[i] = read_advert(message->adverts[i]);
	qsort(next, message->n_adverts, sizeof(*next), compare);
	free(adverts);
	adverts = next;
	count = message->n_adverts;
}

static bool is_down(struct advert *advert, uint64_t now_ms)
{
	const struct set *set = sets_find(advert->path_set);
	uint64_t routes = set ? set->routes : 0;
	bool lacks_routes;

	if (routes > advert->routes)
		advert->grown_ms = now_ms;
	advert->routes = routes;
	lacks_routes = advert->path_set && (!routes || now_ms - advert->grown_ms < ROUTES_QUIET_MS);
	if (advert->wanted.values.down || (set && !set_reaches_origin(set, advert->class_id))) {
		advert->dead_ms = now_ms;
		return true;
	}
	return advert->down &&
	       now_ms - advert->dead_ms < (lacks_routes ? ROUTES_WAIT_MS : LEAST_DOWN_MS);
}

bool adverts_review(uint64_t now_ms, bool is_heartbeat)
{
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		struct advert *advert = &adverts[i];
		bool down = is_down(advert, now_ms);

		if (down != advert->down) {
			advert->repeats = REPEATS;
			advert->is_news = true;
		} else if (is_heartbeat && advert->repeats) {
			advert->repeats--;
			advert->is_news = true;
		}
		advert->down = down;
		any |= advert->is_news;
	}
	return any;
}

void adverts_forget_news(void)
{
	for (size_t i = 0; i < count; i++)
		adverts[i].is_news = false;
}

struct range {
	const struct advert *first;
	size_t count;
};

static struct range range_of(const Weft__ChannelPort *port)
{
	struct advert key = { 0 };
	size_t first;

	if (!port->policy || !count)
		return (struct range){ 0 };
	key.vrf_id = port->policy->vrf_id;
	key.class_id = port->policy->class_id;
	first = lower_bound(&key);
	key.wanted.router_id = UINT32_MAX;
	return (struct range){ &adverts[first], lower_bound(&key) - first };
}

/* Returns how many it wrote. A neighbour that we reach an origin by is told nothing of it. */
static size_t write_one(const Weft__ChannelPort *port, const struct advert *advert, uint8_t *octets)
{
	const Weft__AdvertPolicy *policy = port->policy;
	const struct set *set = sets_find(advert->path_set);
	struct weft_advert sent = advert->wanted;

	if (set && set_has_port(set, port->ifindex))
		return 0;
	sent.values.down = advert->down;
	sent.values.link_bandwidth = weft_capacity_portion(
		sent.values.link_bandwidth, policy->share, policy->shares, policy->scale);
	sent.values.path_bandwidth = weft_capacity_portion(
		sent.values.path_bandwidth, policy->share, policy->shares, policy->scale);
	sent.values.path_bandwidth.present &= policy->path_bandwidth;
	weft_advert_write(octets, &sent);
	return 1;
}

size_t adverts_write_news(const Weft__ChannelPort *port, size_t *cursor, uint8_t *octets)
{
	struct range range = range_of(port);
	size_t written = 0;

	for (; *cursor < range.count && written < WEFT_CHANNEL_ADVERTS; ++*cursor)
		if (range.first[*cursor].is_news)
			written += write_one(port, &range.first[*cursor],
					     octets + written * WEFT_ADVERT_SIZE);
	return written;
}

size_t adverts_write_next(const Weft__ChannelPort *port, size_t *cursor, uint8_t *octets)
{
	struct range range = range_of(port);
	size_t written = 0;

	if (*cursor >= range.count)
		*cursor = 0;
	for (size_t i = 0; i < WEFT_CHANNEL_ADVERTS && *cursor < range.count; i++)
		written += write_one(port, &range.first[(*cursor)++],
				     octets + written * WEFT_ADVERT_SIZE);
	return written;
}

size_t adverts_round(const Weft__ChannelPort *port)
{
	return (range_of(port).count + WEFT_CHANNEL_ADVERTS - 1) / WEFT_CHANNEL_ADVERTS;
}
