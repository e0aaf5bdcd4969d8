// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the start of a sampled packet, and writes that of a probe. */
#ifndef WEFT_PACKET_H
#define WEFT_PACKET_H

#include "core/flow.h"

/*
 * From the IP header on. False unless it is TCP or UDP, and neither a fragment nor behind IPv6
 * extension headers. The ingress port is left at 0.
 */
bool weft_packet_read(struct weft_flow *flow, const uint8_t *packet, size_t size);

/*
 * How much of the start of an Ethernet frame is headers. They end with RoCEv2's base transport
 * header, VXLAN's, or else the transport's. What is not understood counts as payload.
 */
size_t weft_frame_headers_size(const uint8_t *frame, size_t size);

#define WEFT_UDP_HEADERS_MAX_SIZE 48

/*
 * Writes the IP and UDP headers for that payload, and returns their size. They have the flow's
 * addresses, ports and DSCP, and the highest TTL. They are ECN-capable, and forbid fragments.
 */
size_t weft_udp_headers_write(uint8_t headers[WEFT_UDP_HEADERS_MAX_SIZE],
			      const struct weft_flow *flow, const uint8_t *payload, size_t size);

#endif
