// SPDX-License-Identifier: GPL-2.0-or-later
/* Builds a packet from a flow, so that a trace goes through the real parser too. */
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <string.h>

#include "asic-shim/backend/emu/emu.h"
#include "asic-shim/backend/emu/headers.h"

#define FRAME_TTL 64

struct transport {
	struct udphdr udp; /* TCP and SCTP have their ports in the same place */
	union {
		struct {
			struct roce_base_header base;
			struct roce_datagram_header datagram;
		} roce;
		struct vxlan_header vxlan;
	};
};

static size_t build_transport(struct transport *transport, const struct weft_flow *flow)
{
	size_t size = sizeof(*transport);

	memset(transport, 0, size);
	if (flow->dest_port == WEFT_ROCE_PORT && flow->fields & WEFT_FIELD_SOURCE_QP) {
		transport->roce.base.opcode = WEFT_ROCE_UD_SEND;
		transport->roce.base.dest_qp = htonl(flow->dest_qp);
		transport->roce.datagram.source_qp = htonl(flow->source_qp);
	} else if (flow->dest_port == WEFT_ROCE_PORT && flow->fields & WEFT_FIELD_DEST_QP) {
		transport->roce.base.opcode = WEFT_ROCE_SEND_ONLY;
		transport->roce.base.dest_qp = htonl(flow->dest_qp);
	} else if (flow->dest_port == WEFT_VXLAN_PORT && flow->fields & WEFT_FIELD_VNI) {
		transport->vxlan.flags = VXLAN_HAS_VNI;
		transport->vxlan.vni = htonl(flow->vni << 8);
	} else if (flow->protocol == IPPROTO_UDP) {
		size = sizeof(transport->udp);
	}
	transport->udp.source = htons(flow->source_port);
	transport->udp.dest = htons(flow->dest_port);
	transport->udp.len = htons(size);
	return size;
}

static size_t build_ipv4(uint8_t *to, const struct weft_flow *flow, size_t payload)
{
	struct iphdr ip = {
		.version = 4,
		.ihl = sizeof(ip) / 4,
		.tos = flow->dscp << 2,
		.tot_len = htons(sizeof(ip) + payload),
		.ttl = FRAME_TTL,
		.protocol = flow->protocol,
		.saddr = flow->source.words[0],
		.daddr = flow->destination.words[0],
	};
	uint16_t words[sizeof(ip) / 2];
	uint32_t sum = 0;

	memcpy(words, &ip, sizeof(ip));
	for (size_t i = 0; i < sizeof(ip) / 2; i++)
		sum += words[i];
	sum = (sum & 0xffff) + (sum >> 16);
	ip.check = ~(sum + (sum >> 16));
	memcpy(to, &ip, sizeof(ip));
	return sizeof(ip);
}

static size_t build_ipv6(uint8_t *to, const struct weft_flow *flow, size_t payload)
{
	struct ip6_hdr ip = { 0 };

	ip.ip6_flow = htonl(6U << 28 | flow->dscp << 22);
	ip.ip6_plen = htons(payload);
	ip.ip6_nxt = flow->protocol;
	ip.ip6_hlim = FRAME_TTL;
	memcpy(&ip.ip6_src, flow->source.words, sizeof(ip.ip6_src));
	memcpy(&ip.ip6_dst, flow->destination.words, sizeof(ip.ip6_dst));
	memcpy(to, &ip, sizeof(ip));
	return sizeof(ip);
}

size_t emu_frame_build(uint8_t frame[EMU_FRAME_SIZE], const struct weft_flow *flow)
{
	bool ipv4 = flow->destination.family == WEFT_IPV4;
	struct ether_header ethernet = { .ether_type = htons(ipv4 ? ETH_P_IP : ETH_P_IPV6) };
	struct transport transport;
	size_t payload = build_transport(&transport, flow), size = sizeof(ethernet);

	memcpy(frame, &ethernet, size);
	size += ipv4 ? build_ipv4(frame + size, flow, payload)
		     : build_ipv6(frame + size, flow, payload);
	memcpy(frame + size, &transport, payload);
	return size + payload;
}
