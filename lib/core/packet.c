// SPDX-License-Identifier: GPL-2.0-or-later
#include <net/ethernet.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <string.h>

#include "core/octets.h"
#include "core/packet.h"
#include "core/roce.h"

#define IPV4_SIZE 20
#define IPV4_FRAGMENT 0x3fff
#define IPV4_FRAGMENT_OFFSET 0x1fff
#define IPV6_SIZE 40
#define IPV6_EXTENSION_UNIT 8
#define ICMP_SIZE 8
#define SCTP_SIZE 12
#define TCP_SIZE 20
#define VLAN_TAG_SIZE 4
#define UDP_SIZE 8
#define ROCE_BASE_SIZE 12
#define ROCE_DATAGRAM_SIZE 8
#define VXLAN_SIZE 8
#define VXLAN_HAS_VNI 0x08

/* Returns the header's size, or 0. */
static size_t read_network(struct weft_flow *flow, const uint8_t *packet, size_t size)
{
	size_t header_size = size ? 4 * (size_t)(packet[0] & 0x0f) : 0;

	if (size >= IPV6_SIZE && packet[0] >> 4 == WEFT_IPV6) {
		flow->dscp = weft_octets_get(packet, 2) >> 6 & 0x3f;
		flow->protocol = packet[6];
		weft_address_from_bytes(&flow->source, packet + 8, 16);
		weft_address_from_bytes(&flow->destination, packet + 24, 16);
		return IPV6_SIZE;
	}
	if (header_size < IPV4_SIZE || size < header_size || packet[0] >> 4 != WEFT_IPV4 ||
	    weft_octets_get(packet + 6, 2) & IPV4_FRAGMENT)
		return 0;
	flow->dscp = packet[1] >> 2;
	flow->protocol = packet[9];
	weft_address_from_bytes(&flow->source, packet + 12, 4);
	weft_address_from_bytes(&flow->destination, packet + 16, 4);
	return header_size;
}

static void read_udp_payload(struct weft_flow *flow, const uint8_t *payload, size_t size)
{
	if (flow->dest_port == WEFT_VXLAN_PORT && size >= VXLAN_SIZE &&
	    payload[0] & VXLAN_HAS_VNI) {
		flow->vni = weft_octets_get(payload + 4, 3);
		flow->fields |= WEFT_FIELD_VNI;
	}
	if (flow->dest_port != WEFT_ROCE_PORT || size < ROCE_BASE_SIZE)
		return;
	flow->dest_qp = weft_octets_get(payload + 5, 3);
	flow->fields |= WEFT_FIELD_DEST_QP;
	if (weft_roce_is_datagram(payload[0]) && size >= ROCE_BASE_SIZE + ROCE_DATAGRAM_SIZE) {
		flow->source_qp = weft_octets_get(payload + ROCE_BASE_SIZE + 5, 3);
		flow->fields |= WEFT_FIELD_SOURCE_QP;
	}
}

bool weft_packet_read(struct weft_flow *flow, const uint8_t *packet, size_t size)
{
	size_t offset;

	*flow = (struct weft_flow){ .fields = WEFT_FIELD_DSCP };
	offset = read_network(flow, packet, size);
	if (!offset || size - offset < UDP_SIZE ||
	    (flow->protocol != IPPROTO_TCP && flow->protocol != IPPROTO_UDP))
		return false;

	flow->source_port = weft_octets_get(packet + offset, 2);
	flow->dest_port = weft_octets_get(packet + offset + 2, 2);
	if (flow->protocol == IPPROTO_UDP) {
		flow->fields |= WEFT_FIELD_UDP_PORT;
		read_udp_payload(flow, packet + offset + UDP_SIZE, size - offset - UDP_SIZE);
	}
	return true;
}

/* The sizes below may be more than is there. Each function reads only within `size`. */
static size_t transport_size(uint8_t protocol, const uint8_t *header, size_t size)
{
	uint16_t port = size >= UDP_SIZE ? weft_octets_get(header + 2, 2) : 0;

	switch (protocol) {
	case IPPROTO_UDP:
		return UDP_SIZE + (port == WEFT_ROCE_PORT    ? ROCE_BASE_SIZE
				   : port == WEFT_VXLAN_PORT ? VXLAN_SIZE
							     : 0);
	case IPPROTO_TCP:
		return size >= TCP_SIZE ? 4 * (size_t)(header[12] >> 4) : TCP_SIZE;
	case IPPROTO_SCTP:
		return SCTP_SIZE;
	case IPPROTO_ICMP:
	case IPPROTO_ICMPV6:
		return ICMP_SIZE;
	default:
		return 0;
	}
}

static size_t ipv4_headers_size(const uint8_t *packet, size_t size)
{
	size_t at = size >= IPV4_SIZE ? 4 * (size_t)(packet[0] & 0x0f) : 0;

	if (at < IPV4_SIZE)
		return IPV4_SIZE;
	if (at > size || weft_octets_get(packet + 6, 2) & IPV4_FRAGMENT_OFFSET)
		return at;
	return at + transport_size(packet[9], packet + at, size - at);
}

static size_t ipv6_headers_size(const uint8_t *packet, size_t size)
{
	uint8_t next = size >= IPV6_SIZE ? packet[6] : IPPROTO_NONE;
	size_t at = IPV6_SIZE;

	while (at + IPV6_EXTENSION_UNIT <= size &&
	       (next == IPPROTO_HOPOPTS || next == IPPROTO_ROUTING || next == IPPROTO_DSTOPTS ||
		next == IPPROTO_FRAGMENT)) {
		const uint8_t *extension = packet + at;
		bool fragment = next == IPPROTO_FRAGMENT;

		at += IPV6_EXTENSION_UNIT * (fragment ? 1 : 1 + (size_t)extension[1]);
		next = fragment && weft_octets_get(extension + 2, 2) >> 3 ? IPPROTO_NONE
									  : extension[0];
	}
	return at > size ? at : at + transport_size(next, packet + at, size - at);
}

size_t weft_frame_headers_size(const uint8_t *frame, size_t size)
{
	size_t at = ETH_HLEN;
	uint16_t type = 0;

	for (; at <= size; at += VLAN_TAG_SIZE) {
		type = weft_octets_get(frame + at - ETH_TLEN, ETH_TLEN);
		if (type != ETH_P_8021Q && type != ETH_P_8021AD)
			break;
	}
	if (type == ETH_P_IP)
		at += ipv4_headers_size(frame + at, size - at);
	else if (type == ETH_P_IPV6)
		at += ipv6_headers_size(frame + at, size - at);
	return at < size ? at : size;
}

static uint32_t sum_of(const uint8_t *octets, size_t size)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < size; i++)
		sum += i % 2 ? octets[i] : octets[i] << 8;
	return sum;
}

/* It is never 0, which in UDP would mean that there is none. */
static void put_checksum(uint8_t *at, uint32_t sum)
{
	weft_octets_put(at, 2, UINT16_MAX - sum % UINT16_MAX);
}

size_t weft_udp_headers_write(uint8_t headers[WEFT_UDP_HEADERS_MAX_SIZE],
			      const struct weft_flow *flow, const uint8_t *payload, size_t size)
{
	bool is_ipv4 = flow->source.family == WEFT_IPV4;
	size_t address_size = weft_address_size(&flow->source), udp_size = UDP_SIZE + size;
	uint8_t *udp = headers + (is_ipv4 ? IPV4_SIZE : IPV6_SIZE),
		*addresses = udp - 2 * address_size;
	uint32_t traffic_class = flow->dscp << 2 | IPTOS_ECN_ECT0;

	memset(headers, 0, WEFT_UDP_HEADERS_MAX_SIZE);
	memcpy(addresses, flow->source.words, address_size);
	memcpy(addresses + address_size, flow->destination.words, address_size);
	if (is_ipv4) {
		weft_octets_put(headers, 2, WEFT_IPV4 << 12 | IPV4_SIZE / 4 << 8 | traffic_class);
		weft_octets_put(headers + 2, 2, IPV4_SIZE + udp_size);
		weft_octets_put(headers + 6, 2, IP_DF);
		weft_octets_put(headers + 8, 2, MAXTTL << 8 | IPPROTO_UDP);
		put_checksum(headers + 10, sum_of(headers, IPV4_SIZE));
	} else {
		weft_octets_put(headers, 2, WEFT_IPV6 << 12 | traffic_class << 4);
		weft_octets_put(headers + 4, 2, udp_size);
		weft_octets_put(headers + 6, 2, IPPROTO_UDP << 8 | MAXTTL);
	}
	weft_octets_put(udp, 2, flow->source_port);
	weft_octets_put(udp + 2, 2, flow->dest_port);
	weft_octets_put(udp + 4, 2, udp_size);
	put_checksum(udp + 6, sum_of(addresses, 2 * address_size + UDP_SIZE) + IPPROTO_UDP +
				      udp_size + sum_of(payload, size));
	return udp + UDP_SIZE - headers;
}
