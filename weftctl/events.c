// SPDX-License-Identifier: GPL-2.0-or-later
/* "weftctl events" */
#include <stdio.h>
#include <string.h>

#include "weftctl/table.h"
#include "weftctl/weftctl.h"

static const struct column columns[] = {
	{ "Time", "time", CELL_TEXT },
	{ "Switch", "switch", CELL_TEXT },
	{ "What", "what", CELL_TEXT },
	{ "Why", "why", CELL_TEXT },
	{ 0 },
};

/* Such as "10m" or "1h30m". */
static uint32_t seconds_in(const char *text)
{
	static const char units[] = "smhd";
	static const double unit_s[] = { 1, 60, 3600, 86400 };
	const char *rest = text;
	double seconds = 0;

	while (*rest) {
		char *end;
		double number = strtod(rest, &end);
		const char *unit = *end ? strchr(units, *end) : NULL;

		if (end == rest || !unit || !(number >= 0))
			break;
		seconds += number * unit_s[unit - units];
		rest = end + 1;
	}
	if (*rest || !(seconds >= 1 && seconds <= UINT32_MAX))
		fail(EXIT_USAGE, "--since takes a time such as 90s, 10m, 2h or 7d, not \"%s\"",
		     text);
	return (uint32_t)seconds;
}

int run_events(char **words)
{
	Weft__Fabric__Request request = WEFT__FABRIC__REQUEST__INIT;
	char name[FABRIC_MAX_TEXT + 1];
	json_object *answer;

	if (*words)
		fail(EXIT_USAGE, "events takes no argument; see --since and --switch");
	fabric_copy_text(name, options.switch_name ?: "");
	request.command = WEFT__FABRIC__REQUEST__COMMAND__EVENTS;
	request.since_s = seconds_in(options.since ?: "1h");
	request.switch_name = name;
	request.with_moves = options.moves;
	answer = ask(&request);
	if (!print_json(answer)) {
		print_table(get(answer, "events"), columns);
		if (get_flag(answer, "more"))
			printf("Only the latest %zu are shown.\n",
			       row_count(get(answer, "events")));
		else if (!row_count(get(answer, "events")))
			printf("No events in the last %s.\n", options.since ?: "1h");
	}
	json_object_put(answer);
	return EXIT_SUCCESS;
}
