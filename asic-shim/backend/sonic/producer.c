// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * In APPL_DB we are a producer: the fields go into _TABLE:KEY, the key into TABLE_KEY_SET, and
 * orchagent is woken. It moves them to TABLE:KEY, and later gives its verdict in STATE_DB.
 */
#include <stdlib.h>
#include <string.h>

#include "asic-shim/backend/sonic/sonic.h"
#include "daemon/text.h"

void sonic_produce(const char *table, const char *key, const char *fields)
{
	char *hash = text_format("_%s%s%s", table, sonic_separator(SONIC_APPL), key);

	sonic_send(SONIC_APPL, "MULTI");
	sonic_send(SONIC_APPL, "DEL %s", hash);
	if (fields)
		sonic_send_fields(SONIC_APPL, hash, fields);
	else
		sonic_send(SONIC_APPL, "SADD %s_DEL_SET %s", table, key);
	sonic_send(SONIC_APPL, "SADD %s_KEY_SET %s", table, key);
	sonic_send(SONIC_APPL, "PUBLISH %s_CHANNEL@%d G", table, sonic_databases[SONIC_APPL].id);
	sonic_send(SONIC_APPL, "EXEC");
	free(hash);
}

void sonic_progress_ask(const char *table, const char *key)
{
	char *name = text_format("%s%s%s", table, sonic_separator(SONIC_APPL), key);

	sonic_send(SONIC_APPL, "SISMEMBER %s_KEY_SET %s", table, key);
	sonic_send(SONIC_APPL, "EXISTS %s", name);
	for (char *at = name; (at = strchr(at, *sonic_separator(SONIC_APPL))); at++)
		*at = *sonic_separator(SONIC_STATE);
	sonic_send(SONIC_STATE, "HGET %s status", name);
	free(name);
}

enum sonic_progress sonic_progress_receive(void)
{
	bool queued = sonic_receive(SONIC_APPL)->integer;
	bool taken = sonic_receive(SONIC_APPL)->integer;
	const char *status = sonic_text(sonic_receive(SONIC_STATE));

	/* Until orchagent takes a key, its record and its status are those of the last write. */
	if (queued || !sonic_is_connected())
		return SONIC_QUEUED;
	if (!taken)
		return status ? SONIC_LEAVING : SONIC_GONE;
	if (status && !strcmp(status, "Active"))
		return SONIC_ACTIVE;
	if (status && !strcmp(status, "Inactive"))
		return SONIC_INVALID;
	return status && !strcmp(status, "Pending creation") ? SONIC_NO_ROOM : SONIC_TAKEN;
}

void sonic_progress_follow(enum weft_acl_state *state, uint64_t *sent_ms,
			   enum sonic_progress progress)
{
	bool overdue = monotonic_ms() > *sent_ms + SONIC_GIVE_UP_MS;

	if (!sonic_is_connected())
		return;
	/* If it now loses its status, as when orchagent restarts, its wait begins here. */
	if (*state == WEFT_ACL_ACTIVE)
		*sent_ms = monotonic_ms();
	if (progress == SONIC_GONE || (progress == SONIC_LEAVING && *state != WEFT_ACL_REMOVING) ||
	    (progress == SONIC_LEAVING && overdue))
		*state = WEFT_ACL_ABSENT;
	else if (progress == SONIC_ACTIVE)
		*state = WEFT_ACL_ACTIVE;
	else if (*state != WEFT_ACL_REMOVING || progress > SONIC_QUEUED)
		*state = WEFT_ACL_ADDING;
}
