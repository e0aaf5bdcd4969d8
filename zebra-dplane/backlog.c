// SPDX-License-Identifier: GPL-2.0-or-later
#include <zebra.h>

#include "lib/typesafe.h"
#include "zebra/zebra_router.h"

#include "core/flow.h"
#include "core/pace.h"
#include "frr/clock.h"
#include "frr/zapi.h"
#include "zebra-dplane/backlog.h"
#include "zebra-dplane/fpm.h"
#include "zebra-dplane/lease.h"
#include "zebra-dplane/provider.h"
#include "zebra-dplane/shim.h"

/* Of IPv6, for each millisecond between changes. A walk takes up to a quarter of that. */
#define ROUTES_PER_MS 2000
#define BURST 4
/* Past this interval even the first change waits, as its walk would hold up the shim's own. */
#define MAX_PROMPT_MS 100
/* At this many times the pace, the backlog goes as fast as the kernel walks. */
#define HASTE 8
/* Written since the last turn. */
#define FEW_ROUTES 100

DEFINE_MTYPE_STATIC(WEFT, WEFT_BACKLOG, "Weft change of a group");

PREDECL_HASH(changes);
PREDECL_DLIST(turns);

struct change {
	struct changes_item item;
	struct turns_item turn;
	uint32_t id;
	bool urgent;
	struct nexthop_group nexthops;
};

static int change_compare(const struct change *a, const struct change *b)
{
	return numcmp(a->id, b->id);
}

static uint32_t change_hash(const struct change *change)
{
	return weft_hash_step(0, change->id);
}

DECLARE_HASH(changes, struct change, item, change_compare, change_hash);
DECLARE_DLIST(turns, struct change, turn);

static struct changes_head changes;
static struct turns_head turns = INIT_DLIST(turns);
static void (*write_group)(uint32_t id, struct nexthop_group *nexthops);
static struct weft_pace pace;
static struct event *t_turn;

/* The kernel's own count, as the shim's tables can hold several times as many as zebra's. */
static uint64_t ipv6_routes(void)
{
	FILE *file = fopen("/proc/net/rt6_stats", "re");
	char count[sizeof("ffffffff")] = "";

	if (!file)
		return 0;
	if (fscanf(file, "%*s %*s %*s %8s", count) != 1)
		count[0] = '\0';
	fclose(file);
	return strtoul(count, NULL, 16);
}

/* A stalled shim may be back at any time, and must not then find the kernel busy for a minute. */
static uint64_t interval_ms(void)
{
	if (!weft_shim_is_loaded() || weft_has_fpm())
		return 0;
	return ipv6_routes() / ROUTES_PER_MS / (weft_lease_has_ended() ? HASTE : 1);
}

void weft_backlog_drop(uint32_t id)
{
	struct change *change = changes_find(&changes, &(struct change){ .id = id });

	if (!change)
		return;
	changes_del(&changes, change);
	turns_del(&turns, change);
	nexthops_free(change->nexthops.nexthop);
	XFREE(MTYPE_WEFT_BACKLOG, change);
	if (!turns_count(&turns))
		event_cancel(&t_turn);
}

const struct nexthop *weft_backlog_find(uint32_t id)
{
	const struct change *change = changes_find(&changes, &(struct change){ .id = id });

	return change ? change->nexthops.nexthop : NULL;
}

void weft_backlog_flush(uint32_t id)
{
	struct change *change = changes_find(&changes, &(struct change){ .id = id });

	write_group(id, &change->nexthops);
	weft_backlog_drop(id);
}

/* The backlog goes at half of the pace, so that a lone failure finds a token, and after routes. */
static void take_turn(struct event *event)
{
	static uint64_t writes_before;
	uint64_t writes = weft_provider_route_writes() - writes_before, wait_ms = interval_ms();
	bool routes_first = writes > FEW_ROUTES && !weft_lease_has_ended();

	writes_before += writes;
	event_add_timer_msec(zrouter.master, take_turn, NULL, 2 * wait_ms, &t_turn);
	if (wait_ms && (routes_first || !weft_pace_take(&pace, weft_now_ms(), wait_ms, BURST)))
		return;
	weft_backlog_flush(turns_first(&turns)->id);
}

bool weft_backlog_take(uint32_t id, struct nexthop_group *nexthops, bool urgent)
{
	uint64_t wait_ms = nexthops->nexthop->type == NEXTHOP_TYPE_IPV6_IFINDEX ? interval_ms() : 0;
	struct change *change = changes_find(&changes, &(struct change){ .id = id });

	if (!wait_ms || (wait_ms <= MAX_PROMPT_MS && (urgent || !turns_count(&turns)) &&
			 weft_pace_take(&pace, weft_now_ms(), wait_ms, BURST)))
		return false;
	if (!change) {
		change = XCALLOC(MTYPE_WEFT_BACKLOG, sizeof(*change));
		change->id = id;
		changes_add(&changes, change);
		turns_add_tail(&turns, change);
	}
	if (urgent && !change->urgent) {
		turns_del(&turns, change);
		turns_add_head(&turns, change);
	}
	change->urgent = urgent;
	nexthops_free(change->nexthops.nexthop);
	change->nexthops = *nexthops;
	nexthops->nexthop = NULL;
	event_add_timer_msec(zrouter.master, take_turn, NULL, wait_ms, &t_turn);
	return true;
}

void weft_backlog_init(void (*write)(uint32_t id, struct nexthop_group *nexthops))
{
	write_group = write;
}
