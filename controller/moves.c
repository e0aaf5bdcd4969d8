// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>

#include "controller/moves.h"

struct entry {
	struct move move;
	char texts[5][FABRIC_MAX_TEXT + 1];
};

static struct entry entries[MOVE_KIND_COUNT][MOVES_KEPT];
static uint64_t totals[MOVE_KIND_COUNT];

void (*moves_observer)(const struct move *move);

void moves_add(const struct move *move)
{
	struct entry *entry = &entries[move->kind][totals[move->kind]++ % MOVES_KEPT];
	struct move *copy = &entry->move;
	const char **texts[] = { &copy->name, &copy->what, &copy->from, &copy->to, &copy->reason };

	*copy = *move;
	for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++) {
		snprintf(entry->texts[i], sizeof(entry->texts[i]), "%s", *texts[i]);
		*texts[i] = entry->texts[i];
	}
	if (moves_observer)
		moves_observer(copy);
}

const struct move *moves_get(enum move_kind kind, size_t age)
{
	if (age >= MOVES_KEPT || age >= totals[kind])
		return NULL;
	return &entries[kind][(totals[kind] - 1 - age) % MOVES_KEPT].move;
}

uint64_t moves_total(enum move_kind kind)
{
	return totals[kind];
}

const char *flow_text(const Weft__Fabric__Flow *flow, char buffer[FLOW_TEXT_SIZE])
{
	int used =
		snprintf(buffer, FLOW_TEXT_SIZE, "%s > %s", fabric_address_text(flow->source).text,
			 fabric_address_text(flow->destination->address).text);

	if (flow->protocol == IPPROTO_TCP || flow->protocol == IPPROTO_UDP)
		used += snprintf(buffer + used, FLOW_TEXT_SIZE - used, " %s %u > %u",
				 flow->protocol == IPPROTO_TCP ? "tcp" : "udp", flow->source_port,
				 flow->dest_port);
	if (flow->dest_qp)
		snprintf(buffer + used, FLOW_TEXT_SIZE - used, " qp %u", flow->dest_qp);
	return buffer;
}
