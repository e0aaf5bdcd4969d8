// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Puts the programs on a port's tc hooks, beside whatever else is there.
 *
 * The filter's handle says which instance it belongs to, and whether we made the qdisc. So a shim
 * can take over from one that was killed, with no file to remember it by.
 */
#include <errno.h>
#include <net/if.h>
#include <string.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/pkt_sched.h>
#include <netlink/route/classifier.h>
#include <netlink/route/qdisc.h>

#include "asic-shim/backend/emu/emu.h"

/* Late, so that the operator's own filters see a packet before it is redirected. */
#define FILTER_PRIORITY 0xff00
#define HANDLE_OWNS_QDISC 1U

static uint32_t instance_handle, own_program_id, own_stamp_id;

static struct bpf_tc_hook hook_of(uint32_t ifindex, enum bpf_tc_attach_point point)
{
	struct bpf_tc_hook hook;

	/* libbpf wants the padding zero too. */
	memset(&hook, 0, sizeof(hook));
	hook.sz = sizeof(hook);
	hook.ifindex = ifindex;
	hook.attach_point = point;
	return hook;
}

/* Returns true also if we cannot tell. */
static bool has_filters(uint32_t ifindex, uint32_t direction)
{
	struct nl_sock *socket = nl_socket_alloc();
	struct nl_cache *filters = NULL;
	bool found = !socket || nl_connect(socket, NETLINK_ROUTE) ||
		     rtnl_cls_alloc_cache(socket, ifindex, TC_H_MAKE(TC_H_CLSACT, direction),
					  &filters) ||
		     nl_cache_nitems(filters);

	nl_cache_free(filters);
	nl_socket_free(socket);
	return found;
}

static bool has_clsact(uint32_t ifindex)
{
	struct nl_sock *socket = nl_socket_alloc();
	struct rtnl_qdisc *qdisc = NULL;
	struct nl_cache *qdiscs = NULL;
	bool found;

	if (socket && !nl_connect(socket, NETLINK_ROUTE) &&
	    !rtnl_qdisc_alloc_cache(socket, &qdiscs))
		qdisc = rtnl_qdisc_get_by_parent(qdiscs, ifindex, TC_H_CLSACT);
	found = qdisc && !strcmp(rtnl_tc_get_kind(TC_CAST(qdisc)), "clsact");
	rtnl_qdisc_put(qdisc);
	nl_cache_free(qdiscs);
	nl_socket_free(socket);
	return found;
}

static void remove_qdisc_if_empty(uint32_t ifindex)
{
	struct bpf_tc_hook hook = hook_of(ifindex, BPF_TC_INGRESS | BPF_TC_EGRESS);

	if (!has_filters(ifindex, TC_H_MIN_INGRESS) && !has_filters(ifindex, TC_H_MIN_EGRESS))
		bpf_tc_hook_destroy(&hook);
}

/* The program's id, or 0 if there is no such filter. */
static uint32_t program_at(uint32_t ifindex, enum bpf_tc_attach_point point, uint32_t handle)
{
	struct bpf_tc_hook hook = hook_of(ifindex, point);
	LIBBPF_OPTS(bpf_tc_opts, filter, .handle = handle, .priority = FILTER_PRIORITY);

	return bpf_tc_query(&hook, &filter) ? 0 : filter.prog_id;
}

static uint32_t forwarding_program(uint32_t ifindex)
{
	return program_at(ifindex, BPF_TC_INGRESS, instance_handle | HANDLE_OWNS_QDISC)
		       ?: program_at(ifindex, BPF_TC_INGRESS, instance_handle);
}

bool emu_sees_egress(uint32_t ifindex)
{
	return program_at(ifindex, BPF_TC_EGRESS, instance_handle) == own_stamp_id;
}

bool emu_is_attached(uint32_t ifindex)
{
	return forwarding_program(ifindex) == own_program_id &&
	       (emu_sees_egress(ifindex) || !has_clsact(ifindex));
}

static bool remove_filter(uint32_t ifindex, enum bpf_tc_attach_point point, uint32_t handle)
{
	struct bpf_tc_hook hook = hook_of(ifindex, point);
	LIBBPF_OPTS(bpf_tc_opts, filter, .handle = handle, .priority = FILTER_PRIORITY);

	return !bpf_tc_detach(&hook, &filter);
}

void emu_detach(uint32_t ifindex)
{
	remove_filter(ifindex, BPF_TC_EGRESS, instance_handle);
	if (remove_filter(ifindex, BPF_TC_INGRESS, instance_handle | HANDLE_OWNS_QDISC))
		remove_qdisc_if_empty(ifindex);
	else
		remove_filter(ifindex, BPF_TC_INGRESS, instance_handle);
}

/* An "ingress" qdisc has no egress hook. Only the pipeline's own packets are timed then. */
static void attach_stamp(uint32_t ifindex, bool made_qdisc)
{
	struct bpf_tc_hook hook = hook_of(ifindex, BPF_TC_EGRESS);
	LIBBPF_OPTS(bpf_tc_opts, filter, .prog_fd = emu.stamp_fd, .handle = instance_handle,
		    .priority = FILTER_PRIORITY, .flags = BPF_TC_F_REPLACE);

	if (made_qdisc || has_clsact(ifindex))
		bpf_tc_attach(&hook, &filter);
}

int emu_attach(uint32_t ifindex)
{
	struct bpf_tc_hook hook = hook_of(ifindex, BPF_TC_INGRESS);
	LIBBPF_OPTS(bpf_tc_opts, filter, .prog_fd = emu.forward_fd, .handle = instance_handle,
		    .priority = FILTER_PRIORITY, .flags = BPF_TC_F_REPLACE);
	int error = bpf_tc_hook_create(&hook);

	if (error && error != -EEXIST)
		return error;
	if (!error || program_at(ifindex, BPF_TC_INGRESS, instance_handle | HANDLE_OWNS_QDISC))
		filter.handle |= HANDLE_OWNS_QDISC;
	error = bpf_tc_attach(&hook, &filter);
	if (!error)
		attach_stamp(ifindex, filter.handle & HANDLE_OWNS_QDISC);
	if (error && (filter.handle & HANDLE_OWNS_QDISC))
		remove_qdisc_if_empty(ifindex);
	return error;
}

void emu_detach_leftovers(void)
{
	struct if_nameindex *interfaces = if_nameindex();

	if (!interfaces)
		return;
	for (const struct if_nameindex *at = interfaces; at->if_index; at++)
		if (!emu_port_queue(at->if_index))
			emu_detach(at->if_index);
	if_freenameindex(interfaces);
}

static uint32_t id_of(int program_fd)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);

	bpf_obj_get_info_by_fd(program_fd, &info, &size);
	return info.id;
}

uint32_t emu_attach_open(const char *instance)
{
	struct if_nameindex *interfaces = if_nameindex();
	uint32_t found = 0;

	instance_handle = (uint32_t)weft_hash_bytes(0, instance, strlen(instance)) << 2 | 2;
	own_program_id = id_of(emu.forward_fd);
	own_stamp_id = id_of(emu.stamp_fd);

	if (!interfaces)
		return 0;
	for (const struct if_nameindex *at = interfaces; at->if_index && !found; at++)
		found = forwarding_program(at->if_index);
	if_freenameindex(interfaces);
	return found;
}
