// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints JSON, as it is or as tables. */
#ifndef WEFTCTL_TABLE_H
#define WEFTCTL_TABLE_H

#include "daemon/json.h"

enum cell {
	CELL_TEXT,
	CELL_RATE,
	CELL_LOAD, /* of a link: its rate, and that as a part of speed_bytes_per_s */
	CELL_LOSS,
	CELL_UP,
};

struct column {
	const char *title, *key;
	enum cell cell;
};

/* The columns end with one that has no title. No rows print nothing. */
void print_table(const json_object *rows, const struct column *columns);

/* With --json it prints the answer, and is true. */
bool print_json(json_object *answer);

#endif
