// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <string.h>

#include "asic-shim/backend/emu/emu.h"
#include "asic-shim/linux/ethtool.h"
#include "asic-shim/linux/link_stats.h"
#include "asic-shim/linux/netlink.h"
#include "asic-shim/linux/qdisc.h"
#include "core/capacity.h"
#include "daemon/privileges.h"
#include "daemon/system.h"

/* Groups share one pool of next hops, with room for this many each on average. */
#define MEMBERS_PER_GROUP 64

#define REDIRECTS 4096

static struct backend_abilities abilities = {
	.matches_qp = true,
	.waits_for_gap = true,
	.places_buckets = true,
	.steers_tunnels_late = true,
};

/* With placement=buckets it stands in for a chip that can count and set buckets, and no flows. */
static int read_options(const struct backend_config *config)
{
	abilities.redirects = REDIRECTS;
	for (const char *const *option = config->options; option && *option; option++) {
		if (strcmp(*option, "placement=buckets") != 0) {
			log_line("this back end's only option is placement=buckets, so not \"%s\"",
				 *option);
			return -EINVAL;
		}
		abilities.redirects = 0;
	}
	return 0;
}

static int emu_open(const struct backend_config *config)
{
	uint32_t nexthops =
		config->max_groups * MEMBERS_PER_GROUP + config->max_small_groups + WEFT_MAX_PATHS;
	int error = read_options(config) ?: netlink_route_open();

	if (!error)
		error = emu_program_load(config, emu_blocks_open(config), nexthops + 1);
	if (!error && (error = emu_watch_open())) {
		log_line("cannot follow the kernel's local routes: %s", strerror(-error));
		emu_watch_close();
		emu_program_unload();
	}
	if (error) {
		emu_blocks_close();
		netlink_route_close();
		return error;
	}
	emu_skipped_open();
	emu_groups_open(nexthops);
	emu.state->layout_version = EMU_LAYOUT_VERSION;
	emu_predecessor_open(emu_attach_open(config->instance));
	return 0;
}

static void emu_close(void)
{
	emu_set_timing(false, 0);
	emu_skipped_close();
	emu_watch_close();
	emu_ports_close();
	emu_predecessor_close();
	emu_routes_close();
	emu_groups_close();
	emu_blocks_close();
	emu_program_unload();
	netlink_route_close();
}

static void emu_renew_lease(uint64_t until_ns)
{
	EMU_SHARED(emu.state->lease_until_ns) = until_ns;
}

static int emu_lease_fd(void)
{
	return emu.state_fd;
}

static void emu_set_bypass(bool bypass)
{
	EMU_SHARED(emu.state->bypass) = bypass;
}

static void emu_set_hash_seed(uint32_t seed)
{
	EMU_SHARED(emu.state->hash_seed) = seed;
}

static void emu_set_spray(struct backend_spray spray)
{
	uint64_t dscps = spray.any_dscp ? UINT64_MAX : 1ULL << spray.dscp;

	EMU_SHARED(emu.state->spray_dscps) = spray.enabled ? dscps : 0;
}

/* For its maps, and for the packet socket that times packets. */
static const struct backend_privileges privileges = {
	.capabilities = CAPABILITY(CAP_BPF) | CAPABILITY(CAP_NET_RAW),
};

const struct backend emu_backend = {
	.name = "emu",
	.open = emu_open,
	.close = emu_close,
	.renew_lease = emu_renew_lease,
	.set_bypass = emu_set_bypass,
	.set_hash_seed = emu_set_hash_seed,
	.port_set = emu_port_set,
	.port_remove = emu_port_remove,
	.port_counters = emu_port_counters,
	.neighbor_set = emu_neighbor_set,
	.neighbor_remove = emu_neighbor_remove,
	.neighbor_take_hit = emu_neighbor_take_hit,
	.rules_set = emu_rules_set,
	.rule_packets = emu_rule_packets,
	.source_filters_set = emu_source_filters_set,
	.stations_set = emu_stations_set,
	.route_set = emu_route_set,
	.route_remove = emu_route_remove,
	.group_create = emu_group_create,
	.group_share = emu_group_share,
	.group_write = emu_group_write,
	.group_read = emu_group_read,
	.member_counter = emu_member_counter,
	.group_destroy = emu_group_destroy,
	.punt_counters = emu_punt_counters,
	.trace = emu_trace,
	.dropped_packets = emu_dropped_packets,
	.port_set_class = emu_port_set_class,
	.group_set_standby = emu_group_set_standby,
	.port_loads = qdisc_read_loads,
	.port_frames = link_stats_frames,
	.port_paused_us = ethtool_paused_us,
	.port_uncorrected_blocks = ethtool_uncorrected_blocks,
	.set_timing = emu_set_timing,
	.port_latency = emu_port_latency,
	.captures_take = emu_captures_take,
	.set_spray = emu_set_spray,
	.commit = emu_watch_start,
	.maintain = emu_watch_maintain,
	.problem = emu_problem,
	.privileges = &privileges,
	.hold_predecessor = emu_predecessor_hold,
	.group_adopt = emu_group_adopt,
	.take_over = emu_ports_take_over,
	.lease_fd = emu_lease_fd,
	.port_repair = emu_port_repair,
	.route_repair = emu_route_repair,
	.group_repair = emu_group_repair,
	.flows = &emu_flow_table,
	.abilities = &abilities,
	.watch_flows = emu_watch_flows,
	.redirect_set = emu_redirect_set,
	.redirect_remove = emu_redirect_remove,
	.set_probes = emu_set_probes,
};
