// SPDX-License-Identifier: GPL-2.0-or-later
/* The records of our two ACL tables, WEFT_V4 and WEFT_V6, and what orchagent made of them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "asic-shim/backend/sonic/sonic.h"
#include "core/rules.h"
#include "daemon/text.h"

#define RULES "ACL_RULE_TABLE"
#define TYPES "ACL_TABLE_TYPE_TABLE"
/* The first audit may come before orchagent has had its turn. */
#define AUDITS_OF_GRACE 2
#define MAX_AUDITS_BETWEEN_RETRIES 32

struct sonic_records sonic_acl = {
	.db = SONIC_APPL,
	.pattern = "*ACL_*_TABLE?WEFT_V[46]*",
	.all.compare = sonic_compare_names,
};

static struct problem refused;

static const char *address_suffix(uint32_t family)
{
	return family == WEFT_IPV4 ? "IP" : "IPV6";
}

static const char *protocol_field(uint32_t family)
{
	return family == WEFT_IPV4 ? "IP_PROTOCOL" : "NEXT_HEADER";
}

/* The stock L3 type cannot match a DSCP. */
void sonic_acl_put_table(uint32_t family, const char *ports)
{
	const char *separator = sonic_separator(SONIC_APPL);

	sonic_records_put(
		&sonic_acl, text_format(TYPES "%sWEFT_V%u", separator, family),
		text_format("MATCHES\nIN_PORTS,IP_TYPE,SRC_%s,DST_%s,DSCP,%s,L4_SRC_PORT_RANGE\n"
			    "ACTIONS\nPACKET_ACTION,REDIRECT_ACTION,COUNTER\nBIND_POINTS\nPORT\n",
			    address_suffix(family), address_suffix(family),
			    protocol_field(family)));
	sonic_records_put(
		&sonic_acl, text_format("ACL_TABLE_TABLE%sWEFT_V%u", separator, family),
		text_format("POLICY_DESC\nWeft's classes and pins\nTYPE\nWEFT_V%u\nSTAGE\nINGRESS\n"
			    "PORTS\n%s\n",
			    family, ports));
}

static void put_matches(FILE *out, uint32_t family, const struct weft_rule *rule)
{
	struct weft_prefix source = weft_masked_to_prefix(&rule->source);

	if (source.length)
		fprintf(out, "SRC_%s\n%s\n", address_suffix(family), text_of_prefix(&source).text);
	if (rule->fields & WEFT_FIELD_DSCP)
		fprintf(out, "DSCP\n%u\n", rule->dscp);
	if (rule->fields & WEFT_FIELD_UDP_PORT)
		fprintf(out, "%s\n%d\nL4_SRC_PORT_RANGE\n%u-%u\n", protocol_field(family),
			IPPROTO_UDP, rule->udp_source_port.low, rule->udp_source_port.high);
}

/*
 * The name follows from all but the action's value. So a failover rewrites an entry in place, and
 * no entry ever loses a field, which orchagent's copy would keep.
 */
static char *name_of(uint32_t family, const struct sonic_entry *entry, const char *fields)
{
	const char *value = fields + strlen(fields) - strlen(strchr(entry->action->field, '\n'));
	const char *separator = sonic_separator(SONIC_APPL);
	uint64_t hash = weft_hash_bytes(0, fields, value - fields);

	return text_format(RULES "%sWEFT_V%u%sRULE_%u_%016" PRIX64, separator, family, separator,
			   entry->priority, hash);
}

void sonic_acl_put_entry(uint32_t family, const struct sonic_entry *entry)
{
	struct text text;
	char *fields;

	fprintf(text_open(&text), "PRIORITY\n%u\nIP_TYPE\nIPV%uANY\nIN_PORTS\n%s\n",
		entry->priority, family, entry->ports);
	if (entry->rule)
		put_matches(text.file, family, entry->rule);
	if (entry->destination.length)
		fprintf(text.file, "DST_%s\n%s\n", address_suffix(family),
			text_of_prefix(&entry->destination).text);
	fputs(entry->action->field, text.file);
	fields = text_close(&text);
	sonic_records_put(&sonic_acl, name_of(family, entry, fields), fields)->rule_position =
		entry->rule_position;
}

static void ask_status(const struct sonic_record *record)
{
	char *name = text_format("%s", record->name);

	for (char *at = name; (at = strchr(at, *sonic_separator(SONIC_APPL))); at++)
		*at = *sonic_separator(SONIC_STATE);
	sonic_send(SONIC_STATE, "HGET %s status", name);
	sonic_send(SONIC_APPL, "EXISTS %s", record->name);
	free(name);
}

/* orchagent never tries a refused entry again, and forgets all of them when it restarts. */
static void check_status(struct sonic_record *record)
{
	const char *status = sonic_text(sonic_receive(SONIC_STATE)) ?: "without a status";
	bool taken = sonic_receive(SONIC_APPL)->integer;
	bool has_status = strncmp(record->name, TYPES, strlen(TYPES)) != 0;
	uint32_t failures;

	if (!sonic_is_connected() || (taken && (!has_status || !strcmp(status, "Active")))) {
		record->failed_audits = 0;
		return;
	}
	failures = ++record->failed_audits;
	if (failures < AUDITS_OF_GRACE)
		return;
	if (taken)
		problem_raise(&refused, "orchagent leaves %s %s", record->name, status);
	else
		problem_raise(&refused, "orchagent has not taken %s", record->name);
	if (!(failures & (failures - 1)) || failures % MAX_AUDITS_BETWEEN_RETRIES == 0)
		record->written = false;
}

void sonic_acl_audit(void)
{
	struct sonic_record *record;

	problem_clear(&refused);
	index_each (&sonic_acl.all, record)
		ask_status(record);
	index_each (&sonic_acl.all, record)
		check_status(record);
	sonic_records_flush(&sonic_acl);
}

/* An entry counts from zero whenever it is rewritten. */
uint64_t sonic_rule_packets(size_t position)
{
	const struct sonic_record *record;
	uint64_t sum = 0, packets;

	index_each (&sonic_acl.all, record) {
		const char *oid;

		if (!record->wanted || record->rule_position != position)
			continue;
		sonic_send(SONIC_COUNTERS, "HGET ACL_COUNTER_RULE_MAP %s",
			   record->name + sizeof(RULES));
		oid = sonic_text(sonic_receive(SONIC_COUNTERS));
		sonic_send(SONIC_COUNTERS, "HGET COUNTERS%s%s SAI_ACL_COUNTER_ATTR_PACKETS",
			   sonic_separator(SONIC_COUNTERS), oid ?: "");
		if (sonic_number(sonic_receive(SONIC_COUNTERS), &packets))
			sum += packets;
	}
	return sum;
}
