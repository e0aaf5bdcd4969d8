// SPDX-License-Identifier: GPL-2.0-or-later
/* The daemon's side of the flow table. */
#include <bpf/bpf.h>

#include "asic-shim/emu/emu.h"

static size_t size(void)
{
	return (size_t)emu.steering->lines * EMU_FLOW_WAYS;
}

static uint64_t *id_at(size_t slot)
{
	return &emu.flow_lines[slot / EMU_FLOW_WAYS].ids[slot % EMU_FLOW_WAYS];
}

static struct backend_place unpack_place(uint64_t place)
{
	return (struct backend_place){ place >> 32, (uint32_t)place };
}

static bool read_flow(size_t slot, struct backend_flow *flow)
{
	const struct emu_flow *entry = &emu.flows[slot];
	uint64_t id = EMU_SHARED(*id_at(slot));

	if (!id || !__atomic_load_n(&entry->last_used_ns, __ATOMIC_ACQUIRE))
		return false;
	*flow = (struct backend_flow){
		.id = id,
		.source = entry->source,
		.destination = entry->destination,
		.dest_qp = entry->dest_qp,
		.source_port = entry->source_port,
		.has_qp = entry->has_qp,
		.inherited = entry->inherited,
		.sequence = entry->sequence,
		.table = entry->table,
		.rule_class_id = entry->rule_class_id,
		.offered_class_id = entry->offered_class_id,
		.place = unpack_place(EMU_SHARED(entry->place)),
		.target = unpack_place(EMU_SHARED(entry->target)),
		.path_set = entry->path_set,
		.ifindex = entry->ifindex,
		.last_used_ns = entry->last_used_ns,
		.bytes = entry->bytes,
	};
	return true;
}

static void move(size_t slot, struct backend_place target, uint64_t gap_ns, uint64_t deadline_ns)
{
	uint64_t packed = emu_place(target.class_id, target.ifindex);
	struct emu_flow *entry = &emu.flows[slot];

	/* In this order, so that no packet sees a new target on old terms. */
	__atomic_store_n(&entry->gap_ns, gap_ns, __ATOMIC_RELEASE);
	__atomic_store_n(&entry->deadline_ns, deadline_ns, __ATOMIC_RELEASE);
	__atomic_store_n(&entry->target, packed, __ATOMIC_RELEASE);
	if (!deadline_ns)
		__atomic_store_n(&entry->place, packed, __ATOMIC_RELEASE);
}

static void remove_flow(size_t slot)
{
	__atomic_store_n(&emu.flows[slot].last_used_ns, 0, __ATOMIC_RELEASE);
	__atomic_store_n(id_at(slot), 0, __ATOMIC_RELEASE);
}

void emu_flows_adopt(const struct emu_flow_line *lines, const struct emu_flow *flows)
{
	for (size_t slot = 0; slot < size(); slot++) {
		uint64_t id = lines[slot / EMU_FLOW_WAYS].ids[slot % EMU_FLOW_WAYS];

		if (!id || !flows[slot].last_used_ns)
			continue;
		emu.flows[slot] = flows[slot];
		emu.flows[slot].inherited = true;
		*id_at(slot) = id;
		if (flows[slot].place && flows[slot].rule_class_id != BACKEND_CLASS_AUTO)
			emu.steering->track_all = true;
	}
}

static struct backend_flow_counters counters(void)
{
	return emu.steering->counters;
}

static void track_all(bool enabled)
{
	EMU_SHARED(emu.steering->track_all) = enabled;
}

static bool is_tracking_all(void)
{
	return emu.steering->track_all;
}

static void set_transit(uint32_t ifindex, bool transit)
{
	struct emu_port entry;

	if (bpf_map_lookup_elem(emu.ports_fd, &ifindex, &entry) || entry.transit == transit)
		return;
	entry.transit = transit;
	bpf_map_update_elem(emu.ports_fd, &ifindex, &entry, BPF_EXIST);
}

static void set_offer(uint32_t path_set, const struct weft_offer *offer)
{
	if (offer)
		bpf_map_update_elem(emu.offers_fd, &path_set, offer, BPF_ANY);
	else
		bpf_map_delete_elem(emu.offers_fd, &path_set);
}

static void set_choice(uint32_t sequence, uint32_t table, uint32_t class_id)
{
	struct emu_choice_key key = { sequence, table };

	if (class_id)
		bpf_map_update_elem(emu.choices_fd, &key, &class_id, BPF_ANY);
	else
		bpf_map_delete_elem(emu.choices_fd, &key);
}

static void set_probes(const struct backend_probe_port *ports, size_t count,
		       uint16_t reflector_port)
{
	uint32_t old[BACKEND_MAX_PROBE_PORTS];
	size_t old_count = 0;

	while (old_count < BACKEND_MAX_PROBE_PORTS &&
	       !bpf_map_get_next_key(emu.probe_ports_fd, old_count ? &old[old_count - 1] : NULL,
				     &old[old_count]))
		old_count++;
	for (size_t i = 0; i < old_count; i++) {
		size_t at = 0;

		while (at < count && ports[at].udp_port != old[i])
			at++;
		if (at == count)
			bpf_map_delete_elem(emu.probe_ports_fd, &old[i]);
	}
	for (size_t i = 0; i < count; i++)
		bpf_map_update_elem(emu.probe_ports_fd, &(uint32_t){ ports[i].udp_port },
				    &ports[i].class_id, BPF_ANY);
	EMU_SHARED(emu.steering->reflector_port) = reflector_port;
}

static void set_leases(uint64_t offers_until_ns, uint64_t choices_until_ns)
{
	EMU_SHARED(emu.steering->offers_until_ns) = offers_until_ns;
	EMU_SHARED(emu.steering->choices_until_ns) = choices_until_ns;
}

const struct backend_flow_table emu_flow_table = {
	.size = size,
	.read = read_flow,
	.move = move,
	.remove = remove_flow,
	.counters = counters,
	.track_all = track_all,
	.is_tracking_all = is_tracking_all,
	.set_transit = set_transit,
	.set_offer = set_offer,
	.set_choice = set_choice,
	.set_probes = set_probes,
	.set_leases = set_leases,
};
