// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/if_link.h>
#include <linux/rtnetlink.h>

#include "asic-shim/linux/link_stats.h"
#include "asic-shim/linux/netlink.h"

static void take_reply(struct nlmsghdr *reply, void *stats)
{
	struct nlattr *found =
		nlmsg_find_attr(reply, sizeof(struct if_stats_msg), IFLA_STATS_LINK_64);

	if (found)
		nla_memcpy(stats, found, sizeof(struct rtnl_link_stats64));
}

static int ask(uint32_t ifindex, struct rtnl_link_stats64 *stats)
{
	struct if_stats_msg request = { .ifindex = ifindex,
					.filter_mask = IFLA_STATS_FILTER_BIT(IFLA_STATS_LINK_64) };

	*stats = (struct rtnl_link_stats64){ 0 };
	return netlink_ask(netlink_message(RTM_GETSTATS, 0, &request, sizeof(request)), take_reply,
			   stats);
}

struct backend_port_counters link_stats_counters(uint32_t ifindex)
{
	struct rtnl_link_stats64 stats;

	ask(ifindex, &stats);
	return (struct backend_port_counters){ stats.rx_packets, stats.tx_packets, stats.tx_bytes };
}

int link_stats_frames(uint32_t ifindex, struct backend_port_frames *frames)
{
	struct rtnl_link_stats64 stats;
	int error = ask(ifindex, &stats);

	/* A packet that found no buffer here did cross the link. Drivers differ in where they count
	 * it. */
	*frames = (struct backend_port_frames){
		.sent = stats.tx_packets,
		.received = stats.rx_packets + stats.rx_missed_errors + stats.rx_fifo_errors +
			    stats.rx_over_errors + stats.rx_dropped,
		.damaged = stats.rx_crc_errors + stats.rx_frame_errors,
		.doubtful = stats.rx_dropped,
	};
	return error;
}
