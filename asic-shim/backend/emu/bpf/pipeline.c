// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The emulated ASIC, on each port's tc ingress hook. A packet is forwarded, dropped, or punted:
 * left as it came, for the kernel.
 */
#include <linux/if_packet.h>
#include <linux/pkt_cls.h>

#include "asic-shim/backend/emu/bpf/egress.h"
#include "asic-shim/backend/emu/bpf/lookup.h"
#include "asic-shim/backend/emu/bpf/network.h"
#include "asic-shim/backend/emu/bpf/probes.h"
#include "asic-shim/backend/emu/bpf/timing.h"
#include "asic-shim/backend/emu/bpf/transport.h"
#include "asic-shim/backend/emu/bpf/tunnel.h"

char program_license[] SEC("license") = "GPL";

struct egress {
	const struct emu_port *port;
	struct emu_neighbor *neighbor;
};

WEFT_INLINE enum emu_verdict find_egress(struct __sk_buff *skb, const struct packet *packet,
					 const struct weft_nexthop *nexthop, struct egress *egress)
{
	egress->port = map_at(&ports, nexthop->ifindex);
	if (!egress->port)
		return EMU_PUNT_PORT;
	if (!fits_mtu(skb, packet, nexthop->ifindex, mtu_of(egress->port, packet)))
		return EMU_PUNT_MTU;
	egress->neighbor = bpf_map_lookup_elem(&neighbors, nexthop);
	return egress->neighbor ? EMU_FORWARD : EMU_PUNT_NEIGHBOR;
}

/* Turns away what Linux would not route by zebra's tables. */
WEFT_INLINE enum emu_verdict screen(const struct emu_switch *state, const struct emu_port *ingress,
				    const struct weft_flow *flow)
{
	/* A trace that names no port is not held to any. */
	if (state->filters_sources && !ingress->skip_rules && flow->ifindex &&
	    trie_covers(&sources, EMU_FILTERED_SOURCES, &flow->source) &&
	    !trie_covers(&sources, flow->ifindex, &flow->source))
		return EMU_DROP_SOURCE;
	if (trie_covers(&local_routes, ingress->table, &flow->destination))
		return EMU_PUNT_LOCAL;
	if (flow->destination.family == WEFT_IPV4 ? ingress->ipv4_off : ingress->ipv6_off)
		return EMU_PUNT_NOT_FORWARDING;
	return EMU_FORWARD;
}

WEFT_INLINE uint32_t class_of_station(struct __sk_buff *skb)
{
	struct emu_station_key key = { .ifindex = skb->ingress_ifindex };
	const uint32_t *class_id = NULL;

	if (frame_load(skb, ETH_ALEN, &key.mac))
		class_id = bpf_map_lookup_elem(&stations, &key);
	return class_id ? *class_id : WEFT_DEFAULT_CLASS;
}

WEFT_INLINE enum emu_verdict decide(struct __sk_buff *skb, const struct emu_port *ingress,
				    struct packet *packet, struct lookup *lookup,
				    struct egress *egress, bool real)
{
	const struct emu_switch *state = map_at(&switch_state, 0);
	enum emu_verdict verdict;

	lookup->now_ns = bpf_ktime_get_ns();
	lookup->decision.table = ingress->table;
	lookup->decision.class_id = ingress->class_id;
	lookup->bytes = real ? skb->len : 0;
	if (!state || lookup->now_ns >= state->lease_until_ns)
		return EMU_PUNT_LEASE;
	if (state->bypass)
		return EMU_PUNT_BYPASS;

	packet->flow.ifindex = skb->ingress_ifindex;
	packet->flow.fields = WEFT_FIELD_DSCP;
	verdict = parse_network(skb, ingress, packet);
	if (verdict != EMU_FORWARD)
		return verdict;
	if (packet->ttl <= 1)
		return EMU_PUNT_TTL;
	parse_transport(skb, packet);
	verdict = screen(state, ingress, &packet->flow);
	if (verdict != EMU_FORWARD)
		return verdict;

	lookup->decision.roce_control = packet->roce_control;
	lookup->decision.mid_message = packet->mid_message;
	if (state->has_stations && !ingress->class_id)
		lookup->decision.class_id = class_of_station(skb);
	if (!ingress->skip_rules)
		lookup_rule(state, &packet->flow, &lookup->decision, real);
	verdict = lookup_route(state, &packet->flow, lookup, real);
	/* This comes after the lookup, so that IP options cannot get a packet past a drop. */
	if (packet->has_options && (verdict == EMU_FORWARD || verdict >= EMU_FIRST_PUNT))
		return EMU_PUNT_OPTIONS;
	if (verdict != EMU_FORWARD)
		return verdict;
	return find_egress(skb, packet, &lookup->decision.nexthop, egress);
}

WEFT_INLINE void count_sent(const struct lookup *lookup, const struct egress *egress,
			    uint32_t packets, uint32_t bytes)
{
	struct emu_port_counters *counters = map_at(&port_counters, egress->port->counters);

	if (counters) {
		counters->sent_packets += packets;
		counters->sent_bytes += bytes;
	}
	if (!egress->neighbor->hit)
		egress->neighbor->hit = 1;
	flow_note_port(&lookup->decision);
	if (lookup->nexthop) {
		__sync_fetch_and_add(&lookup->nexthop->packets, packets);
		__sync_fetch_and_add(&lookup->nexthop->bytes, bytes);
	}
	if (!lookup->bucket)
		return;
	emu_note_packet(&lookup->bucket->gaps, lookup->now_ns);
	__sync_fetch_and_add(&lookup->bucket->packets, packets);
	__sync_fetch_and_add(&lookup->bucket->bytes, bytes);
}

SEC("tc")
int weft_forward(struct __sk_buff *skb)
{
	const struct emu_port *ingress = map_at(&ports, skb->ingress_ifindex);
	uint32_t packets = skb->gso_segs ? skb->gso_segs : 1;
	struct emu_port_counters *counters;
	struct packet packet = {};
	struct lookup lookup = {};
	struct egress egress = {};
	enum emu_verdict verdict;
	uint64_t *count;

	if (!ingress)
		return TC_ACT_UNSPEC;
	counters = map_at(&port_counters, ingress->counters);
	if (counters)
		counters->received_packets += packets;

	verdict = decide(skb, ingress, &packet, &lookup, &egress, true);
	if (verdict == EMU_FORWARD) {
		if (!rewrite(skb, &packet, egress.port, egress.neighbor))
			return TC_ACT_SHOT;
		set_priority(skb, &packet);
		count_sent(&lookup, &egress, packets, skb->len);
		timing_stamp(skb, lookup.decision.nexthop.ifindex, egress.port, lookup.now_ns);
		return bpf_redirect(lookup.decision.nexthop.ifindex, 0);
	}

	if (verdict >= EMU_FIRST_PUNT && packet.flow.fields & WEFT_FIELD_UDP_PORT)
		probe_note_request(&packet.flow, ingress->class_id);
	count = map_at(&verdicts, verdict);
	if (count)
		*count += packets;
	/* Unlike TC_ACT_OK, this lets any later filter see the packet. */
	return verdict < EMU_FIRST_PUNT ? TC_ACT_SHOT : TC_ACT_UNSPEC;
}

/* The kernel has routed this packet and knows no classes, so it may have to change ports. */
WEFT_INLINE int steer_own_packet(struct __sk_buff *skb, const struct emu_port *port)
{
	const struct emu_switch *state = map_at(&switch_state, 0);
	uint32_t packets = skb->gso_segs ? skb->gso_segs : 1;
	struct packet packet = {};
	struct lookup lookup = {};
	struct egress egress = {};
	enum emu_verdict verdict;
	enum probe_kind probe;
	uint64_t *count;

	if (!state || state->bypass || tunnel_take_steered(skb) || !tunnel_parse_own(skb, &packet))
		return TC_ACT_UNSPEC;
	lookup.now_ns = bpf_ktime_get_ns();
	if (lookup.now_ns >= state->lease_until_ns)
		return TC_ACT_UNSPEC;
	lookup.decision.table = port->table;
	lookup.bytes = skb->len;
	probe = probe_classify(&packet.flow, &lookup.decision, lookup.now_ns);
	if (!probe && packet.flow.fields & WEFT_FIELD_VNI)
		lookup_rule(state, &packet.flow, &lookup.decision, true);
	if (!probe && !lookup.decision.automatic && lookup.decision.class_id == WEFT_DEFAULT_CLASS)
		return TC_ACT_UNSPEC;

	verdict = lookup_route(state, &packet.flow, &lookup, true);
	if (verdict == EMU_FORWARD)
		verdict = find_egress(skb, &packet, &lookup.decision.nexthop, &egress);
	if (probe) {
		/* On another class, a request would measure the wrong paths. Any answer will do. */
		if (verdict != EMU_FORWARD ||
		    lookup.decision.group_class_id != lookup.decision.class_id)
			return probe == PROBE_REQUEST ? TC_ACT_SHOT : TC_ACT_UNSPEC;
		/* Probes are not counted, or they alone would keep their leaf active. */
		lookup.nexthop = NULL;
	}
	if (verdict != EMU_FORWARD) {
		count = map_at(&verdicts, verdict);
		if (count)
			*count += packets;
		return verdict < EMU_FIRST_PUNT ? TC_ACT_SHOT : TC_ACT_UNSPEC;
	}

	if (!rewrite_macs(skb, egress.port, egress.neighbor))
		return TC_ACT_SHOT;
	count_sent(&lookup, &egress, packets, skb->len);
	if (lookup.decision.nexthop.ifindex == skb->ifindex)
		return TC_ACT_UNSPEC;
	tunnel_set_steered(skb);
	return bpf_redirect(lookup.decision.nexthop.ifindex, 0);
}

/* On each port's egress hook, for the packets that the kernel forwards or sends itself. */
SEC("tc")
int weft_stamp(struct __sk_buff *skb)
{
	const struct emu_port *port = map_at(&ports, skb->ifindex);
	int action = TC_ACT_UNSPEC;

	/* Encapsulation clears the ingress port, so only a routed packet has one. */
	if (port && !skb->ingress_ifindex)
		action = steer_own_packet(skb, port);
	if (port && action == TC_ACT_UNSPEC && !skb->mark)
		timing_stamp(skb, skb->ifindex, port, bpf_ktime_get_ns());
	return action;
}

/* The filter of a packet socket, which is given nothing to read. */
SEC("socket")
int weft_depart(struct __sk_buff *skb)
{
	const struct emu_port *port =
		skb->pkt_type == PACKET_OUTGOING ? map_at(&ports, skb->ifindex) : NULL;

	if (port)
		timing_depart(skb, port);
	return 0;
}

/* Never attached: the daemon runs it on a frame of its own, whose MAC addresses are zero. */
SEC("tc")
int weft_trace(struct __sk_buff *skb)
{
	struct emu_trace *request = map_at(&trace, 0);
	struct packet packet = {};
	struct lookup lookup = {};
	struct egress egress = {};
	enum emu_verdict verdict;

	if (!request)
		return EMU_PUNT_BYPASS;
	verdict = decide(skb, &request->ingress, &packet, &lookup, &egress, false);
	request->decision = lookup.decision;
	return verdict;
}
