// SPDX-License-Identifier: GPL-2.0-or-later
/* What has happened in the fabric, by our own clock. Moves are many, and push no change out. */
#ifndef WEFT_CONTROLLER_HISTORY_H
#define WEFT_CONTROLLER_HISTORY_H

#include "daemon/json.h"
#include "controller/moves.h"
#include "controller/switches.h"

/* name is that of a switch, or empty. */
void history_add(const char *name, const char *what, const char *why);
/* These count as moves. */
void history_add_routine(const char *name, const char *what, const char *why);
void history_add_move(const struct move *move);
/* Takes the events of its latest report that are new. */
void history_take_report(struct reporter *reporter, uint64_t now_ms);

/* Forgets all but the latest so many of each kind, and saves the rest. */
void history_save(uint64_t limit);

struct history_filter {
	uint64_t since_s; /* or 0 for all */
	const char *name; /* or empty for all */
	bool with_moves;
	uint64_t limit;
};

/* Puts "events", oldest first, and "more" if older ones are past the limit. */
void history_describe(json_object *into, struct history_filter filter);

/* As RFC 3339 has it, in UTC. */
void put_time(json_object *object, const char *key, uint64_t wall_ms);

#endif
