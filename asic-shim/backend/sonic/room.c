// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What the switch says it can hold. CRM is polled every five minutes by default, and a chip need
 * not report at all, so a refusal counts too.
 */
#include <string.h>

#include "asic-shim/backend/sonic/acl.h"

#define OID_PREFIX "oid:"
/* Other tables may have shrunk by then. */
#define REFUSAL_HOLDS_MS 300000

const char *sonic_room_why_no_table(void)
{
	const char *actions;

	sonic_send(SONIC_STATE, "HGET ACL_STAGE_CAPABILITY_TABLE%sINGRESS action_list",
		   sonic_separator(SONIC_STATE));
	actions = sonic_text(sonic_receive(SONIC_STATE));
	if (actions && !strstr(actions, "REDIRECT_ACTION"))
		return "this chip's ingress ACLs cannot redirect";
	return NULL;
}

/* CRM may still count tables of ours that have gone, so its 0 only explains a refusal. */
const char *sonic_room_why_table_refused(void)
{
	uint64_t available;

	sonic_send(SONIC_COUNTERS, "HGET CRM%sACL_STATS:INGRESS:PORT crm_stats_acl_table_available",
		   sonic_separator(SONIC_COUNTERS));
	if (sonic_number(sonic_receive(SONIC_COUNTERS), &available) && !available)
		return "no ingress ACL table is free";
	return "the chip has no room for it";
}

static void set_room(struct sonic_table *table, size_t room)
{
	shadow.classifier_changed |= room != table->room;
	table->room = room;
	table->room_until_ms = monotonic_ms() + REFUSAL_HOLDS_MS;
}

static size_t read_room(const struct sonic_table *table)
{
	uint64_t used, available;
	const redisReply *reply;

	if (strncmp(table->oid, OID_PREFIX, strlen(OID_PREFIX)) != 0)
		return SIZE_MAX;
	sonic_send(SONIC_COUNTERS,
		   "HMGET CRM%sACL_TABLE_STATS:%s crm_stats_acl_entry_used "
		   "crm_stats_acl_entry_available",
		   sonic_separator(SONIC_COUNTERS), table->oid + strlen(OID_PREFIX));
	reply = sonic_receive(SONIC_COUNTERS);
	if (!sonic_number(sonic_element(reply, 0), &used) ||
	    !sonic_number(sonic_element(reply, 1), &available))
		return SIZE_MAX;
	return used + available;
}

void sonic_room_refresh(struct sonic_table *table)
{
	size_t reported = read_room(table);

	if ((reported != SIZE_MAX && reported != table->reported_room) ||
	    monotonic_ms() >= table->room_until_ms) {
		table->reported_room = reported;
		set_room(table, reported);
	}
}

void sonic_room_note_refusal(struct sonic_table *table, size_t held)
{
	set_room(table, held < table->room ? held : table->room);
	table->proved_room = 0;
}
