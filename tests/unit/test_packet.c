// SPDX-License-Identifier: GPL-2.0-or-later
#include <netinet/in.h>

#include "core/packet.h"
#include "tests/unit/support.h"

/* 10.0.0.1 to 10.0.0.2, DSCP 26 with ECN, from port 50000 to 4791, and to QP 300. */
static const uint8_t roce[] = {
	0x45, 0x6a, 0,	  40,	0, 0,  0x40, 0, 64, 17, 0,    0,    10, 0, 0, 1,  10, 0, 0, 2,
	0xc3, 0x50, 0x12, 0xb7, 0, 20, 0,    0, 4,  0,	0xff, 0xff, 0,	0, 1, 44, 0,  0, 0, 1,
};

static void a_sample_gives_the_fields_that_it_is_long_enough_for(void **state)
{
	for (size_t size = 0; size <= sizeof(roce); size++) {
		uint8_t *packet = memcpy(malloc(size + 1), roce, size);
		struct weft_flow flow;
		bool read = weft_packet_read(&flow, packet, size);

		free(packet);
		assert_int_equal(read, size >= 28);
		if (!read)
			continue;
		assert_true(flow.dscp == 26 && flow.source_port == 50000 &&
			    flow.destination.words[0] == htonl(0x0a000002));
		assert_int_equal(flow.dest_qp, size == sizeof(roce) ? 300 : 0);
	}
}

static void what_has_no_ports_is_no_flow(void **state)
{
	static const struct {
		const char *name;
		size_t offset;
		uint8_t value;
	} cases[] = {
		{ "a first fragment", 6, 0x20 },
		{ "a later fragment", 7, 1 },
		{ "ICMP", 9, 1 },
		{ "a short header", 0, 0x44 },
		{ "options past the end", 0, 0x4f },
		{ "another version", 0, 0x55 },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		uint8_t packet[sizeof(roce)];
		struct weft_flow flow;

		memcpy(packet, roce, sizeof(roce));
		packet[cases[i].offset] = cases[i].value;
		check(!weft_packet_read(&flow, packet, sizeof(packet)), "%s is read",
		      cases[i].name);
	}
}

static void ipv6_is_read_too(void **state)
{
	uint8_t packet[48] = {
		0x66, 0xa0, [6] = IPPROTO_TCP, [23] = 1, [39] = 2, [41] = 7, [43] = 9
	};
	struct weft_flow flow;

	assert_true(weft_packet_read(&flow, packet, sizeof(packet)));
	assert_true(flow.dscp == 26 && flow.source_port == 7 && flow.dest_port == 9);
	assert_true(flow.source.words[3] == htonl(1) && flow.destination.words[3] == htonl(2));
	assert_int_equal(flow.fields, WEFT_FIELD_DSCP);
}

#define IPV4(protocol) [12] = 0x08, [14] = 0x45, [23] = (protocol)
#define IPV6(next) [12] = 0x86, [13] = 0xdd, [14] = 0x60, [20] = (next)

static void a_frames_headers_end_before_its_payload(void **state)
{
	static const struct {
		const char *name;
		size_t headers;
		uint8_t frame[150];
	} cases[] = {
		{ "ARP", 14, { [12] = 0x08, [13] = 0x06 } },
		{ "UDP", 42, { IPV4(IPPROTO_UDP) } },
		{ "RoCEv2", 54, { IPV4(IPPROTO_UDP), [36] = 0x12, [37] = 0xb7 } },
		{ "VXLAN", 50, { IPV4(IPPROTO_UDP), [36] = 0x12, [37] = 0xb5 } },
		{ "TCP with options", 66, { IPV4(IPPROTO_TCP), [46] = 0x80 } },
		{ "ICMP", 42, { IPV4(IPPROTO_ICMP) } },
		{ "GRE", 34, { IPV4(IPPROTO_GRE) } },
		{ "a first fragment", 42, { IPV4(IPPROTO_UDP), [20] = 0x20 } },
		{ "a later fragment", 34, { IPV4(IPPROTO_UDP), [21] = 1 } },
		{ "IPv4 options", 46, { [12] = 0x08, [14] = 0x46, [23] = IPPROTO_UDP } },
		{ "a tag", 46, { [12] = 0x81, [16] = 0x08, [18] = 0x45, [27] = IPPROTO_UDP } },
		{ "RoCEv2 on IPv6", 74, { IPV6(IPPROTO_UDP), [56] = 0x12, [57] = 0xb7 } },
		{ "an extension", 78, { IPV6(IPPROTO_DSTOPTS), [54] = IPPROTO_UDP, [55] = 1 } },
		{ "a long extension",
		  150,
		  { IPV6(IPPROTO_ROUTING), [54] = IPPROTO_UDP, [55] = 99 } },
		{ "IPv6's first fragment", 70, { IPV6(44), [54] = IPPROTO_UDP, [57] = 1 } },
		{ "IPv6's later fragment", 62, { IPV6(44), [54] = IPPROTO_UDP, [57] = 8 } },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		for (size_t size = 0; size <= sizeof(cases[i].frame); size++) {
			uint8_t *frame = memcpy(malloc(size ?: 1), cases[i].frame, size);
			size_t found = weft_frame_headers_size(frame, size);

			free(frame);
			check(size < cases[i].headers ? found <= size : found == cases[i].headers,
			      "%s: %zu of %zu", cases[i].name, found, size);
		}
	}
}

/* RFC 1071: with its checksum, what it covers adds up to all ones. */
static bool adds_up(const uint8_t *octets, size_t size, uint32_t sum)
{
	for (size_t i = 0; i < size; i += 2)
		sum += octets[i] << 8 | (i + 1 < size ? octets[i + 1] : 0);
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return sum == 0xffff;
}

static void written_headers_read_back_and_add_up(void **state)
{
	static const uint8_t payload[] = { 0xff, 0xfe, 1, 2, 0x80 }, from[16] = { 10, 1, 2, 3, 4 },
			     to[16] = { 0xfd, 9, 8, 7, [15] = 6 };

	for (size_t address_size = 4; address_size <= 16; address_size += 12) {
		struct weft_flow flow = { .source_port = 40000, .dest_port = 862, .dscp = 26 },
				 read;
		uint8_t packet[WEFT_UDP_HEADERS_MAX_SIZE + sizeof(payload)];
		size_t size, udp_size = 8 + sizeof(payload), covered = 2 * address_size + udp_size;

		weft_address_from_bytes(&flow.source, from, address_size);
		weft_address_from_bytes(&flow.destination, to, address_size);
		size = weft_udp_headers_write(packet, &flow, payload, sizeof(payload));
		memcpy(packet + size, payload, sizeof(payload));
		size += sizeof(payload);

		assert_true(weft_packet_read(&read, packet, size));
		assert_memory_equal(&read.source, &flow.source, sizeof(flow.source));
		assert_memory_equal(&read.destination, &flow.destination, sizeof(flow.source));
		assert_true(read.source_port == 40000 && read.dest_port == 862 && read.dscp == 26);
		assert_int_equal(address_size == 4 ? packet[3] : packet[5] + 40, size);
		assert_true(address_size == 16 || adds_up(packet, 20, 0));
		assert_true(adds_up(packet + size - covered, covered, IPPROTO_UDP + udp_size));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sample_gives_the_fields_that_it_is_long_enough_for),
		cmocka_unit_test(what_has_no_ports_is_no_flow),
		cmocka_unit_test(ipv6_is_read_too),
		cmocka_unit_test(a_frames_headers_end_before_its_payload),
		cmocka_unit_test(written_headers_read_back_and_add_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
