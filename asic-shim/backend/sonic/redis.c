// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "asic-shim/backend/sonic/sonic.h"
#include "daemon/text.h"

#define MAX_WORDS 32

/* The most that a Redis which hangs can hold the shim up, once a second. */
static const struct timeval timeout = { .tv_usec = 500000 };
static const redisReply nil = { .type = REDIS_REPLY_NIL };

static struct {
	redisContext *context;
	redisReply *reply;
	size_t outstanding;
} connections[SONIC_DB_COUNT];

static struct problem unreachable;

void sonic_disconnect(void)
{
	for (size_t i = 0; i < SONIC_DB_COUNT; i++) {
		redisFree(connections[i].context);
		connections[i].context = NULL;
		connections[i].outstanding = 0;
	}
}

bool sonic_is_connected(void)
{
	return connections[SONIC_DB_COUNT - 1].context;
}

static void fail(enum sonic_db db, const char *reason)
{
	problem_raise(&unreachable, "cannot use %s at %s: %s", sonic_databases[db].name,
		      sonic_databases[db].socket_path, reason);
	sonic_disconnect();
}

static bool connect_to(enum sonic_db db)
{
	redisContext *context = connections[db].context =
		must_have(redisConnectUnixWithTimeout(sonic_databases[db].socket_path, timeout));

	if (context->err || redisSetTimeout(context, timeout) != REDIS_OK) {
		fail(db, context->errstr);
		return false;
	}
	sonic_send(db, "SELECT %d", sonic_databases[db].id);
	/* This one is refused while Redis is still loading. */
	sonic_send(db, "DBSIZE");
	sonic_drain(db);
	return connections[db].context;
}

bool sonic_connect(const char *config_path)
{
	problem_clear(&unreachable);
	if (!sonic_databases_read(config_path, &unreachable))
		return false;
	for (size_t i = 0; i < SONIC_DB_COUNT; i++)
		if (!connect_to(i))
			return false;
	return true;
}

void sonic_send(enum sonic_db db, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (connections[db].context &&
	    redisvAppendCommand(connections[db].context, format, arguments) == REDIS_OK)
		connections[db].outstanding++;
	va_end(arguments);
}

void sonic_send_fields(enum sonic_db db, const char *hash, const char *fields)
{
	const char *words[MAX_WORDS] = { "HSET", hash };
	char *copy = text_format("%s", fields), *rest = copy;
	size_t count = 2;

	while (rest && *rest && count < MAX_WORDS)
		words[count++] = strsep(&rest, "\n");
	if (connections[db].context &&
	    redisAppendCommandArgv(connections[db].context, count, words, NULL) == REDIS_OK)
		connections[db].outstanding++;
	free(copy);
}

const redisReply *sonic_receive(enum sonic_db db)
{
	void *reply = NULL;

	if (!connections[db].outstanding)
		return &nil;
	connections[db].outstanding--;
	if (redisGetReply(connections[db].context, &reply) != REDIS_OK)
		fail(db, connections[db].context->errstr);
	freeReplyObject(connections[db].reply);
	connections[db].reply = reply;
	return reply ?: &nil;
}

const char *sonic_text(const redisReply *reply)
{
	return reply->type == REDIS_REPLY_STRING ? reply->str : NULL;
}

bool sonic_number(const redisReply *reply, uint64_t *number)
{
	const char *text = sonic_text(reply);
	char *end;

	if (!text || !isdigit((unsigned char)*text))
		return false;
	*number = strtoull(text, &end, 10);
	return !*end;
}

void sonic_copy_oid(char oid[SONIC_OID_SIZE], const redisReply *reply)
{
	snprintf(oid, SONIC_OID_SIZE, "%s", sonic_text(reply) ?: "");
}

const redisReply *sonic_element(const redisReply *reply, size_t index)
{
	return reply->type == REDIS_REPLY_ARRAY && index < reply->elements ? reply->element[index]
									   : &nil;
}

void sonic_drain(enum sonic_db db)
{
	while (connections[db].outstanding) {
		const redisReply *reply = sonic_receive(db), *verdict = reply;

		/* A transaction gives the answers of its commands. */
		for (size_t i = 0; i < reply->elements && verdict->type != REDIS_REPLY_ERROR; i++)
			verdict = reply->element[i];
		if (verdict->type == REDIS_REPLY_ERROR)
			fail(db, verdict->str);
	}
}

void sonic_scan(enum sonic_db db, const char *pattern, void (*visit)(const char *name))
{
	struct index found = { .compare = sonic_compare_names };
	char position[24] = "0", **each;

	do {
		const redisReply *reply, *names;

		sonic_send(db, "SCAN %s MATCH %s COUNT 2000", position, pattern);
		reply = sonic_receive(db);
		names = sonic_element(reply, 1);
		for (size_t i = 0; i < names->elements; i++) {
			const char *name = sonic_text(names->element[i]);

			if (name)
				sonic_intern(&found, text_format("%s", name + (*name == '_')),
					     sizeof(*each));
		}
		snprintf(position, sizeof(position), "%s",
			 sonic_text(sonic_element(reply, 0)) ?: "0");
	} while (strcmp(position, "0") != 0);

	index_each (&found, each) {
		visit(*each);
		sonic_forget(&found, each);
	}
}
