// SPDX-License-Identifier: GPL-2.0-or-later
/* The MTU check, and the rewrite of a packet that is to be sent on. */
#ifndef WEFT_EMU_EGRESS_H
#define WEFT_EMU_EGRESS_H

#include <linux/udp.h>

#include "asic-shim/emu/bpf/packet.h"

#define TCP_DATA_OFFSET_AT 12

/* An offloaded packet leaves as segments, and it is those that must fit. */
WEFT_INLINE bool fits_mtu(struct __sk_buff *skb, const struct packet *packet, uint32_t ifindex,
			  uint32_t mtu)
{
	uint32_t segment = packet->transport_offset - ETH_HLEN + skb->gso_size, device_mtu = 0;
	uint8_t data_offset;

	if (packet->end_offset - ETH_HLEN <= mtu)
		return true;
	if (!skb->gso_size)
		return false;
	if (packet->flow.protocol == IPPROTO_TCP)
		return packet_load(skb, packet, packet->transport_offset + TCP_DATA_OFFSET_AT,
				   &data_offset, 1) &&
		       segment + (data_offset >> 4) * 4 <= mtu;

	/* Only the kernel knows how long a tunnel's inner headers are. */
	return segment + sizeof(struct udphdr) <= mtu &&
	       bpf_check_mtu(skb, ifindex, &device_mtu, 0, BPF_MTU_CHK_SEGS) <= 0;
}

WEFT_INLINE bool decrement_ttl(struct __sk_buff *skb, const struct packet *packet)
{
	uint32_t sum = packet->ipv4_checksum + bpf_htons(0x0100);
	struct {
		uint8_t ttl;
		uint8_t protocol;
		uint16_t checksum;
	} ipv4 = { packet->ttl - 1, packet->flow.protocol, sum + (sum >= 0xffff) };

	/* IPv4's own checksum makes up for the change in any sum that the NIC took. */
	if (packet->flow.destination.family == WEFT_IPV4)
		return !bpf_skb_store_bytes(skb, ETH_HLEN + offsetof(struct iphdr, ttl), &ipv4,
					    sizeof(ipv4), 0);

	/* From the even offset before the hop limit, as such a sum is over 16-bit words. */
	uint8_t ipv6[2];
	uint32_t offset = ETH_HLEN + offsetof(struct ipv6hdr, nexthdr);

	if (bpf_skb_load_bytes(skb, offset, ipv6, sizeof(ipv6)))
		return false;
	ipv6[1]--;
	return !bpf_skb_store_bytes(skb, offset, ipv6, sizeof(ipv6), BPF_F_RECOMPUTE_CSUM);
}

WEFT_INLINE bool rewrite_macs(struct __sk_buff *skb, const struct emu_port *port,
			      const struct emu_neighbor *neighbor)
{
	uint8_t macs[2 * ETH_ALEN];

	__builtin_memcpy(macs, neighbor->mac, ETH_ALEN);
	__builtin_memcpy(macs + ETH_ALEN, port->mac, ETH_ALEN);
	return !bpf_skb_store_bytes(skb, 0, macs, sizeof(macs), 0);
}

WEFT_INLINE bool rewrite(struct __sk_buff *skb, const struct packet *packet,
			 const struct emu_port *port, const struct emu_neighbor *neighbor)
{
	return decrement_ttl(skb, packet) && rewrite_macs(skb, port, neighbor);
}

#endif
