// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <linux/if_link.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>

#include "asic-shim/linux/netlink.h"
#include "asic-shim/linux/qdisc.h"
#include "daemon/index.h"

struct ports {
	struct backend_port_load *loads;
	size_t count;
	bool in_chip, any_offloaded;
};

static struct backend_port_load *find(const struct ports *ports, uint32_t ifindex)
{
	return bsearch(&ifindex, ports->loads, ports->count, sizeof(*ports->loads),
		       index_compare_u32);
}

static void read_device(struct nlmsghdr *reply, void *ports)
{
	const struct if_stats_msg *info = nlmsg_data(reply);
	struct nlattr *stats = nlmsg_find_attr(reply, sizeof(*info), IFLA_STATS_LINK_64);
	struct backend_port_load *load = stats ? find(ports, info->ifindex) : NULL;
	struct rtnl_link_stats64 counters = { 0 };

	if (load) {
		nla_memcpy(&counters, stats, sizeof(counters));
		load->sent_bytes = counters.tx_bytes;
		load->sent_packets = counters.tx_packets;
		load->valid = true;
	}
}

/* Each kind of qdisc that marks has a structure of its own for the count. */
static uint32_t marked_by(struct nlmsghdr *qdisc)
{
	struct nlattr *kind = nlmsg_find_attr(qdisc, sizeof(struct tcmsg), TCA_KIND);
	union {
		struct tc_red_xstats red;
		struct tc_codel_xstats codel;
		struct tc_fq_codel_xstats fq_codel;
	} stats;

	memset(&stats, 0, sizeof(stats));
	if (!kind || !nla_memcpy(&stats, nlmsg_find_attr(qdisc, sizeof(struct tcmsg), TCA_XSTATS),
				 sizeof(stats)))
		return 0;
	if (!nla_strcmp(kind, "red"))
		return stats.red.marked;
	if (!nla_strcmp(kind, "codel"))
		return stats.codel.ecn_mark;
	return nla_strcmp(kind, "fq_codel") ? 0 : stats.fq_codel.qdisc_stats.ecn_mark;
}

static bool is_offloaded(struct nlmsghdr *qdisc)
{
	struct nlattr *flag = nlmsg_find_attr(qdisc, sizeof(struct tcmsg), TCA_HW_OFFLOAD);

	return flag && nla_get_u8(flag);
}

static void read_qdisc(struct nlmsghdr *reply, void *context)
{
	const struct tcmsg *qdisc = nlmsg_data(reply);
	struct ports *ports = context;
	struct backend_port_load *load = find(ports, qdisc->tcm_ifindex);
	struct tc_stats stats = { 0 };

	if (!load || (ports->in_chip && !is_offloaded(reply)))
		return;
	load->marked_packets += marked_by(reply);
	if (qdisc->tcm_parent != TC_H_ROOT)
		return;
	nla_memcpy(&stats, nlmsg_find_attr(reply, sizeof(*qdisc), TCA_STATS), sizeof(stats));
	load->queue_bytes = stats.backlog;
	if (ports->in_chip) {
		ports->any_offloaded = true;
		return;
	}
	load->sent_packets = stats.packets;
	/* A NIC may refresh its own counters only once a second. "noqueue" counts nothing. */
	if (stats.bytes)
		load->sent_bytes = stats.bytes;
}

static void read_loads(struct ports *ports)
{
	struct if_stats_msg devices = { .filter_mask = IFLA_STATS_FILTER_BIT(IFLA_STATS_LINK_64) };
	struct tcmsg qdiscs = { 0 };

	if (netlink_ask(netlink_message(RTM_GETSTATS, NLM_F_DUMP, &devices, sizeof(devices)),
			read_device, ports) ||
	    netlink_ask(netlink_message(RTM_GETQDISC, NLM_F_DUMP, &qdiscs, sizeof(qdiscs)),
			read_qdisc, ports))
		for (size_t i = 0; i < ports->count; i++)
			ports->loads[i].valid = false;
}

void qdisc_read_loads(struct backend_port_load *loads, size_t count)
{
	read_loads(&(struct ports){ .loads = loads, .count = count });
}

bool qdisc_read_chip_loads(struct backend_port_load *loads, size_t count)
{
	struct ports ports = { .loads = loads, .count = count, .in_chip = true };

	read_loads(&ports);
	return ports.any_offloaded;
}
