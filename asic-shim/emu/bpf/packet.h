// SPDX-License-Identifier: GPL-2.0-or-later
/* A packet on its way through the pipeline. */
#ifndef WEFT_EMU_PACKET_H
#define WEFT_EMU_PACKET_H

#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <bpf/bpf_endian.h>

#include "asic-shim/emu/bpf/maps.h"

struct packet {
	struct weft_flow flow;
	uint32_t transport_offset; /* from the start of the frame, as is the end */
	uint32_t end_offset;	   /* of the IP packet, before any Ethernet padding */
	uint16_t ipv4_checksum;
	uint8_t ttl;
	bool fragment;
	bool has_options; /* which only the kernel can act on */
};

/* False if the IP packet does not reach that far. */
WEFT_INLINE bool packet_load(struct __sk_buff *skb, const struct packet *packet, uint32_t offset,
			     void *to, uint32_t size)
{
	return offset + size <= packet->end_offset && !bpf_skb_load_bytes(skb, offset, to, size);
}

#endif
