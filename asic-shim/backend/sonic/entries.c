// SPDX-License-Identifier: GPL-2.0-or-later
/* The names and fields of the ACL's records. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "asic-shim/backend/sonic/acl.h"
#include "daemon/text.h"

#define RULE_PREFIX "RULE_"
#define FENCE_SUFFIX "_FENCE"

static const char *address_suffix(const struct sonic_table *table)
{
	return table->family == WEFT_IPV4 ? "IP" : "IPV6";
}

static const char *protocol_field(const struct sonic_table *table)
{
	return table->family == WEFT_IPV4 ? "IP_PROTOCOL" : "NEXT_HEADER";
}

/* The stock L3 type cannot match a DSCP. */
char *sonic_type_fields(const struct sonic_table *table)
{
	return text_format("MATCHES\nIN_PORTS,IP_TYPE,SRC_%s,DST_%s,DSCP,%s,"
			   "L4_SRC_PORT,L4_DST_PORT,L4_SRC_PORT_RANGE\n"
			   "ACTIONS\nPACKET_ACTION,REDIRECT_ACTION,COUNTER\nBIND_POINTS\nPORT\n",
			   address_suffix(table), address_suffix(table), protocol_field(table));
}

/* orchagent cannot change a type, so other fields need another name. */
char *sonic_type_name(const struct sonic_table *table)
{
	char *fields = sonic_type_fields(table);
	uint32_t hash = weft_hash_bytes(0, fields, strlen(fields));

	free(fields);
	return text_format("%s_%08X", table->name, hash);
}

static bool has_range(const struct weft_acl_match *match)
{
	return match->has_source_port && match->source_port.low != match->source_port.high;
}

bool sonic_entry_has_range(const struct sonic_entry *entry)
{
	return has_range(&entry->order.match);
}

static char *fields_of(const struct sonic_table *table, const struct sonic_request *request)
{
	const struct weft_acl_match *match = &request->match;
	struct text text;
	FILE *out = text_open(&text);

	fprintf(out, "PRIORITY\n%u\nIP_TYPE\nIPV%uANY\nIN_PORTS\n%s\n", request->priority,
		table->family, request->ports);
	if (match->source.length)
		fprintf(out, "SRC_%s\n%s\n", address_suffix(table),
			text_of_prefix(&match->source).text);
	if (match->destination.length)
		fprintf(out, "DST_%s\n%s\n", address_suffix(table),
			text_of_prefix(&match->destination).text);
	if (match->has_dscp)
		fprintf(out, "DSCP\n%u\n", match->dscp);
	if (match->protocol)
		fprintf(out, "%s\n%u\n", protocol_field(table), match->protocol);
	if (has_range(match))
		fprintf(out, "L4_SRC_PORT_RANGE\n%u-%u\n", match->source_port.low,
			match->source_port.high);
	else if (match->has_source_port)
		fprintf(out, "L4_SRC_PORT\n%u\n", match->source_port.low);
	if (match->dest_port)
		fprintf(out, "L4_DST_PORT\n%u\n", match->dest_port);
	fputs(request->action, out);
	return text_close(&text);
}

static uint64_t bits_of_ports(const char *ports)
{
	uint64_t bits = 0;

	while (*ports) {
		size_t length = strcspn(ports, ",");

		bits |= 1ULL << weft_hash_bytes(0, ports, length) % 64;
		ports += length + (ports[length] == ',');
	}
	return bits;
}

struct sonic_entry *sonic_entry_plan(struct sonic_table *table, const struct sonic_request *request)
{
	char *fields = fields_of(table, request);
	char *key = text_format("%s%s" RULE_PREFIX "%u_%016" PRIX64 "%s", table->name,
				sonic_separator(SONIC_APPL), request->priority,
				weft_hash_bytes(0, fields, strlen(fields)),
				request->in_fence ? FENCE_SUFFIX : "");
	struct sonic_entry *entry = sonic_intern(&table->entries, key, sizeof(*entry));

	free(entry->fields);
	entry->fields = fields;
	entry->order.match = request->match;
	/* A trial meets no packet, and so waits for no other entry. */
	entry->order.match.ports =
		request->purpose == SONIC_FOR_TRIAL ? 0 : bits_of_ports(request->ports);
	entry->order.priority = request->priority;
	entry->purpose = request->purpose;
	entry->rule_position = request->rule_position;
	entry->in_fence = request->in_fence;
	entry->planned = true;
	return entry;
}

void sonic_entries_unplan(struct sonic_table *table, enum sonic_purpose purpose)
{
	struct sonic_entry *entry;

	index_each (&table->entries, entry)
		entry->planned &= entry->purpose != purpose;
}

const char *sonic_entry_read(const struct sonic_entry *entry, const char *field)
{
	const char *separator = sonic_separator(SONIC_APPL), *value;

	/* orchagent moves it from the first of these to the second. */
	sonic_send(SONIC_APPL, "HGET _" SONIC_RULES "%s%s %s", separator, entry->key, field);
	value = sonic_text(sonic_receive(SONIC_APPL));
	if (value)
		return value;
	sonic_send(SONIC_APPL, "HGET " SONIC_RULES "%s%s %s", separator, entry->key, field);
	return sonic_text(sonic_receive(SONIC_APPL));
}

static void inherit_range(struct sonic_entry *entry)
{
	const char *range = sonic_entry_read(entry, "L4_SRC_PORT_RANGE");
	const char *dash = range ? strchr(range, '-') : NULL;

	if (!dash)
		return;
	entry->order.match.has_source_port = true;
	entry->order.match.source_port.low = strtoul(range, NULL, 10);
	entry->order.match.source_port.high = strtoul(dash + 1, NULL, 10);
}

void sonic_entry_inherit(struct sonic_table *table, const char *key)
{
	struct sonic_entry *entry =
		sonic_intern(&table->entries, text_format("%s", key), sizeof(*entry));
	const char *rule = strstr(key, RULE_PREFIX);

	if (entry->order.state == WEFT_ACL_ABSENT) {
		entry->order.state = WEFT_ACL_ADDING;
		entry->sent_ms = monotonic_ms();
	}
	if (entry->fields)
		return;
	entry->order.match.ports = UINT64_MAX;
	entry->order.priority = rule ? strtoul(rule + strlen(RULE_PREFIX), NULL, 10) : 0;
	entry->rule_position = WEFT_MAX_RULES;
	entry->in_fence = strstr(key, FENCE_SUFFIX);
	inherit_range(entry);
}

void sonic_entry_forget(struct sonic_table *table, struct sonic_entry *entry)
{
	free(entry->fields);
	sonic_forget(&table->entries, entry);
}

size_t sonic_entries_held(const struct sonic_table *table)
{
	const struct sonic_entry *entry;
	size_t count = 0;

	index_each (&table->entries, entry)
		count += entry->order.state != WEFT_ACL_ABSENT;
	return count;
}

bool sonic_entry_find_counter(struct sonic_entry *entry)
{
	if (entry->order.state != WEFT_ACL_ACTIVE)
		return false;
	if (!entry->counter[0]) {
		sonic_send(SONIC_COUNTERS, "HGET ACL_COUNTER_RULE_MAP %s", entry->key);
		sonic_copy_oid(entry->counter, sonic_receive(SONIC_COUNTERS));
	}
	return entry->counter[0];
}

/* An entry that replaces another counts from zero. */
uint64_t sonic_rule_packets(size_t position)
{
	struct sonic_table *table;
	struct sonic_entry *entry;
	uint64_t sum = 0, packets;

	sonic_each_table (table)
		index_each (&table->entries, entry) {
			if (!entry->planned || entry->rule_position != position ||
			    !sonic_entry_find_counter(entry))
				continue;
			sonic_send(SONIC_COUNTERS, "HGET COUNTERS%s%s SAI_ACL_COUNTER_ATTR_PACKETS",
				   sonic_separator(SONIC_COUNTERS), entry->counter);
			if (sonic_number(sonic_receive(SONIC_COUNTERS), &packets))
				sum += packets;
		}
	return sum;
}
