// SPDX-License-Identifier: GPL-2.0-or-later
/* A packet on its way through the pipeline. */
#ifndef WEFT_SHIM_BACKEND_EMU_BPF_PACKET_H
#define WEFT_SHIM_BACKEND_EMU_BPF_PACKET_H

#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <bpf/bpf_endian.h>

#include "asic-shim/backend/emu/bpf/maps.h"

struct packet {
	struct weft_flow flow;
	uint32_t transport_offset; /* from the start of the frame, as is the end */
	uint32_t end_offset;	   /* of the IP packet, before any Ethernet padding */
	uint8_t ttl;
	bool fragment;
	bool has_options; /* which only the kernel can act on */
	bool roce_control, mid_message;
};

/* NULL unless that part of the frame is in its first buffer, as headers nearly always are. */
WEFT_INLINE void *frame_at(struct __sk_buff *skb, uint64_t offset, uint32_t size)
{
	char *at = (char *)(long)skb->data + offset;

	return at + size <= (char *)(long)skb->data_end ? at : NULL;
}

/*
 * Changes nothing, as every header that we read is whole words past Ethernet's, and within 16 KiB.
 * The verifier must see both, for processors that cannot load unaligned words.
 */
WEFT_INLINE uint64_t header_offset(uint64_t offset)
{
	__asm__ volatile("" : "+r"(offset));
	return (offset & 0x3ffc) | ETH_HLEN % 4;
}

/* The helper costs more than the copy. A macro, so that the copy knows its type's alignment. */
#define frame_load(skb, offset, to)                                           \
	({                                                                    \
		__typeof__(to) from_ = frame_at(skb, offset, sizeof(*(to)));  \
                                                                              \
		if (from_)                                                    \
			__builtin_memcpy(to, from_, sizeof(*(to)));           \
		from_ || !bpf_skb_load_bytes(skb, offset, to, sizeof(*(to))); \
	})

/* False if the IP packet does not reach that far. */
#define packet_load(skb, packet, offset, to)                 \
	((offset) + sizeof(*(to)) <= (packet)->end_offset && \
	 frame_load(skb, header_offset(offset), to))

#endif
