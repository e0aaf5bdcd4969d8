// SPDX-License-Identifier: GPL-2.0-or-later
/* The SQLite database that holds the jobs and the history. Until it is opened it is in memory. */
#ifndef WEFT_CONTROLLER_STORE_H
#define WEFT_CONTROLLER_STORE_H

#include <sqlite3.h>
#include <stdbool.h>

/* Opens FOLDER/NAME.db and holds it, so the caller may then drop its privileges. */
void store_open(const char *folder, const char *name);
void store_close(void);

/* Why what it holds may not outlive us, or NULL. */
const char *store_trouble(void);

/*
 * Prepares a statement, whose text must be a literal, and binds a value for each letter of types:
 * t is a text, n a uint64_t, and b a ProtobufCBinaryData.
 */
sqlite3_stmt *store_query(const char *sql, const char *types, ...);
/* Steps to the next row. It must be called until it is false. */
bool store_next(sqlite3_stmt *statement);

/* Runs a statement that writes. Returns how many rows it changed, or -1. */
int store_write(sqlite3_stmt *statement);
/* Writes are gathered until this. False if they are lost. */
bool store_commit(void);

static inline const char *store_text(sqlite3_stmt *statement, int column)
{
	return (const char *)sqlite3_column_text(statement, column) ?: "";
}

#endif
