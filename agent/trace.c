// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "agent/bgpd.h"
#include "agent/shim.h"
#include "agent/trace.h"
#include "daemon/json.h"
#include "daemon/text.h"

static void (*listener)(Weft__Fabric__Hop *hop);

static void write_why(FILE *out, const json_object *view)
{
	static const struct {
		const char *key, *words;
	} steps[] = {
		{ "tenant", "tenant" }, { "classSequence", "class" }, { "color", "color" },
		{ "pin", "pinned to" }, { "route", "route" },	      { "fallback", "fallback" },
	};
	const char *placer = get_text(view, "placedBy");

	for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++)
		if (get(view, steps[i].key))
			fprintf(out, "%s %s, ", steps[i].words, get_text(view, steps[i].key));
	if (get(view, "reason"))
		fputs(get_text(view, "reason"), out);
	else if (get_flag(view, "sprayed"))
		fputs("sprayed, so each packet takes another port", out);
	else if (*placer && strcmp(placer, "hash") != 0)
		fprintf(out, "placed by the %s", placer);
	else
		fputs(get(view, "pathSet") ? "by its hash" : "connected", out);
	if (get(view, "placedBecause"))
		fprintf(out, ": %s", get_text(view, "placedBecause"));
}

static void take_view(json_object *view, uint64_t id)
{
	char port[FABRIC_MAX_TEXT + 1], why[FABRIC_MAX_TEXT + 1];
	Weft__Fabric__Hop hop = WEFT__FABRIC__HOP__INIT;
	struct text text;

	text_open(&text);
	if (!view || get(view, "error"))
		fputs(view ? get_text(view, "error") : "its bgpd does not answer", text.file);
	else
		write_why(text.file, view);
	fabric_copy_text(why, text_close(&text));
	free(text.data);
	fabric_copy_text(port, get_text(view, "interface"));
	hop.id = id;
	hop.port = port;
	hop.why = why;
	hop.dropped = get_flag(view, "dropped");
	listener(&hop);
}

/* NULL unless it is known, and bgpd would take the name as one word. */
static const char *ingress_name(uint32_t ifindex)
{
	const Weft__Snapshot *snapshot = shim_snapshot();

	for (size_t i = 0; snapshot && i < snapshot->n_links; i++)
		if (snapshot->links[i]->ifindex == ifindex)
			return strpbrk(snapshot->links[i]->name, "|?") ? NULL
								       : snapshot->links[i]->name;
	return NULL;
}

void trace_ask(const Weft__Fabric__Question *question, void (*answered)(Weft__Fabric__Hop *hop))
{
	const Weft__Fabric__Packet *packet = question->packet;
	const char *ingress = ingress_name(question->ifindex);
	struct text command;

	fprintf(text_open(&command), "flow %s %s %s %u %u dscp %u",
		fabric_address_text(packet->source).text,
		fabric_address_text(packet->destination).text, packet->tcp ? "tcp" : "udp",
		packet->source_port, packet->dest_port, packet->dscp);
	if (packet->dest_qp)
		fprintf(command.file, " qp %u", packet->dest_qp);
	if (ingress)
		fprintf(command.file, " in %s", ingress);
	listener = answered;
	bgpd_show(text_close(&command), take_view, question->id);
	free(command.data);
}
