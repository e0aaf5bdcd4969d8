// SPDX-License-Identifier: GPL-2.0-or-later
/* "weftctl trace". Its words are those of "show fabric flow". */
#include <stdio.h>
#include <string.h>

#include "core/flow.h"
#include "weftctl/table.h"
#include "weftctl/weftctl.h"

#define FIRST_DYNAMIC_PORT 49152

static const struct column columns[] = {
	{ "Switch", "switch", CELL_TEXT },
	{ "In", "in", CELL_TEXT },
	{ "Out", "out", CELL_TEXT },
	{ "Load", "sent_bytes_per_s", CELL_LOAD },
	{ "Loss", "loss_ppm", CELL_LOSS },
	{ "Why", "why", CELL_TEXT },
	{ 0 },
};

static uint32_t number_after(char ***words, const char *what, uint32_t max)
{
	const char *text = *++*words;
	unsigned long number;
	char *end;

	number = strtoul(text ?: "", &end, text && !strncasecmp(text, "0x", 2) ? 16 : 10);
	if (!text || !*text || *end || number > max)
		fail(EXIT_USAGE, "%s is a number from 0 to %u", what, max);
	return number;
}

/* The first of each that are of one family. */
static void find_addresses(Weft__Fabric__Packet *packet, char **hosts, uint8_t buffers[2][16])
{
	json_object *source, *destination;

	for (int i = 0; i < 2; i++)
		if (!row_count(addresses_of(hosts[i])))
			fail(EXIT_USAGE, "\"%s\" is neither an address nor a known host", hosts[i]);
	for_each_row (source, addresses_of(hosts[0]))
		for_each_row (destination, addresses_of(hosts[1])) {
			packet->source =
				fabric_address_parse(json_object_get_string(source), buffers[0]);
			packet->destination = fabric_address_parse(
				json_object_get_string(destination), buffers[1]);
			if (packet->source.len == packet->destination.len)
				return;
		}
	fail(EXIT_USAGE, "the source and the destination are of different address families");
}

static void read_words(Weft__Fabric__Request *request, char **words)
{
	Weft__Fabric__Packet *packet = request->packet;

	packet->source_port = FIRST_DYNAMIC_PORT;
	packet->dest_port = WEFT_ROCE_PORT;
	for (; *words; words++) {
		if (!strcmp(*words, "udp") || !strcmp(*words, "tcp")) {
			packet->tcp = **words == 't';
			packet->source_port = number_after(&words, "the source port", UINT16_MAX);
			packet->dest_port =
				number_after(&words, "the destination port", UINT16_MAX);
		} else if (!strcmp(*words, "dscp")) {
			packet->dscp = number_after(&words, "the DSCP", 63);
		} else if (!strcmp(*words, "qp")) {
			packet->dest_qp = number_after(&words, "the queue pair", WEFT_QP_MAX);
		} else if (!strcmp(*words, "from") && words[1] && fabric_name_is_valid(words[1])) {
			request->switch_name = *++words;
		} else {
			fail(EXIT_USAGE, "unexpected \"%s\"; see --help", *words);
		}
	}
	if (packet->dest_qp && (packet->tcp || packet->dest_port != WEFT_ROCE_PORT))
		fail(EXIT_USAGE, "only RoCEv2 has queue pairs, and that is UDP to port 4791");
}

int run_trace(char **words)
{
	Weft__Fabric__Request request = WEFT__FABRIC__REQUEST__INIT;
	Weft__Fabric__Packet packet = WEFT__FABRIC__PACKET__INIT;
	uint8_t addresses[2][16];
	json_object *answer;
	bool delivered;

	if (!words[0] || !words[1])
		fail(EXIT_USAGE, "trace needs a source and a destination");
	request.command = WEFT__FABRIC__REQUEST__COMMAND__TRACE;
	request.packet = &packet;
	read_words(&request, words + 2);
	find_addresses(&packet, words, addresses);
	answer = ask(&request);
	if (!print_json(answer)) {
		printf("%s > %s %s %u > %u dscp %u\n", fabric_address_text(packet.source).text,
		       fabric_address_text(packet.destination).text, packet.tcp ? "tcp" : "udp",
		       packet.source_port, packet.dest_port, packet.dscp);
		print_table(get(answer, "hops"), columns);
		puts(get_text(answer, "verdict"));
	}
	delivered = !strcmp(get_text(answer, "outcome"), "delivered");
	json_object_put(answer);
	return delivered ? EXIT_SUCCESS : EXIT_FOUND;
}
