// SPDX-License-Identifier: GPL-2.0-or-later
/* What the opcode of a RoCEv2 packet says. Inline, because the eBPF program asks too. */
#ifndef WEFT_ROCE_H
#define WEFT_ROCE_H

#include "core/flow.h"

enum weft_roce_opcode {
	WEFT_ROCE_SEND_FIRST = 0x00,
	WEFT_ROCE_SEND_MIDDLE = 0x01,
	WEFT_ROCE_SEND_ONLY = 0x04,
	WEFT_ROCE_WRITE_FIRST = 0x06,
	WEFT_ROCE_WRITE_MIDDLE = 0x07,
	WEFT_ROCE_READ_RESPONSE_FIRST = 0x0d,
	WEFT_ROCE_READ_RESPONSE_MIDDLE = 0x0e,
	WEFT_ROCE_ACK = 0x11,
	WEFT_ROCE_ATOMIC_ACK = 0x12,
	WEFT_ROCE_UD_SEND = 0x64,
	WEFT_ROCE_UD_SEND_IMMEDIATE = 0x65,
	WEFT_ROCE_CNP = 0x81,
};

/*
 * A move that finds no gap is made with the last packet of a message, or at worst this much later.
 * The receiver discards every packet that overtakes the old path's queue. A sender that waits for
 * completions has then sent only one such packet when it is told to go back, and not a message.
 */
#define WEFT_ROCE_MESSAGE_WAIT_MS 500

/* It answers what came the other way, and may stand between any two packets of a message. */
WEFT_INLINE bool weft_roce_is_reply(uint8_t opcode)
{
	return opcode == WEFT_ROCE_ACK || opcode == WEFT_ROCE_ATOMIC_ACK || opcode == WEFT_ROCE_CNP;
}

WEFT_INLINE bool weft_roce_message_goes_on(uint8_t opcode)
{
	return opcode == WEFT_ROCE_SEND_FIRST || opcode == WEFT_ROCE_SEND_MIDDLE ||
	       opcode == WEFT_ROCE_WRITE_FIRST || opcode == WEFT_ROCE_WRITE_MIDDLE ||
	       opcode == WEFT_ROCE_READ_RESPONSE_FIRST ||
	       opcode == WEFT_ROCE_READ_RESPONSE_MIDDLE || weft_roce_is_reply(opcode);
}

WEFT_INLINE bool weft_roce_is_datagram(uint8_t opcode)
{
	return opcode == WEFT_ROCE_UD_SEND || opcode == WEFT_ROCE_UD_SEND_IMMEDIATE;
}

/* Datagrams set connections up, and have no order to keep. */
WEFT_INLINE bool weft_roce_is_control(uint8_t opcode)
{
	return weft_roce_is_reply(opcode) || weft_roce_is_datagram(opcode);
}

#endif
