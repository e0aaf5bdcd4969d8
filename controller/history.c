// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <sys/param.h>

#include "bus/bus.h"
#include "daemon/text.h"
#include "controller/history.h"
#include "controller/store.h"

/* So that one switch cannot push the others' history out. */
#define MAX_EVENTS_PER_HOUR 2048
#define HOUR_MS 3600000

static bool add_change(uint64_t age_ms, const char *name, const char *what, const char *why,
		       const char *switch_time)
{
	return store_write(store_query("INSERT OR IGNORE INTO changes VALUES (?, ?, ?, ?, ?)",
				       "ntttt", bus_time_of_day_ms() - age_ms, name, what, why,
				       switch_time)) > 0;
}

void history_add(const char *name, const char *what, const char *why)
{
	add_change(0, name, what, why, NULL);
}

void history_add_routine(const char *name, const char *what, const char *why)
{
	store_write(store_query("INSERT INTO moves VALUES (?, ?, ?, ?)", "nttt",
				bus_time_of_day_ms(), name, what, why));
}

void history_add_move(const struct move *move)
{
	char *what = text_format("%s goes from %s to %s", move->what, move->from, move->to);

	history_add_routine(move->name, what, move->reason);
	free(what);
}

void history_take_report(struct reporter *reporter, uint64_t now_ms)
{
	if (now_ms - reporter->hour_began_ms >= HOUR_MS) {
		reporter->hour_began_ms = now_ms;
		reporter->events_this_hour = 0;
	}
	for (size_t i = 0; i < reporter->report->n_events; i++) {
		const Weft__Fabric__Event *event = reporter->report->events[i];

		if (reporter->events_this_hour < MAX_EVENTS_PER_HOUR)
			reporter->events_this_hour +=
				add_change(event->age_ms, reporter->name, event->what, event->why,
					   event->time);
	}
}

void history_save(uint64_t limit)
{
	store_write(store_query(
		"DELETE FROM changes WHERE rowid <= (SELECT max(rowid) FROM changes) - ?", "n",
		limit));
	store_write(store_query(
		"DELETE FROM moves WHERE rowid <= (SELECT max(rowid) FROM moves) - ?", "n", limit));
	store_commit();
}

void put_time(json_object *object, const char *key, uint64_t wall_ms)
{
	time_t seconds = (time_t)(wall_ms / 1000);
	char text[40];
	struct tm parts;
	size_t length = strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &parts));

	snprintf(text + length, sizeof(text) - length, ".%03uZ", (unsigned int)(wall_ms % 1000));
	put_text(object, key, text);
}

void history_describe(json_object *into, struct history_filter filter)
{
	uint64_t now_ms = bus_time_of_day_ms();
	sqlite3_stmt *rows = store_query(
		"SELECT at_ms, 'change', switch, what, why FROM changes"
		"  WHERE at_ms >= ?1 AND ?2 IN ('', switch) UNION ALL "
		"SELECT at_ms, 'move', switch, what, why FROM moves"
		"  WHERE ?3 AND at_ms >= ?1 AND ?2 IN ('', switch) "
		"ORDER BY at_ms DESC LIMIT ?4",
		"ntnn", filter.since_s ? now_ms - MIN(now_ms, 1000 * filter.since_s) : 0,
		filter.name, (uint64_t)filter.with_moves, filter.limit + 1);
	json_object *latest_first = json_object_new_array(), *list = put_list(into, "events");

	while (store_next(rows)) {
		json_object *row = add_row(latest_first);
		uint64_t at_ms = sqlite3_column_int64(rows, 0);

		put_time(row, "time", at_ms);
		put_number(row, "age_ms", now_ms - MIN(now_ms, at_ms));
		put_text(row, "kind", store_text(rows, 1));
		put_text(row, "switch", store_text(rows, 2));
		put_text(row, "what", store_text(rows, 3));
		put_text(row, "why", store_text(rows, 4));
	}
	put_flag(into, "more", row_count(latest_first) > filter.limit);
	for (size_t i = MIN(row_count(latest_first), filter.limit); i--;)
		json_object_array_add(list,
				      json_object_get(json_object_array_get_idx(latest_first, i)));
	json_object_put(latest_first);
}
