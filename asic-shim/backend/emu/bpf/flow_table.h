// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds a packet's entry in the flow table, or makes one. */
#ifndef WEFT_SHIM_BACKEND_EMU_BPF_FLOW_TABLE_H
#define WEFT_SHIM_BACKEND_EMU_BPF_FLOW_TABLE_H

#include "asic-shim/backend/emu/bpf/flow_maps.h"
#include "asic-shim/backend/emu/bpf/search.h"
#include "asic-shim/backend/emu/gap.h"
#include "core/rules.h"

/* Outside `color auto`, a flow gets an entry after about this much, which keeps mice out. */
#define ADMISSION_BYTES 16384

int chosen_class(const struct emu_decision *decision, uint64_t now_ns);
int offered_class(uint32_t path_set, uint64_t now_ns, uint32_t turns_taken);
int flow_find(const struct weft_flow *flow, struct emu_decision *decision);
int flow_admit(const struct weft_flow *flow, struct emu_decision *decision, uint64_t now_ns,
	       uint32_t bytes);

/* Classes that are colours fit in an int. */
GLOBAL int chosen_class(const struct emu_decision *decision, uint64_t now_ns)
{
	const struct emu_flow_state *flow_state = map_at(&flow_settings, 0);
	struct emu_choice_key key;
	const uint32_t *class_id;

	if (!decision || !flow_state || now_ns >= flow_state->choices_until_ns)
		return WEFT_DEFAULT_CLASS;
	key = (struct emu_choice_key){ weft_rule_choice(decision->rule_id), decision->table };
	class_id = bpf_map_lookup_elem(&choices, &key);
	return class_id ? *class_id : WEFT_DEFAULT_CLASS;
}

GLOBAL int offered_class(uint32_t path_set, uint64_t now_ns, uint32_t turns_taken)
{
	const struct emu_flow_state *flow_state = map_at(&flow_settings, 0);
	const struct weft_offer *offer = map_at(&offers, path_set);
	uint64_t *turn = map_at(&offer_turns, path_set % EMU_OFFER_TURNS);

	if (!flow_state || !offer || !turn || now_ns >= flow_state->offers_until_ns)
		return WEFT_DEFAULT_CLASS;
	return weft_offer_draw(offer, __sync_fetch_and_add(turn, turns_taken));
}

/* Each flow of `color auto` keeps its entry for long, so only queue pairs get one of their own. */
WEFT_INLINE void flow_key(struct weft_flow_key *key, const struct weft_flow *flow,
			  const struct emu_decision *decision)
{
	weft_flow_key_of(key, flow, true);
	if (decision->automatic && !key->has_qp)
		key->protocol = key->source_port = key->dest_port = 0;
}

/* Sets the decision's flow id, and its slot if it has one. */
GLOBAL int flow_find(const struct weft_flow *flow, struct emu_decision *decision)
{
	const struct emu_flow_state *flow_state = map_at(&flow_settings, 0);
	const struct emu_flow_line *line;
	struct weft_flow_key key;

	if (!flow || !decision || !flow_state)
		return false;
	flow_key(&key, flow, decision);
	decision->flow_id = weft_flow_id(&key, decision->table, decision->class_id,
					 weft_rule_choice(decision->rule_id));
	decision->flow_slot = (uint32_t)decision->flow_id % flow_state->lines * EMU_FLOW_WAYS;
	line = map_at(&flow_lines, decision->flow_slot / EMU_FLOW_WAYS);
	for (uint32_t way = 0; line && way < EMU_FLOW_WAYS; way++) {
		if (line->ids[way] == decision->flow_id) {
			decision->flow_slot += way;
			return true;
		}
	}
	return false;
}

/* The upper half of each line is kept for `color auto`, whose flows fill that half first. */
WEFT_INLINE bool claim_slot(struct emu_flow_line *line, struct emu_decision *decision)
{
	for (uint32_t step = 0; step < EMU_FLOW_WAYS; step++) {
		uint32_t way = decision->automatic ? EMU_FLOW_WAYS - 1 - step : step;
		uint64_t found;

		if (step == EMU_FLOW_WAYS / 2 && !decision->automatic)
			return false;
		found = __sync_val_compare_and_swap(&line->ids[way], 0, decision->flow_id);
		if (!found || found == decision->flow_id) {
			decision->flow_slot += way;
			return true;
		}
	}
	return false;
}

/* After flow_find() has failed. */
GLOBAL int flow_admit(const struct weft_flow *flow, struct emu_decision *decision, uint64_t now_ns,
		      uint32_t bytes)
{
	struct emu_flow_line *line;
	struct emu_flow *entry;

	if (!flow || !decision)
		return false;
	if (decision->automatic ? decision->roce_control
				: bpf_get_prandom_u32() % ADMISSION_BYTES >= bytes)
		return false;
	line = map_at(&flow_lines, decision->flow_slot / EMU_FLOW_WAYS);
	if (!line)
		return false;
	if (!claim_slot(line, decision)) {
		struct emu_flow_state *flow_state = map_at(&flow_settings, 0);

		if (flow_state && decision->automatic) {
			__sync_fetch_and_add(&flow_state->counters.untracked_packets, 1);
			line->overflowed_ns = now_ns;
		}
		return false;
	}
	entry = map_at(&flows, decision->flow_slot);
	if (!entry)
		return false;

	__builtin_memset(entry, 0, sizeof(*entry));
	flow_key(&entry->key, flow, decision);
	entry->in_ifindex = flow->ifindex;
	entry->sequence = weft_rule_choice(decision->rule_id);
	entry->table = decision->table;
	entry->rule_class_id = decision->automatic ? BACKEND_CLASS_AUTO : decision->class_id;
	/* It may have been running without an entry, and then it must stay on its path. */
	if (decision->automatic && entry->key.has_qp &&
	    now_ns >= line->overflowed_ns + EMU_LONG_IDLE_NS)
		entry->offered_class_id = offered_class(decision->route.target, now_ns, 1);
	if (decision->automatic)
		entry->place = entry->target =
			emu_place(chosen_class(decision, now_ns) ?: entry->offered_class_id, 0);
	return true;
}

#endif
