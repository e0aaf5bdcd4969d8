// SPDX-License-Identifier: GPL-2.0-or-later
#include <zebra.h>

#include "lib/nexthop_group_private.h"
#include "lib/typesafe.h"
#include "zebra/rib.h"
#include "zebra/zebra_dplane.h"
#include "zebra/zebra_nhg.h"
#include "zebra/zebra_router.h"

#include "core/capacity.h"
#include "core/flow.h"
#include "core/inline_weights.h"
#include "core/weights.h"
#include "frr/clock.h"
#include "frr/guard.h"
#include "frr/zapi.h"
#include "zebra-dplane/backlog.h"
#include "zebra-dplane/fpm.h"
#include "zebra-dplane/groups.h"
#include "zebra-dplane/reinstall.h"
#include "zebra-dplane/route.h"
#include "zebra-dplane/shim.h"
#include "zebra-dplane/tracking.h"

#define SWEEP_MS 200
/* Each walk of the RIB then serves all the corrections that are due. */
#define TURN_BEAT_MS 1000
/* While the shim forwards, the kernel's groups serve only its exceptions. */
#define BEHIND_SHIM_INTERVAL_MS 500
/* So that zebra finds no client to notify of each write. bgpd would only ignore it. */
#define NO_INSTANCE UINT16_MAX
#define MAX_REPORTED 16

WEFT_PATCHED(zebra_nhg_proto_reweight);
WEFT_PATCHED(zebra_nhg_proto_set_nexthops);
WEFT_PATCHED(zebra_nhg_proto_reclaim);
WEFT_PATCHED(zebra_nhg_proto_drop);

DEFINE_MTYPE_STATIC(WEFT, WEFT_GROUP, "Weft nexthop group");

PREDECL_HASH(groups);
PREDECL_DLIST(retired);

/* Stands for one reference to zebra's group of this id. */
struct group {
	struct groups_item hash_item;
	struct retired_item retired_item;
	uint32_t id;
	uint32_t parent_id;
	struct weft_group_record record;

	/* New weights that wait for their turn. */
	struct nexthop *waiting;
	struct event *t_turn;
	uint64_t due_ms, last_turn_ms;
};

static int group_compare(const struct group *a, const struct group *b)
{
	return numcmp(a->id, b->id);
}

static uint32_t group_hash(const struct group *group)
{
	return weft_hash_step(0, group->id);
}

DECLARE_HASH(groups, struct group, hash_item, group_compare, group_hash);
DECLARE_DLIST(retired, struct group, retired_item);

static struct groups_head groups;
static struct retired_head retired;
static struct event *t_sweep;
static uint64_t group_writes;

static struct group *group_find(uint32_t id)
{
	return groups_find(&groups, &(struct group){ .id = id });
}

bool weft_groups_contain(uint32_t id)
{
	return group_find(id);
}

size_t weft_groups_count(void)
{
	return groups_count(&groups);
}

size_t weft_groups_count_routes(void)
{
	struct group *group;
	size_t count = 0;

	frr_each (groups, &groups, group) {
		const struct nhg_hash_entry *entry = zebra_nhg_lookup_id(group->record.id);

		/* We hold one reference, and each route another. */
		count += entry && entry->refcnt ? entry->refcnt - 1 : 0;
	}
	return count;
}

struct weft_group_record *weft_group_record(uint32_t id)
{
	struct group *group = group_find(id);

	return group ? &group->record : NULL;
}

void weft_groups_each(void (*visit)(struct weft_group_record *record))
{
	struct group *group;

	frr_each (groups, &groups, group)
		visit(&group->record);
}

bool weft_group_member_read(struct weft_group_member *member, const Weft__Member *message)
{
	*member = (struct weft_group_member){ .vrf_id = message->vrf_id };
	return weft_nexthop_read(&member->nexthop, message->nexthop);
}

struct nexthop weft_group_member_nexthop(const struct weft_group_member *member)
{
	const struct weft_address *gateway = &member->nexthop.gateway;
	struct nexthop nexthop = {
		.type = gateway->family == WEFT_IPV4 ? NEXTHOP_TYPE_IPV4_IFINDEX
						     : NEXTHOP_TYPE_IPV6_IFINDEX,
		.vrf_id = member->vrf_id,
		.ifindex = (ifindex_t)member->nexthop.ifindex,
	};

	memcpy(&nexthop.gate, gateway->words, weft_address_size(gateway));
	return nexthop;
}

static struct nexthop *nexthop_from_member(const Weft__Member *message)
{
	struct weft_group_member member;
	struct nexthop *nexthop;

	if (!weft_group_member_read(&member, message))
		return NULL;
	nexthop = nexthop_new();
	*nexthop = weft_group_member_nexthop(&member);
	return nexthop;
}

static void note_members(struct weft_group_record *record, const Weft__PathSet *set)
{
	struct weft_group_member *members =
		XREALLOC(MTYPE_WEFT_GROUP, record->members, set->n_members * sizeof(*members));
	size_t count = 0;

	for (size_t i = 0; i < set->n_members; i++)
		count += weft_group_member_read(&members[count], set->members[i]);
	record->members = members;
	record->member_count = count;
}

static bool has_weight(const Weft__PathSet *set, const Weft__Group *group)
{
	for (size_t i = 0; group->n_weights == set->n_members && i < group->n_weights; i++)
		if (group->weights[i])
			return true;
	return false;
}

/*
 * The first that has a member, which is the default class's or its standby. Past those, only our
 * own packets are meant to come here, such as those to a tunnel's end on an exclusive colour.
 */
static const Weft__Group *group_for_kernel(const Weft__PathSet *set)
{
	for (size_t i = 0; i < set->n_groups; i++)
		if (has_weight(set, set->groups[i]))
			return set->groups[i];
	return NULL;
}

/* fpmsyncd reads a route's weights one too low, so each is sent one higher. */
static void fit_for_fpmsyncd(const Weft__Group *group, uint32_t *weights)
{
	uint64_t fitted[WEFT_MAX_PATHS];

	weft_inline_fit(group->weights, group->n_weights, weft_fpmsyncd_max_sum(), fitted);
	for (size_t i = 0; i < group->n_weights; i++)
		weights[i] = fitted[i] ? fitted[i] + 1 : 0;
}

/* The kernel has no weight of zero, so such members are left out. */
static bool nexthops_from_set(struct nexthop_group *nexthops, const Weft__PathSet *set)
{
	const Weft__Group *group = group_for_kernel(set);
	uint32_t weights[WEFT_MAX_PATHS];

	if (set->n_members > WEFT_MAX_PATHS)
		return false;

	/* With every port down it does not matter, but a route may still come that names the group.
	 */
	for (size_t i = 0; i < set->n_members; i++)
		weights[i] = 1;
	if (group && weft_fpmsyncd_takes_weights())
		fit_for_fpmsyncd(group, weights);
	else if (group)
		weft_weights_reduce(group->weights, set->n_members, UINT8_MAX, weights);
	for (size_t i = 0; i < set->n_members; i++) {
		struct nexthop *nexthop = weights[i] ? nexthop_from_member(set->members[i]) : NULL;

		if (nexthop) {
			nexthop->weight = weights[i];
			_nexthop_add(&nexthops->nexthop, nexthop);
		}
	}
	return nexthops->nexthop;
}

static bool have_same_members(const struct nexthop *a, const struct nexthop *b)
{
	while (a && b && !nexthop_cmp_no_weight(a, b)) {
		a = a->next;
		b = b->next;
	}
	return !a && !b;
}

static void reweight(struct nhg_hash_entry *entry, const struct nexthop *wanted)
{
	if (!zebra_nhg_proto_reweight(entry, wanted))
		return;
	group_writes += CHECK_FLAG(entry->flags, NEXTHOP_GROUP_VALID) != 0;
	if (weft_routes_carry_weights())
		weft_reinstall_soon(entry->id);
}

static bool have_a_common_member(const struct nexthop *a, const struct nexthop *others)
{
	for (; a; a = a->next)
		for (const struct nexthop *b = others; b; b = b->next)
			if (!nexthop_cmp_no_weight(a, b))
				return true;
	return false;
}

/* If the old members' ports all went down, the kernel has deleted the routes and not told zebra. */
static void replace(uint32_t id, struct nhg_hash_entry *old, struct nexthop_group *nexthops)
{
	bool lost_routes = old && !have_a_common_member(old->nhg.nexthop, nexthops->nexthop);
	const struct nhg_hash_entry *entry = old;

	/* One that zebra has read from the kernel must be made anew, which walks every table. */
	if (old && old->zapi_instance == NO_INSTANCE)
		zebra_nhg_proto_set_nexthops(old, nexthops);
	else
		entry = zebra_nhg_proto_add(id, ZEBRA_ROUTE_BGP, NO_INSTANCE, 0, nexthops,
					    AFI_UNSPEC);
	group_writes += entry != NULL;
	if (entry && old)
		weft_tracking_refresh_soon();
	if (entry && lost_routes)
		weft_reinstall_next(id);
	else if (entry && old &&
		 (weft_routes_carry_weights() || !zebra_nhg_kernel_nexthops_enabled()))
		weft_reinstall_soon(id);
}

static void update(uint32_t id, struct nexthop_group *nexthops)
{
	struct nhg_hash_entry *entry = zebra_nhg_lookup_id(id);

	if (entry && have_same_members(entry->nhg.nexthop, nexthops->nexthop))
		reweight(entry, nexthops->nexthop);
	else
		replace(id, entry, nexthops);
}

static bool have_same_weights(const struct nexthop *a, const struct nexthop *b)
{
	while (a && b && a->weight == b->weight && !nexthop_cmp_no_weight(a, b)) {
		a = a->next;
		b = b->next;
	}
	return !a && !b;
}

/* A group that keeps none of its members may have lost its routes, and so cannot wait. */
static void update_in_turn(const struct nhg_hash_entry *entry, struct nexthop_group *nexthops)
{
	uint32_t id = entry->id;

	if (!have_same_weights(entry->nhg.nexthop, nexthops->nexthop) &&
	    have_a_common_member(entry->nhg.nexthop, nexthops->nexthop) &&
	    weft_backlog_take(id, nexthops,
			      !have_same_members(entry->nhg.nexthop, nexthops->nexthop)))
		return;
	weft_backlog_drop(id);
	update(id, nexthops);
}

static void stop_waiting(struct group *group)
{
	event_cancel(&group->t_turn);
	nexthops_free(group->waiting);
	group->waiting = NULL;
}

static void take_turn(struct event *event)
{
	struct group *group = EVENT_ARG(event);
	const struct nhg_hash_entry *entry = zebra_nhg_lookup_id(group->id);
	struct nexthop_group nexthops = { group->waiting };

	if (entry && have_same_members(entry->nhg.nexthop, nexthops.nexthop))
		update_in_turn(entry, &nexthops);
	group->waiting = nexthops.nexthop;
	stop_waiting(group);
	group->last_turn_ms = group->due_ms;
}

/* Takes over the next hops. */
static void wait_for_turn(struct group *group, struct nexthop_group *nexthops, uint64_t due_ms)
{
	group->waiting = nexthops->nexthop;
	nexthops->nexthop = NULL;
	group->due_ms = due_ms;
	event_add_timer_msec(zrouter.master, take_turn, group, due_ms - MIN(due_ms, weft_now_ms()),
			     &group->t_turn);
}

/* Both lists have the members that have a weight, in their order. */
static bool is_worth_writing(const Weft__Group *group, const struct nexthop *now,
			     const struct nexthop *next)
{
	uint64_t wanted[WEFT_MAX_PATHS], fitted[WEFT_MAX_PATHS], written[WEFT_MAX_PATHS];
	size_t count = 0;

	for (size_t i = 0; group && now && next && i < group->n_weights; i++) {
		if (!group->weights[i])
			continue;
		wanted[count] = group->weights[i];
		fitted[count] = next->weight - 1;
		written[count++] = MAX(now->weight - 1, 1);
		now = now->next;
		next = next->next;
	}
	return count && weft_inline_is_worth_writing(wanted, fitted, written, count);
}

static void reweight_seldom(struct group *group, const struct nhg_hash_entry *entry,
			    const Weft__PathSet *set, struct nexthop_group *nexthops)
{
	uint64_t due_ms = MAX(group->last_turn_ms + WEFT_INLINE_INTERVAL_MS, weft_now_ms());

	if (is_worth_writing(group_for_kernel(set), entry->nhg.nexthop, nexthops->nexthop))
		wait_for_turn(group, nexthops, roundup(due_ms, TURN_BEAT_MS));
}

static void reweight_behind_shim(struct group *group, const struct nhg_hash_entry *entry,
				 struct nexthop_group *nexthops)
{
	uint64_t now_ms = weft_now_ms(), due_ms = group->last_turn_ms + BEHIND_SHIM_INTERVAL_MS;

	if (now_ms < due_ms && !weft_backlog_find(group->id)) {
		wait_for_turn(group, nexthops, due_ms);
		return;
	}
	if (!have_same_weights(entry->nhg.nexthop, nexthops->nexthop))
		group->last_turn_ms = now_ms;
	update_in_turn(entry, nexthops);
}

/* Whether the kernel has lost the routes shows only against the members that came last. */
static void flush_if_all_go(const Weft__PathSet *set, const struct nexthop *nexthops)
{
	const struct nexthop *last = weft_backlog_find(set->id);

	if (last && (!group_for_kernel(set) || !have_a_common_member(last, nexthops)))
		weft_backlog_flush(set->id);
}

/* Finds or makes our record of a group, which is in use again if it was retired. */
static struct group *group_claim(uint32_t id, struct nhg_hash_entry *entry)
{
	struct group *group = group_find(id);

	if (!group) {
		group = XCALLOC(MTYPE_WEFT_GROUP, sizeof(*group));
		group->id = group->record.id = id;
		weft_subsets_init(&group->record.subsets);
		groups_add(&groups, group);
	} else if (retired_anywhere(group)) {
		retired_del(&retired, group);
		if (entry)
			zebra_nhg_proto_reclaim(entry);
	}
	return group;
}

struct weft_group_record *weft_groups_put(const Weft__PathSet *set, const union g_addr *source,
					  uint32_t digest)
{
	bool known = weft_groups_contain(set->id);
	Weft__Change change = WEFT__CHANGE__INIT;
	struct nexthop_group nexthops = { 0 };
	Weft__PathSet for_shim = *set;
	struct nhg_hash_entry *entry;
	struct group *group;
	bool same;

	if (set->id < ZEBRA_NHG_PROTO_LOWER || !nexthops_from_set(&nexthops, set)) {
		zlog_warn("weft: ignoring malformed path set %u", set->id);
		return NULL;
	}

	/* zebra makes a nexthop object for each source, and apart from the whole set's. */
	for (struct nexthop *each = nexthops.nexthop; source && each; each = each->next)
		each->rmap_src = *source;

	flush_if_all_go(set, nexthops.nexthop);
	entry = zebra_nhg_lookup_id(set->id);
	group = group_claim(set->id, entry);
	group->record.digest = digest;
	note_members(&group->record, set);
	/* A restarted bgpd does not know the set that its routes have had until now. */
	if (!known)
		group->parent_id = weft_groups_contain(set->parent_id)
					   ? set->parent_id
					   : weft_route_group_id(set->first_route) ?: set->parent_id;
	stop_waiting(group);
	same = known && entry && have_same_members(entry->nhg.nexthop, nexthops.nexthop);
	if (entry && !same && !group_for_kernel(set))
		weft_backlog_drop(set->id);
	else if (!known || !entry)
		replace(set->id, entry, &nexthops);
	else if (same && set->gentle && weft_fpmsyncd_takes_weights())
		reweight_seldom(group, entry, set, &nexthops);
	else if (same && weft_shim_is_loaded() && !weft_has_fpm())
		reweight_behind_shim(group, entry, &nexthops);
	else
		update_in_turn(entry, &nexthops);
	nexthops_free(nexthops.nexthop);

	change.object_case = WEFT__CHANGE__OBJECT_PATH_SET;
	change.path_set = &for_shim;
	for_shim.parent_id = group->parent_id;
	for_shim.first_route = NULL;
	weft_shim_change(&change);
	return &group->record;
}

static void group_delete(struct group *group, struct nhg_hash_entry *entry)
{
	Weft__Change change = WEFT__CHANGE__INIT;
	Weft__PathSet set = WEFT__PATH_SET__INIT;

	if (entry)
		zebra_nhg_proto_drop(entry);

	set.id = group->id;
	change.remove = true;
	change.object_case = WEFT__CHANGE__OBJECT_PATH_SET;
	change.path_set = &set;
	weft_shim_change(&change);

	if (group->record.whole)
		weft_subsets_del(&group->record.whole->subsets, &group->record);
	stop_waiting(group);
	weft_backlog_drop(group->id);
	retired_del(&retired, group);
	groups_del(&groups, group);
	XFREE(MTYPE_WEFT_GROUP, group->record.members);
	XFREE(MTYPE_WEFT_GROUP, group);
}

static void sweep(struct event *event)
{
	struct group *group;

	frr_each_safe (retired, &retired, group) {
		struct nhg_hash_entry *entry = zebra_nhg_lookup_id(group->id);

		if (weft_subsets_count(&group->record.subsets))
			continue;
		/* A route that is still in zebra's queue holds no reference yet. */
		if (!entry || (entry->refcnt <= 1 && !zrouter.mq->size))
			group_delete(group, entry);
	}
	if (retired_count(&retired))
		event_add_timer_msec(zrouter.master, sweep, NULL, SWEEP_MS, &t_sweep);
}

static void retire(struct group *group)
{
	if (retired_anywhere(group))
		return;
	/* Marked as released, it is also safe from zebra's own clean-up when bgpd disconnects. */
	zebra_nhg_proto_del(group->id, ZEBRA_ROUTE_BGP);
	retired_add_tail(&retired, group);
	event_add_timer_msec(zrouter.master, sweep, NULL, SWEEP_MS, &t_sweep);
}

void weft_groups_retire(uint32_t id)
{
	struct group *group = group_find(id);

	if (group)
		retire(group);
}

void weft_groups_retire_all(void)
{
	struct group *group;

	frr_each (groups, &groups, group)
		retire(group);
}

static void retire_if_leftover(struct hash_bucket *bucket, void *unused)
{
	struct nhg_hash_entry *entry = bucket->data;

	if (weft_is_group_id(entry->id) && !weft_groups_contain(entry->id))
		retire(group_claim(entry->id, entry));
}

void weft_groups_retire_leftovers(void)
{
	hash_iterate(zrouter.nhgs_id, retire_if_leftover, NULL);
}

static void note_id(struct hash_bucket *bucket, void *argument)
{
	const struct nhg_hash_entry *entry = bucket->data;
	uint32_t *highest = argument;

	if (weft_is_set_id(entry->id))
		*highest = MAX(*highest, entry->id);
}

uint32_t weft_groups_highest_id(void)
{
	uint32_t highest = 0;

	hash_iterate(zrouter.nhgs_id, note_id, &highest);
	return highest;
}

void weft_groups_list(Weft__ZebraStatus *status)
{
	size_t size = (groups_count(&groups) + 1) * sizeof(uint32_t);
	struct group *group;

	status->set_ids = XMALLOC(MTYPE_TMP, size);
	status->set_digests = XMALLOC(MTYPE_TMP, size);
	frr_each (groups, &groups, group) {
		if (retired_anywhere(group))
			continue;
		status->set_ids[status->n_set_ids++] = group->id;
		status->set_digests[status->n_set_digests++] = group->record.digest;
	}
}

void weft_groups_report(Weft__ZebraStatus *status)
{
	static uint32_t failed[MAX_REPORTED];
	struct group *group;

	status->group_writes = group_writes;
	status->failed_sets = failed;
	frr_each (groups, &groups, group) {
		const struct nhg_hash_entry *entry = zebra_nhg_lookup_id(group->id);

		if (!retired_anywhere(group) && status->n_failed_sets < MAX_REPORTED &&
		    !(entry &&
		      CHECK_FLAG(entry->flags, NEXTHOP_GROUP_INSTALLED | NEXTHOP_GROUP_QUEUED)))
			failed[status->n_failed_sets++] = group->id;
	}
}

void weft_groups_init(void)
{
	groups_init(&groups);
	retired_init(&retired);
	weft_backlog_init(update);
}

/* The routes that remain take their groups out of the kernel as zebra removes them. */
void weft_groups_fini(void)
{
	struct group *group;

	weft_groups_retire_all();
	event_cancel(&t_sweep);
	weft_reinstall_stop();
	weft_tracking_stop();
	frr_each (groups, &groups, group)
		group->record.whole = NULL;
	frr_each_safe (retired, &retired, group)
		group_delete(group, zebra_nhg_lookup_id(group->id));
}
