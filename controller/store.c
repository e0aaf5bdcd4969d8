// SPDX-License-Identifier: GPL-2.0-or-later
#include <protobuf-c/protobuf-c.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "daemon/system.h"
#include "daemon/text.h"
#include "controller/store.h"

#define FORMAT_VERSION 1

/* With these two modes SQLite opens no further file, and one controller has it to itself. */
static const char settings[] = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
			       "PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY";

static const char schema[] =
	"CREATE TABLE IF NOT EXISTS jobs (number INTEGER PRIMARY KEY, id TEXT UNIQUE, name TEXT,"
	"  user TEXT, priority INTEGER, added_ms INTEGER);"
	"CREATE TABLE IF NOT EXISTS addresses (job INTEGER, address BLOB, host TEXT,"
	"  PRIMARY KEY (job, address)) WITHOUT ROWID;"
	"CREATE TABLE IF NOT EXISTS changes (at_ms INTEGER, switch TEXT, what TEXT, why TEXT,"
	"  switch_time TEXT, UNIQUE (switch, switch_time, what, why));"
	"CREATE TABLE IF NOT EXISTS moves (at_ms INTEGER, switch TEXT, what TEXT, why TEXT);"
	"CREATE INDEX IF NOT EXISTS changes_by_time ON changes (at_ms);"
	"CREATE INDEX IF NOT EXISTS moves_by_time ON moves (at_ms);"
	"PRAGMA user_version = 1";

static sqlite3 *database;
static char *no_file, *failure;

static int note_version(void *version, int count, char **values, char **names)
{
	*(long *)version = strtol(values[0], NULL, 10);
	return 0;
}

/* Returns why it failed, or NULL. */
static const char *open_database(const char *path)
{
	long version = 0;

	if (sqlite3_open(path, &database) || sqlite3_exec(database, settings, NULL, NULL, NULL) ||
	    sqlite3_exec(database, "PRAGMA user_version", note_version, &version, NULL))
		return sqlite3_errmsg(database);
	if (version > FORMAT_VERSION)
		return "it is of a later release";
	return sqlite3_exec(database, schema, NULL, NULL, NULL) ? sqlite3_errmsg(database) : NULL;
}

/* Steering needs no file, so the controller runs without one. */
void store_open(const char *folder, const char *name)
{
	char *path = text_format("%s/%s.db", folder, name);
	const char *error;

	mkdir(folder, 0700);
	error = open_database(path);
	if (error) {
		no_file = text_format("jobs and history are not saved: %s: %s", path, error);
		log_line("%s", no_file);
		store_close();
	}
	free(path);
}

void store_close(void)
{
	sqlite3_stmt *statement;

	store_commit();
	while (database && (statement = sqlite3_next_stmt(database, NULL)))
		sqlite3_finalize(statement);
	sqlite3_close(database);
	database = NULL;
}

const char *store_trouble(void)
{
	return no_file ?: failure;
}

static void note_failure(void)
{
	bool is_first = !failure;

	free(failure);
	failure =
		text_format("the database of jobs and history fails: %s", sqlite3_errmsg(database));
	if (is_first)
		log_line("%s", failure);
}

/* Each is prepared once. */
static sqlite3_stmt *prepare(const char *sql)
{
	sqlite3_stmt *statement = NULL;

	while ((statement = sqlite3_next_stmt(database, statement)))
		if (!strcmp(sqlite3_sql(statement), sql))
			return statement;
	if (sqlite3_prepare_v2(database, sql, -1, &statement, NULL))
		note_failure();
	return statement;
}

sqlite3_stmt *store_query(const char *sql, const char *types, ...)
{
	sqlite3_stmt *statement;
	va_list values;

	if (!database && open_database(":memory:"))
		must_have(NULL);
	statement = prepare(sql);
	va_start(values, types);
	for (int at = 1; statement && *types; types++, at++) {
		if (*types == 'b') {
			ProtobufCBinaryData bytes = va_arg(values, ProtobufCBinaryData);

			sqlite3_bind_blob(statement, at, bytes.data, (int)bytes.len, SQLITE_STATIC);
		} else if (*types == 't') {
			sqlite3_bind_text(statement, at, va_arg(values, const char *), -1,
					  SQLITE_STATIC);
		} else {
			sqlite3_bind_int64(statement, at, (int64_t)va_arg(values, uint64_t));
		}
	}
	va_end(values);
	return statement;
}

static int step(sqlite3_stmt *statement)
{
	int status = statement ? sqlite3_step(statement) : SQLITE_ERROR;

	if (statement && status != SQLITE_ROW && status != SQLITE_DONE)
		note_failure();
	if (status != SQLITE_ROW)
		sqlite3_reset(statement);
	return status;
}

bool store_next(sqlite3_stmt *statement)
{
	return step(statement) == SQLITE_ROW;
}

int store_write(sqlite3_stmt *statement)
{
	if (sqlite3_get_autocommit(database))
		step(prepare("BEGIN"));
	return step(statement) == SQLITE_DONE ? sqlite3_changes(database) : -1;
}

bool store_commit(void)
{
	static int64_t changes_before;

	if (!database || sqlite3_get_autocommit(database))
		return true;
	if (step(prepare("COMMIT")) != SQLITE_DONE)
		return false;
	/* Something has been written, so the disk has room again. */
	if (changes_before != sqlite3_total_changes64(database)) {
		free(failure);
		failure = NULL;
	}
	changes_before = sqlite3_total_changes64(database);
	return true;
}
