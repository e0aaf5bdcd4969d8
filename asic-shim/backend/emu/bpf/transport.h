// SPDX-License-Identifier: GPL-2.0-or-later
/* Parses ports, RoCEv2 and VXLAN. What is cut short is left out of the flow, and still routed. */
#ifndef WEFT_SHIM_BACKEND_EMU_BPF_TRANSPORT_H
#define WEFT_SHIM_BACKEND_EMU_BPF_TRANSPORT_H

#include <linux/udp.h>

#include "asic-shim/backend/emu/bpf/packet.h"
#include "asic-shim/backend/emu/headers.h"

WEFT_INLINE void parse_roce(struct __sk_buff *skb, struct packet *packet, uint32_t offset,
			    uint32_t size)
{
	struct roce_datagram_header datagram;
	struct roce_base_header base;

	if (size < sizeof(base) || !packet_load(skb, packet, offset, &base))
		return;
	packet->flow.dest_qp = bpf_ntohl(base.dest_qp) & WEFT_QP_MAX;
	packet->flow.fields |= WEFT_FIELD_DEST_QP;
	packet->roce_control = weft_roce_is_control(base.opcode);
	packet->mid_message = weft_roce_message_goes_on(base.opcode);

	if (!weft_roce_is_datagram(base.opcode) || size < sizeof(base) + sizeof(datagram) ||
	    !packet_load(skb, packet, offset + sizeof(base), &datagram))
		return;
	packet->flow.source_qp = bpf_ntohl(datagram.source_qp) & WEFT_QP_MAX;
	packet->flow.fields |= WEFT_FIELD_SOURCE_QP;
}

WEFT_INLINE void parse_vxlan(struct __sk_buff *skb, struct packet *packet, uint32_t offset,
			     uint32_t size)
{
	struct vxlan_header vxlan;

	if (size < sizeof(vxlan) || !packet_load(skb, packet, offset, &vxlan) ||
	    !(vxlan.flags & VXLAN_HAS_VNI))
		return;
	packet->flow.vni = bpf_ntohl(vxlan.vni) >> 8;
	packet->flow.fields |= WEFT_FIELD_VNI;
}

WEFT_INLINE void parse_transport(struct __sk_buff *skb, struct packet *packet)
{
	struct weft_flow *flow = &packet->flow;
	uint32_t offset = packet->transport_offset, size;
	struct udphdr udp; /* TCP and SCTP have their ports in the same place */

	/* Only the first fragment has ports, and all must go the same way. */
	if (packet->fragment)
		return;
	if (flow->protocol != IPPROTO_UDP && flow->protocol != IPPROTO_TCP &&
	    flow->protocol != IPPROTO_SCTP)
		return;
	if (!packet_load(skb, packet, offset, &udp))
		return;
	flow->source_port = bpf_ntohs(udp.source);
	flow->dest_port = bpf_ntohs(udp.dest);
	if (flow->protocol != IPPROTO_UDP)
		return;

	flow->fields |= WEFT_FIELD_UDP_PORT;
	size = bpf_ntohs(udp.len);
	if (size < sizeof(udp))
		return;
	if (flow->dest_port == WEFT_ROCE_PORT)
		parse_roce(skb, packet, offset + sizeof(udp), size - sizeof(udp));
	else if (flow->dest_port == WEFT_VXLAN_PORT)
		parse_vxlan(skb, packet, offset + sizeof(udp), size - sizeof(udp));
}

#endif
