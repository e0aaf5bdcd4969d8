// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <string.h>
#include <linux/if_link.h>
#include <netlink/attr.h>

#include "asic-shim/backend/kernel/handover.h"
#include "asic-shim/backend/shadow/guardian.h"
#include "asic-shim/linux/ethtool.h"
#include "asic-shim/linux/link_stats.h"
#include "asic-shim/linux/links.h"
#include "daemon/privileges.h"
#include "daemon/system.h"

static uint64_t held_until_ns = UINT64_MAX;

/*
 * If the shim only hung, its audit puts back what this removes. The routes go ahead of the groups,
 * as the kernel walks all IPv4 routes for each group that still has one.
 */
static void purge(bool for_good)
{
	kernel_ip_rules_purge();
	kernel_routes_purge();
	kernel_nexthops_purge();
	if (for_good) {
		nftables_delete_table(NFTABLES_CLASSES);
		nftables_delete_table(NFTABLES_SAMPLES);
		nftables_delete_table(NFTABLES_PROBES);
		kernel_psample_purge();
	}
}

static void withdraw(bool for_good)
{
	if (netlink_route_open())
		return;
	purge(for_good);
	if (for_good)
		nftables_guard_purge();
	netlink_route_close();
}

/* Deleting what is not there changes nothing, but takes the lock and the rights of any write. */
static int try_write(void)
{
	return netlink_tell(kernel_nexthop_message(RTM_DELNEXTHOP, 0, KERNEL_GROUP_IDS));
}

static void wait_for_rtnl(void)
{
	if (netlink_route_open())
		return;
	try_write();
	netlink_route_close();
}

static int open_rtnl(void)
{
	int error = netlink_route_open();

	if (!error && try_write() == -EPERM)
		error = -EPERM;
	if (error)
		log_line("cannot program the kernel's nexthops: %s", strerror(-error));
	return error;
}

static int kernel_open(const struct backend_config *config)
{
	int error = kernel_marks_configure(config->options) ?: open_rtnl();
	struct kernel_notes *notes;

	if (error)
		return error;
	notes = guardian_start("kernel", "weft-shim.lease", withdraw, wait_for_rtnl,
			       sizeof(*notes));
	if (!notes)
		return -EBUSY;
	if (!kernel_predecessor_open(notes))
		purge(true);
	kernel_route_watch_open();
	kernel_tap_open();
	kernel_samples_open();
	return 0;
}

static void kernel_close(void)
{
	kernel_samples_close();
	kernel_tap_close();
	kernel_route_watch_close();
	if (!guardian_stop())
		purge(true);
	nftables_close();
	netlink_route_close();
}

static void write_changes(void)
{
	bool changed = shadow_has_changes(), marks_changed = false;
	static bool had_groups;

	if (!had_groups)
		kernel_hash_ports();
	had_groups = shadow.groups.count;
	if (changed) {
		kernel_groups_write();
		kernel_routes_write();
		marks_changed = kernel_views_update();
		kernel_groups_retire();
		shadow_settle();
	}
	kernel_redirects_write(marks_changed);
	kernel_probes_write(changed);
}

static void kernel_commit(void)
{
	if (!kernel_predecessor_exists())
		write_changes();
}

static void kernel_take_over(void)
{
	if (!kernel_predecessor_exists())
		return;
	kernel_notes->group_count = kernel_notes->redirect_count = 0;
	write_changes();
	kernel_ruleset_take_over();
	kernel_predecessor_close();
	kernel_probes_write(true);
}

/* The groups that were to be adopted are made afresh, as they have no flows left to keep. */
static void drop_predecessor(void)
{
	struct backend_group *group;

	log_line("the last shim's tables are out of date; zebra's routes take over");
	kernel_notes->group_count = kernel_notes->redirect_count = 0;
	purge(true);
	index_each (&shadow.groups, group)
		group->inherited = false;
	kernel_predecessor_close();
}

static bool kernel_hold_predecessor(uint64_t until_ns)
{
	if (kernel_predecessor_exists() && (!until_ns || monotonic_ns() >= held_until_ns))
		drop_predecessor();
	held_until_ns = until_ns;
	return kernel_predecessor_exists();
}

static void kernel_maintain(void)
{
	if (kernel_hold_predecessor(held_until_ns))
		return;
	kernel_hash_ports();
	kernel_groups_audit();
	kernel_route_watch_read();
	kernel_routes_retry();
	kernel_commit();
	kernel_ip_rules_audit();
	kernel_ruleset_audit();
	kernel_redirects_audit();
	kernel_probes_audit();
	kernel_policy_routes_audit();
	kernel_samples_audit();
}

static uint32_t some_port_of(uint32_t table)
{
	const struct shadow_port *port;

	index_each (&shadow.ports, port)
		if (port->table == table && links_is_up(port->ifindex))
			return port->ifindex;
	return 0;
}

static int kernel_trace(const struct weft_flow *flow, uint32_t table, struct backend_trace *trace)
{
	const struct backend_group *group = shadow_trace(flow, table, trace);
	struct weft_flow arriving = *flow;
	const struct weft_nexthop *redirected =
		kernel_redirect_find(flow, (struct shadow_choice){ trace->table, trace->class_id });
	static char refusal[256];
	uint32_t mark;

	if (group && redirected)
		trace->nexthop = *redirected;
	if (!group || trace->nexthop.ifindex)
		return 0;
	if (!kernel_hash_is_foreseeable(flow->destination.family)) {
		trace->reason =
			"under this hash policy, the kernel cannot say which member it would pick";
		return 0;
	}
	mark = kernel_table_mark(trace->table, trace->table != table)
		       ?: kernel_table_mark(trace->table, true);
	arriving.ifindex = flow->ifindex ?: some_port_of(table);
	if (kernel_route_get(&arriving, mark | kernel_class_mark(trace->class_id),
			     &trace->nexthop)) {
		snprintf(refusal, sizeof(refusal), "not traced: the kernel says: %s",
			 netlink_reason());
		trace->reason = refusal;
	}
	return 0;
}

static const struct backend_abilities abilities = {
	.samples_per_s = KERNEL_SAMPLES_PER_S,
	.redirects = KERNEL_MAX_REDIRECTS,
	.why_no_spray = "Linux chooses among next hops only by a hash of the flow's headers",
};

const struct backend kernel_backend = {
	.name = "kernel",
	SHADOW_CALLS,
	.open = kernel_open,
	.close = kernel_close,
	.leave = guardian_leave,
	.renew_lease = guardian_renew,
	.lease_fd = guardian_lease_fd,
	.hold_predecessor = kernel_hold_predecessor,
	.take_over = kernel_take_over,
	.group_create = kernel_group_create,
	.group_adopt = kernel_group_adopt,
	.redirects_inherit = kernel_predecessor_redirects,
	.port_counters = link_stats_counters,
	.port_frames = link_stats_frames,
	.port_paused_us = ethtool_paused_us,
	.port_uncorrected_blocks = ethtool_uncorrected_blocks,
	.rule_packets = kernel_rule_packets,
	.group_read = kernel_group_read,
	.member_counter = kernel_member_counter,
	.trace = kernel_trace,
	.port_loads = kernel_port_loads,
	.set_timing = kernel_set_timing,
	.port_latency = kernel_port_latency,
	.captures_take = kernel_captures_take,
	.commit = kernel_commit,
	.maintain = kernel_maintain,
	.problem = problem_at,
	.privileges =
		&(const struct backend_privileges){ .capabilities = CAPABILITY(CAP_NET_ADMIN) },
	.abilities = &abilities,
	.watch_flows = kernel_watch_flows,
	.samples_take = kernel_samples_take,
	.redirect_set = kernel_redirect_set,
	.redirect_remove = kernel_redirect_remove,
	.redirects_read = kernel_redirects_read,
	.set_probes = kernel_set_probes,
	.stations_set = shadow_stations_set,
	.source_filters_set = kernel_source_filters_set,
};
