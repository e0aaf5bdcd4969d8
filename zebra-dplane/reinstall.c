// SPDX-License-Identifier: GPL-2.0-or-later
#include <zebra.h>

#include "lib/typesafe.h"
#include "zebra/rib.h"
#include "zebra/zebra_dplane.h"
#include "zebra/zebra_nhg.h"
#include "zebra/zebra_router.h"

#include "core/flow.h"
#include "frr/clock.h"
#include "frr/zapi.h"
#include "zebra-dplane/reinstall.h"
#include "zebra-dplane/route.h"

/* From the end of one walk to the start of the next. A lone failure does not wait. */
#define GATHER_MS 20

DEFINE_MTYPE_STATIC(WEFT, WEFT_DUE_GROUP, "Weft group to reinstall");

PREDECL_HASH(due);

struct due_group {
	struct due_item item;
	uint32_t id;
	bool reselect;
};

static int due_compare(const struct due_group *a, const struct due_group *b)
{
	return numcmp(a->id, b->id);
}

static uint32_t due_hash(const struct due_group *group)
{
	return weft_hash_step(0, group->id);
}

DECLARE_HASH(due, struct due_group, item, due_compare, due_hash);

static struct due_head due;
static struct event *t_walk;
static uint64_t rested_ms;

static struct due_group *find(uint32_t id)
{
	return due_find(&due, &(struct due_group){ .id = id });
}

static struct due_group *mark(uint32_t id)
{
	struct due_group *group = find(id);

	if (!group) {
		group = XCALLOC(MTYPE_WEFT_DUE_GROUP, sizeof(*group));
		group->id = id;
		due_add(&due, group);
	}
	return group;
}

void weft_reinstall_stop(void)
{
	struct due_group *group;

	event_cancel(&t_walk);
	while ((group = due_pop(&due)))
		XFREE(MTYPE_WEFT_DUE_GROUP, group);
}

static void reinstall_if_due(struct route_node *node, struct route_entry *route)
{
	const struct due_group *group = find(route->nhe->id);

	if (group && group->reselect) {
		SET_FLAG(route->status, ROUTE_ENTRY_CHANGED);
		rib_queue_add(node);
	} else if (group) {
		rib_install_kernel(node, route, NULL);
	}
}

static void walk(struct event *event)
{
	weft_routes_each_selected(reinstall_if_due);
	weft_reinstall_stop();
	rested_ms = weft_now_ms() + GATHER_MS;
}

/* Waiting for the last walk's routes keeps the dataplane's queue bounded. */
static void walk_when_clear(struct event *event)
{
	if (dplane_get_in_queue_len() > dplane_get_in_queue_limit())
		event_add_timer_msec(zrouter.master, walk_when_clear, NULL, GATHER_MS, &t_walk);
	else
		walk(event);
}

void weft_reinstall_next(uint32_t group_id)
{
	mark(group_id);
	event_cancel(&t_walk);
	event_add_event(zrouter.master, walk, NULL, 0, &t_walk);
}

void weft_reinstall_soon(uint32_t group_id)
{
	uint64_t now_ms = weft_now_ms();

	mark(group_id);
	event_add_timer_msec(zrouter.master, walk_when_clear, NULL, MAX(rested_ms, now_ms) - now_ms,
			     &t_walk);
}

void weft_reselect_soon(uint32_t group_id)
{
	mark(group_id)->reselect = true;
	weft_reinstall_soon(group_id);
}
