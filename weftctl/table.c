// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "core/bandwidth.h"
#include "daemon/text.h"
#include "weftctl/table.h"
#include "weftctl/weftctl.h"

#define MAX_COLUMNS 12

/* The caller frees it. */
static char *cell_of(const json_object *row, const struct column *column)
{
	uint64_t number = get_number(row, column->key),
		 speed = get_number(row, "speed_bytes_per_s");
	struct weft_bandwidth_text rate = weft_bandwidth_format(weft_bandwidth_of(number));

	if (!*get_text(row, column->key))
		return text_format("-");
	switch (column->cell) {
	case CELL_LOAD:
		if (speed)
			return text_format("%.0f%% of %s", 100.0 * (double)number / (double)speed,
					   weft_bandwidth_format(weft_bandwidth_of(speed)).text);
		return text_format("%s", rate.text);
	case CELL_RATE:
		return text_format("%s", rate.text);
	case CELL_LOSS:
		return number ? text_format("%.2g%%", (double)number / 1e4) : text_format("none");
	case CELL_UP:
		return text_format(get_flag(row, column->key) ? "up" : "down");
	default:
		return text_format("%s", get_text(row, column->key));
	}
}

static void print_cell(const struct column *column, int width, const char *text)
{
	if (column[1].title)
		printf("%-*s  ", width, text);
	else
		puts(text);
}

void print_table(const json_object *rows, const struct column *columns)
{
	int widths[MAX_COLUMNS] = { 0 };
	const json_object *row;

	for (size_t i = 0; columns[i].title && row_count(rows); i++) {
		widths[i] = (int)strlen(columns[i].title);
		for_each_row (row, rows) {
			char *text = cell_of(row, &columns[i]);

			widths[i] = MAX(widths[i], (int)strlen(text));
			free(text);
		}
		print_cell(&columns[i], widths[i], columns[i].title);
	}
	for_each_row (row, rows)
		for (size_t i = 0; columns[i].title; i++) {
			char *text = cell_of(row, &columns[i]);

			print_cell(&columns[i], widths[i], text);
			free(text);
		}
}

bool print_json(json_object *answer)
{
	if (options.json)
		puts(json_object_to_json_string_ext(
			answer, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_NOSLASHESCAPE));
	return options.json;
}
