// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Samples from tc's sample action, through psample. Each port has an egress filter that matches
 * all, and hands every packet on to the next filter. They share one action, which has the rate.
 */
#include <errno.h>
#include <unistd.h>
#include <linux/genetlink.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/psample.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tc_act/tc_sample.h>
#include <netlink/attr.h>

#include "asic-shim/backend/kernel/kernel.h"

/* The action's index, the psample group and the filters' handle: "WEF" and a 0. */
#define ID 0x57454600U
/* On a filter whose qdisc we added, so that the guardian knows to remove that too. */
#define ID_WITH_QDISC (ID + 1)
#define PRIORITY RTPROT_WEFT
#define EGRESS TC_H_MAKE(TC_H_CLSACT, TC_H_MIN_EGRESS)
#define INGRESS TC_H_MAKE(TC_H_CLSACT, TC_H_MIN_INGRESS)
/* The kernel doubles it. It then holds a few hundred samples, and drops the rest of a surge. */
#define BUFFER_BYTES (200 << 10)

/* What a port has. */
struct filters {
	uint32_t our_handle; /* or 0 */
	size_t others;
};

struct reading {
	void (*take)(const struct kernel_sample *sample);
};

static int fd = -1;
static uint32_t rate, dropped;
static struct index ports = { .compare = index_compare_u32 };

static struct nl_msg *tc_message(int type, int flags, struct tcmsg header)
{
	return netlink_message(type, flags, &header, sizeof(header));
}

static struct nl_msg *qdisc_message(int type, int flags, uint32_t ifindex)
{
	struct nl_msg *message = tc_message(type, flags,
					    (struct tcmsg){ .tcm_ifindex = ifindex,
							    .tcm_handle = TC_H_MAJ(TC_H_CLSACT),
							    .tcm_parent = TC_H_CLSACT });

	nla_put_string(message, TCA_KIND, "clsact");
	return message;
}

static struct nl_msg *filter_message(int type, int flags, uint32_t ifindex, uint32_t handle)
{
	struct nl_msg *message = tc_message(
		type, flags,
		(struct tcmsg){ .tcm_ifindex = ifindex,
				.tcm_handle = handle,
				.tcm_parent = EGRESS,
				.tcm_info = TC_H_MAKE(PRIORITY << 16, htons(ETH_P_ALL)) });

	nla_put_string(message, TCA_KIND, "matchall");
	return message;
}

static void put_action(struct nl_msg *message, int type)
{
	struct tc_sample parameters = { .index = ID, .action = TC_ACT_UNSPEC };
	struct nla_bitfield32 flags = { TCA_ACT_FLAGS_SKIP_HW, TCA_ACT_FLAGS_SKIP_HW };
	struct nlattr *list = nla_nest_start(message, type), *first = nla_nest_start(message, 1);
	struct nlattr *options;

	nla_put_string(message, TCA_ACT_KIND, "sample");
	nla_put_u32(message, TCA_ACT_INDEX, ID);
	nla_put(message, TCA_ACT_FLAGS, sizeof(flags), &flags);
	options = nla_nest_start(message, TCA_ACT_OPTIONS | NLA_F_NESTED);
	nla_put(message, TCA_SAMPLE_PARMS, sizeof(parameters), &parameters);
	nla_put_u32(message, TCA_SAMPLE_RATE, rate);
	nla_put_u32(message, TCA_SAMPLE_PSAMPLE_GROUP, ID);
	nla_put_u32(message, TCA_SAMPLE_TRUNC_SIZE, ETH_HLEN + BACKEND_SAMPLE_BYTES);
	nla_nest_end(message, options);
	nla_nest_end(message, first);
	nla_nest_end(message, list);
}

static int send_action(int type, int flags)
{
	struct tcamsg header = { 0 };
	struct nl_msg *message = netlink_message(type, flags, &header, sizeof(header));

	put_action(message, TCA_ACT_TAB);
	return netlink_tell(message);
}

static void note_filter(struct nlmsghdr *reply, void *context)
{
	const struct tcmsg *filter = nlmsg_data(reply);
	struct filters *filters = context;

	if (TC_H_MAJ(filter->tcm_info) == PRIORITY << 16 &&
	    (filter->tcm_handle == ID || filter->tcm_handle == ID_WITH_QDISC))
		filters->our_handle = filter->tcm_handle;
	else if (filter->tcm_handle)
		filters->others++;
}

static struct filters list_filters(uint32_t ifindex, uint32_t parent)
{
	struct filters filters = { 0 };

	netlink_ask(tc_message(RTM_GETTFILTER, NLM_F_DUMP,
			       (struct tcmsg){ .tcm_ifindex = ifindex, .tcm_parent = parent }),
		    note_filter, &filters);
	return filters;
}

static int attach(uint32_t ifindex)
{
	struct nlattr *options;
	struct nl_msg *message;
	bool added_qdisc;
	int error;

	if (list_filters(ifindex, EGRESS).our_handle)
		return 0;
	error = netlink_tell(qdisc_message(RTM_NEWQDISC, NLM_F_CREATE | NLM_F_EXCL, ifindex));
	added_qdisc = !error;
	/* This fails if the one that is there is an ingress qdisc, which has no egress side. */
	if (error == -EEXIST)
		error = netlink_tell(qdisc_message(RTM_GETQDISC, 0, ifindex));
	if (error)
		return error == -ENODEV ? 0 : error;

	message = filter_message(RTM_NEWTFILTER, NLM_F_CREATE | NLM_F_EXCL, ifindex,
				 added_qdisc ? ID_WITH_QDISC : ID);
	options = nla_nest_start(message, TCA_OPTIONS);
	/* It stays out of hardware, as no mark could redirect what a chip forwards. */
	nla_put_u32(message, TCA_MATCHALL_FLAGS, TCA_CLS_FLAGS_SKIP_HW);
	put_action(message, TCA_MATCHALL_ACT);
	nla_nest_end(message, options);
	error = netlink_tell(message);
	if (error && added_qdisc)
		netlink_tell(qdisc_message(RTM_DELQDISC, 0, ifindex));
	return error;
}

static void detach(uint32_t ifindex)
{
	struct filters egress = list_filters(ifindex, EGRESS);

	if (egress.our_handle == ID_WITH_QDISC && !egress.others &&
	    !list_filters(ifindex, INGRESS).others)
		netlink_tell(qdisc_message(RTM_DELQDISC, 0, ifindex));
	else if (egress.our_handle)
		netlink_tell(filter_message(RTM_DELTFILTER, 0, ifindex, 0));
}

static void note_clsact(struct nlmsghdr *reply, void *found)
{
	const struct tcmsg *qdisc = nlmsg_data(reply);

	if (qdisc->tcm_parent == TC_H_CLSACT)
		index_find_or_add(found, &qdisc->tcm_ifindex, uint32_t);
}

void kernel_psample_purge(void)
{
	struct index found = { .compare = index_compare_u32 };
	const uint32_t *ifindex;

	netlink_ask(tc_message(RTM_GETQDISC, NLM_F_DUMP, (struct tcmsg){ 0 }), note_clsact, &found);
	index_each (&found, ifindex)
		detach(*ifindex);
	index_delete_all(&found);
}

static void psample_close(void)
{
	index_delete_all(&ports);
	kernel_psample_purge();
	close(fd);
}

/* Trying the action loads the modules. The real one comes with the filters, and goes with them. */
static int psample_open(void)
{
	int error, size = BUFFER_BYTES;

	rate = 1;
	dropped = 0;
	error = send_action(RTM_NEWACTION, NLM_F_CREATE | NLM_F_REPLACE);
	if (error)
		return error;
	send_action(RTM_DELACTION, 0);
	fd = netlink_socket(NETLINK_GENERIC);
	setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
	error = netlink_join(fd, PSAMPLE_GENL_NAME, PSAMPLE_NL_MCGRP_SAMPLE_NAME);
	if (error)
		psample_close();
	return error;
}

static int psample_configure(const struct kernel_sampling *sampling, bool repair)
{
	bool rate_changed = rate != sampling->rate;
	uint32_t *ifindex;
	int error = 0;

	rate = sampling->rate;
	index_each (&ports, ifindex) {
		if (index_find(&sampling->ifindexes, ifindex))
			continue;
		detach(*ifindex);
		index_delete(&ports, ifindex);
	}
	index_each (&sampling->ifindexes, ifindex) {
		bool known = index_find(&ports, ifindex);

		if (!error && (!known || repair))
			error = attach(*ifindex);
		index_find_or_add(&ports, ifindex, uint32_t);
	}
	if (!error && rate_changed && ports.count)
		error = send_action(RTM_NEWACTION, NLM_F_CREATE | NLM_F_REPLACE);
	return error;
}

/* psample has only 16 bits for an ifindex. */
static uint32_t widen(const struct index *known, const struct nlattr *ifindex)
{
	uint32_t low = ifindex ? nla_get_u16(ifindex) : 0;
	const uint32_t *whole;

	if (!low || index_find(known, &low))
		return low;
	index_each (known, whole)
		if ((uint16_t)*whole == low)
			return *whole;
	return low;
}

static void read_sample(struct nlmsghdr *message, void *context)
{
	struct nlattr *parts[PSAMPLE_ATTR_DATA + 1];
	const struct reading *reading = context;
	const struct ether_header *frame;
	struct kernel_sample sample;

	if (nlmsg_parse(message, GENL_HDRLEN, parts, PSAMPLE_ATTR_DATA, NULL) ||
	    !parts[PSAMPLE_ATTR_SAMPLE_GROUP] ||
	    nla_get_u32(parts[PSAMPLE_ATTR_SAMPLE_GROUP]) != ID ||
	    !parts[PSAMPLE_ATTR_SAMPLE_RATE] || !parts[PSAMPLE_ATTR_DATA] ||
	    nla_len(parts[PSAMPLE_ATTR_DATA]) < ETH_HLEN)
		return;
	frame = nla_data(parts[PSAMPLE_ATTR_DATA]);
	sample = (struct kernel_sample){
		.in_ifindex = widen(&shadow.ports, parts[PSAMPLE_ATTR_IIFINDEX]),
		.out_ifindex = widen(&ports, parts[PSAMPLE_ATTR_OIFINDEX]),
		.rate = nla_get_u32(parts[PSAMPLE_ATTR_SAMPLE_RATE]),
		.packet = (const uint8_t *)(frame + 1),
	};
	if (frame->ether_type == htons(ETH_P_IP) || frame->ether_type == htons(ETH_P_IPV6))
		sample.size = nla_len(parts[PSAMPLE_ATTR_DATA]) - ETH_HLEN;
	reading->take(&sample);
}

static uint64_t psample_read(void (*take)(const struct kernel_sample *sample))
{
	uint32_t memory[SK_MEMINFO_VARS] = { 0 }, before = dropped;
	socklen_t size = sizeof(memory);

	netlink_drain(fd, read_sample, &(struct reading){ take });
	if (!getsockopt(fd, SOL_SOCKET, SO_MEMINFO, memory, &size))
		dropped = memory[SK_MEMINFO_DROPS];
	return dropped - before;
}

const struct kernel_sample_source kernel_psample = { psample_open, psample_close, psample_configure,
						     psample_read };
