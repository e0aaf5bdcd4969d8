// SPDX-License-Identifier: GPL-2.0-or-later
/* The headers inside UDP that rules and the hash look at. */
#ifndef WEFT_SHIM_BACKEND_EMU_HEADERS_H
#define WEFT_SHIM_BACKEND_EMU_HEADERS_H

#include "core/roce.h"

#define VXLAN_HAS_VNI 0x08

/* InfiniBand's Base Transport Header. QP numbers are the low 24 bits of their word. */
struct roce_base_header {
	uint8_t opcode;
	uint8_t flags;
	uint16_t partition;
	uint32_t dest_qp;
	uint32_t sequence;
};

/* Follows it in an unreliable datagram. */
struct roce_datagram_header {
	uint32_t queue_key;
	uint32_t source_qp;
};

struct vxlan_header {
	uint8_t flags;
	uint8_t reserved[3];
	uint32_t vni; /* the high 24 bits */
};

#endif
