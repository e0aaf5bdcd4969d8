// SPDX-License-Identifier: GPL-2.0-or-later
#include <zebra.h>

#include <linux/rtnetlink.h>

#include "zebra/rib.h"
#include "zebra/zebra_nhg.h"
#include "zebra/zebra_nhg_private.h"
#include "zebra/zebra_router.h"

#include "core/flow.h"
#include "frr/clock.h"
#include "frr/compat.h"
#include "protocol/repairs.h"
#include "zebra-dplane/audit.h"
#include "zebra-dplane/client.h"
#include "zebra-dplane/groups.h"
#include "zebra-dplane/kernel_dump.h"
#include "zebra-dplane/kernel_rules.h"
#include "zebra-dplane/provider.h"
#include "zebra-dplane/reinstall.h"
#include "zebra-dplane/route.h"
#include "zebra-dplane/shim.h"

#define INTERVAL_MS 2000
/* A larger table is read less often, so that the audit's share of a processor stays small. */
#define MS_PER_ROUTE 2
/* A difference counts once a second pass has seen it, since a change may be on its way. */
#define CONFIRM_MS 100
/* The kernel starts over on an IPv6 table at each change, so a pass gives way to this many. */
#define MAX_WRITES_IN_PASS 200
/* A pass would make zebra wait for the lock that the kernel holds to rewrite a large table. */
#define LARGE_TABLE_ROUTES 5000
#define SETTLE_MS 2000
#define SETTLE_LIMIT_MS 10000

static struct {
	bool running, confirming, hurried;
	bool suspects, counts_differ;
	bool gave_way; /* the last pass did, so the limit on standing back runs on */
	size_t routes;
	uint64_t ended_ms, unsettled_ms, settled_ms, writes_before;
	struct event *t_pass;
} audit;

static struct weft_repairs repairs;

static void begin_pass(struct event *event);

void weft_audit_note(const char *format, ...)
{
	char what[WEFT_REPAIR_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintfrr(what, sizeof(what), format, arguments);
	va_end(arguments);
	zlog_warn("weft: repairing: %s", what);
	weft_repairs_add(&repairs, what, weft_now_ms());
}

/* Members' digests are added up, so their order does not matter. */
static uint64_t member_digest(uint32_t id, uint32_t weight)
{
	return weft_hash_step(1, (uint64_t)id << 32 | weight);
}

static bool is_alive(const struct nhg_hash_entry *member)
{
	const struct nexthop *nexthop = member->nhg.nexthop;
	const struct interface *port = if_lookup_by_index(nexthop->ifindex, nexthop->vrf_id);

	return port && if_is_operative(port) && weft_is_in_our_namespace(nexthop->vrf_id);
}

/* 0 if the kernel cannot hold the group now. */
static uint64_t wanted_members(struct nhg_hash_entry *entry)
{
	struct nhg_connected *member;
	uint64_t digest = 0;

	frr_each (nhg_connected_tree, &entry->nhg_depends, member)
		for (const struct nexthop *hop = entry->nhg.nexthop; hop; hop = hop->next)
			if (!nexthop_cmp_no_weight(hop, member->nhe->nhg.nexthop) &&
			    is_alive(member->nhe))
				digest += member_digest(member->nhe->id, hop->weight);
	return digest;
}

static void reinstall_group(struct nhg_hash_entry *entry)
{
	struct nhg_connected *member;

	frr_each (nhg_connected_tree, &entry->nhg_depends, member) {
		if (!is_alive(member->nhe))
			continue;
		SET_FLAG(member->nhe->nhg.nexthop->flags, NEXTHOP_FLAG_ACTIVE);
		UNSET_FLAG(member->nhe->flags, NEXTHOP_GROUP_INSTALLED);
	}
	UNSET_FLAG(entry->flags, NEXTHOP_GROUP_INSTALLED);
	zebra_nhg_install_kernel(entry, ZEBRA_ROUTE_MAX);
}

static void judge(struct weft_group_record *record)
{
	struct nhg_hash_entry *entry = zebra_nhg_lookup_id(record->id);
	uint64_t wanted = entry ? wanted_members(entry) : 0;
	bool members_differ = wanted && wanted != record->kernel_members;
	bool routes_differ =
		wanted && !record->routes_written && record->kernel_routes < record->zebra_routes;

	if (members_differ && record->suspect_members == wanted) {
		weft_audit_note("path set %u was %s the kernel", record->id,
				record->kernel_members ? "different in" : "missing from");
		reinstall_group(entry);
		if (!record->kernel_members)
			weft_reinstall_soon(record->id);
		members_differ = routes_differ = false;
	} else if (routes_differ && record->suspect_routes) {
		weft_audit_note("%zu routes of path set %u were missing from the kernel",
				record->zebra_routes - record->kernel_routes, record->id);
		weft_reinstall_soon(record->id);
		routes_differ = false;
	}
	record->suspect_members = members_differ ? wanted : 0;
	record->suspect_routes = routes_differ;
	audit.suspects |= members_differ || routes_differ;
}

/* We hold one reference, and each route another. */
static void compare_references(struct weft_group_record *record)
{
	const struct nhg_hash_entry *entry = zebra_nhg_lookup_id(record->id);

	audit.counts_differ |= entry && !record->routes_written &&
			       (size_t)entry->refcnt > record->kernel_routes + 1;
}

static void count_zebra_route(struct route_node *node, struct route_entry *route)
{
	struct weft_group_record *record = weft_group_record(route->nhe->id);

	if (record && !CHECK_FLAG(route->status, ROUTE_ENTRY_QUEUED))
		record->zebra_routes++;
}

void weft_audit_sets_changed(void)
{
	if (weft_now_ms() >= audit.settled_ms && !audit.gave_way)
		audit.unsettled_ms = weft_now_ms();
	audit.settled_ms = weft_now_ms() + SETTLE_MS;
}

int weft_audit_port_changed(struct interface *port, bool exists)
{
	if (!if_is_operative(port))
		weft_audit_sets_changed();
	return 0;
}

static bool must_stand_back(void)
{
	return weft_now_ms() < MIN(audit.settled_ms, audit.unsettled_ms + SETTLE_LIMIT_MS) &&
	       weft_groups_count_routes() > LARGE_TABLE_ROUTES;
}

/* By the table's present size, so that one which is filling is left alone. */
static void begin_when_due(struct event *event)
{
	size_t routes = MAX(audit.routes, weft_groups_count_routes());
	uint64_t due_ms = audit.ended_ms + MAX((size_t)INTERVAL_MS, routes * MS_PER_ROUTE);
	bool due = weft_now_ms() >= due_ms;

	/* The limit on standing back runs on only while a pass is overdue. */
	audit.gave_way &= due;
	if (due && !must_stand_back())
		begin_pass(NULL);
	else
		event_add_timer_msec(zrouter.master, begin_when_due, NULL, INTERVAL_MS,
				     &audit.t_pass);
}

/* The shim's routes share zebra's tables. */
static bool is_undisturbed(void)
{
	uint64_t writes = weft_provider_route_writes() - audit.writes_before;

	return writes + weft_shim_changes_in_flight() <= MAX_WRITES_IN_PASS && !must_stand_back();
}

static void end_pass(bool complete)
{
	bool abandoned = !complete && !is_undisturbed();

	audit.gave_way = abandoned && must_stand_back();
	audit.running = audit.suspects = audit.counts_differ = false;
	if (complete) {
		weft_groups_each(compare_references);
		if (audit.counts_differ)
			weft_routes_each_selected(count_zebra_route);
		weft_groups_each(judge);
	}
	audit.confirming = audit.suspects && !audit.confirming;
	if (audit.confirming || audit.hurried) {
		event_add_timer_msec(zrouter.master, begin_pass, NULL,
				     audit.confirming ? CONFIRM_MS : 0, &audit.t_pass);
		return;
	}
	weft_client_audited(abandoned);
	if (!abandoned)
		audit.ended_ms = weft_now_ms();
	event_add_timer_msec(zrouter.master, begin_when_due, NULL, INTERVAL_MS, &audit.t_pass);
}

static void on_group(uint32_t id, const struct nexthop_grp *members, size_t count)
{
	struct weft_group_record *record = weft_group_record(id);

	for (size_t i = 0; record && i < count; i++)
		record->kernel_members += member_digest(members[i].id, members[i].weight + 1);
}

static void on_route(uint32_t nexthop_id)
{
	struct weft_group_record *record = weft_group_record(nexthop_id);

	audit.routes++;
	if (record)
		record->kernel_routes++;
}

static void reset(struct weft_group_record *record)
{
	record->kernel_members = record->kernel_routes = record->zebra_routes = 0;
	record->routes_written = false;
}

static void begin_pass(struct event *event)
{
	static const struct weft_dump_events events = { on_group, on_route, is_undisturbed,
							end_pass };
	size_t rules = weft_kernel_rules_repair();

	if (rules)
		weft_audit_note("%zu policy rules were missing from the kernel, or unwanted",
				rules);
	audit.running = true;
	audit.hurried = false;
	audit.routes = 0;
	audit.writes_before = weft_provider_route_writes();
	weft_groups_each(reset);
	if (weft_groups_count() && zebra_nhg_kernel_nexthops_enabled() && weft_kernel_has_groups())
		weft_dump_start(&events);
	else
		end_pass(false);
}

bool weft_audit_hurry(void)
{
	if (must_stand_back())
		return false;
	audit.hurried = true;
	if (audit.running || audit.confirming)
		return true;
	event_cancel(&audit.t_pass);
	event_add_event(zrouter.master, begin_pass, NULL, 0, &audit.t_pass);
	return true;
}

uint64_t weft_audit_count(void)
{
	return repairs.count;
}

Weft__Audit *weft_audit_report(uint64_t old)
{
	return weft_repairs_message(&repairs, old, weft_now_ms());
}

void weft_audit_start(void)
{
	event_add_timer_msec(zrouter.master, begin_pass, NULL, INTERVAL_MS, &audit.t_pass);
}

void weft_audit_stop(void)
{
	event_cancel(&audit.t_pass);
	weft_dump_stop();
}
