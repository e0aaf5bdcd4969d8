// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "asic-shim/backend/emu/emu.h"
#include "daemon/system.h"

/* The ifindex of the port that has each entry of port_counters, or 0. */
static uint32_t owners[EMU_MAX_PORTS];

static int slot_of(uint32_t ifindex)
{
	for (int slot = 0; slot < EMU_MAX_PORTS; slot++)
		if (owners[slot] == ifindex)
			return slot;
	return -1;
}

static void clear_counters(uint32_t slot)
{
	int cpus = libbpf_num_possible_cpus();
	void *zeros;

	emu.port_queues[slot] = (struct emu_port_queue){ 0 };
	if (cpus <= 0)
		return;
	zeros = must_calloc(cpus, sizeof(struct emu_port_counters));
	bpf_map_update_elem(emu.port_counters_fd, &slot, zeros, BPF_ANY);
	free(zeros);
}

int emu_port_store(const struct backend_port *port)
{
	struct emu_port entry = { 0 };
	int slot = slot_of(port->ifindex), error;

	if (slot < 0) {
		slot = slot_of(0);
		if (slot < 0)
			return -ENOSPC;
		clear_counters(slot);
	}
	bpf_map_lookup_elem(emu.ports_fd, &port->ifindex, &entry);
	entry.table = port->table;
	entry.mtu = port->mtu;
	entry.counters = slot;
	memcpy(entry.mac, port->mac, ETH_ALEN);
	error = bpf_map_update_elem(emu.ports_fd, &port->ifindex, &entry, BPF_ANY);
	if (!error)
		owners[slot] = port->ifindex;
	return error;
}

int emu_port_set(const struct backend_port *port)
{
	bool attached = slot_of(port->ifindex) >= 0;
	int error = emu_port_store(port);

	if (!error)
		emu_sysctls_read_port(port->ifindex);
	if (!error && !attached && !emu_predecessor_exists())
		error = emu_attach(port->ifindex);
	if (error)
		emu_port_remove(port->ifindex);
	return error;
}

int emu_port_set_class(uint32_t ifindex, struct backend_port_class port_class)
{
	struct emu_port entry;
	int error = bpf_map_lookup_elem(emu.ports_fd, &ifindex, &entry);

	if (error)
		return error;
	entry.class_id = port_class.class_id;
	entry.skip_rules = port_class.skip_rules;
	return bpf_map_update_elem(emu.ports_fd, &ifindex, &entry, BPF_EXIST);
}

void emu_port_remove(uint32_t ifindex)
{
	int slot = slot_of(ifindex);

	if (slot < 0)
		return;
	bpf_map_delete_elem(emu.ports_fd, &ifindex);
	if (!emu_predecessor_exists())
		emu_detach(ifindex);
	owners[slot] = 0;
}

bool emu_port_repair(uint32_t ifindex)
{
	if (emu_predecessor_exists() || emu_is_attached(ifindex))
		return false;
	emu_attach(ifindex);
	return true;
}

/* The audit tries again where this fails. */
void emu_ports_take_over(void)
{
	if (!emu_predecessor_exists())
		return;
	emu_predecessor_pass_flows();
	for (int slot = 0; slot < EMU_MAX_PORTS; slot++)
		if (owners[slot])
			emu_attach(owners[slot]);
	emu_detach_leftovers();
	emu_predecessor_close();
	log_line("took over from the last shim");
}

void emu_ports_close(void)
{
	emu_ports_each(emu_port_remove);
	if (emu_predecessor_exists())
		emu_detach_leftovers();
}

void emu_ports_each(void (*visit)(uint32_t ifindex))
{
	for (int slot = 0; slot < EMU_MAX_PORTS; slot++)
		if (owners[slot])
			visit(owners[slot]);
}

const struct emu_port_queue *emu_port_queue(uint32_t ifindex)
{
	int slot = ifindex ? slot_of(ifindex) : -1;

	return slot < 0 ? NULL : &emu.port_queues[slot];
}

struct backend_port_counters emu_port_counters(uint32_t ifindex)
{
	uint64_t sums[sizeof(struct emu_port_counters) / sizeof(uint64_t)] = { 0 };
	int slot = slot_of(ifindex);

	if (slot >= 0)
		emu_counters_read(emu.port_counters_fd, slot, sums, sizeof(sums) / sizeof(*sums));
	return (struct backend_port_counters){ sums[0], sums[1], sums[2] };
}
