// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * In APPL_DB we are a producer: the fields go into _TABLE:KEY, the key into TABLE_KEY_SET, and
 * orchagent is woken. Only orchagent writes TABLE:KEY. In STATE_DB a hash is simply written.
 */
#include <stdlib.h>
#include <string.h>

#include "asic-shim/backend/sonic/sonic.h"
#include "daemon/text.h"

#define MAX_WORDS 32

int sonic_compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

void *sonic_intern(struct index *index, char *name, size_t size)
{
	char **object = index_find_or_make(index, &name, sizeof(name), size);

	if (*object != name)
		free(name);
	return object;
}

void sonic_forget(struct index *index, void *object)
{
	char *name = *(char **)object;

	index_delete(index, object);
	free(name);
}

void sonic_records_adopt(struct sonic_records *records)
{
	struct sonic_record *record;
	char position[24] = "0";

	index_each (&records->all, record)
		record->written = false;
	do {
		const redisReply *reply, *names;

		sonic_send(records->db, "SCAN %s MATCH %s COUNT 2000", position, records->pattern);
		reply = sonic_receive(records->db);
		names = sonic_element(reply, 1);
		for (size_t i = 0; i < names->elements; i++) {
			const char *name = sonic_text(names->element[i]);

			if (name && strstr(name, sonic_separator(records->db)))
				sonic_intern(&records->all,
					     text_format("%s", name + (*name == '_')),
					     sizeof(*record));
		}
		snprintf(position, sizeof(position), "%s",
			 sonic_text(sonic_element(reply, 0)) ?: "0");
	} while (strcmp(position, "0") != 0);
}

void sonic_records_begin(struct sonic_records *records)
{
	struct sonic_record *record;

	index_each (&records->all, record)
		record->wanted = false;
}

struct sonic_record *sonic_records_put(struct sonic_records *records, char *name, char *fields)
{
	struct sonic_record *record = sonic_intern(&records->all, name, sizeof(*record));

	if (!record->fields || strcmp(record->fields, fields) != 0) {
		record->written = false;
		record->failed_audits = 0;
	}
	free(record->fields);
	record->fields = fields;
	record->wanted = true;
	record->rule_position = WEFT_MAX_RULES;
	return record;
}

static void send_fields(enum sonic_db db, const char *hash, const char *fields)
{
	const char *words[MAX_WORDS] = { "HSET", hash };
	char *copy = text_format("%s", fields), *rest = copy;
	size_t count = 2;

	while (rest && *rest && count < MAX_WORDS)
		words[count++] = strsep(&rest, "\n");
	sonic_send_words(db, count, words);
	free(copy);
}

static void send_record(enum sonic_db db, const struct sonic_record *record)
{
	char *hash = text_format("%s%s", db == SONIC_APPL ? "_" : "", record->name);
	const char *key = strchrnul(record->name, *sonic_separator(db));
	size_t table_length = key++ - record->name;

	sonic_send(db, "DEL %s", hash);
	if (record->wanted)
		send_fields(db, hash, record->fields);
	free(hash);
	if (db != SONIC_APPL)
		return;
	if (!record->wanted)
		sonic_send(db, "SADD %b_DEL_SET %s", record->name, table_length, key);
	sonic_send(db, "SADD %b_KEY_SET %s", record->name, table_length, key);
	sonic_send(db, "PUBLISH %b_CHANNEL@%d G", record->name, table_length,
		   sonic_databases[db].id);
}

void sonic_records_flush(struct sonic_records *records)
{
	struct sonic_record *record;
	bool any = false;

	index_each (&records->all, record) {
		if (record->wanted && record->written)
			continue;
		if (!any)
			sonic_send(records->db, "MULTI");
		any = true;
		send_record(records->db, record);
	}
	if (!any)
		return;
	sonic_send(records->db, "EXEC");
	sonic_drain(records->db);

	/* If that failed, the next connection finds what is left. */
	index_each (&records->all, record) {
		record->written = true;
		if (record->wanted)
			continue;
		free(record->fields);
		sonic_forget(&records->all, record);
	}
}
