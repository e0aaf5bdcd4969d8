// SPDX-License-Identifier: GPL-2.0-or-later
/* "weftctl check" */
#include <inttypes.h>
#include <stdio.h>

#include "weftctl/table.h"
#include "weftctl/weftctl.h"

static const struct column finding_columns[] = {
	{ "Severity", "severity", CELL_TEXT },
	{ "Switch", "switch", CELL_TEXT },
	{ "Code", "code", CELL_TEXT },
	{ "What", "text", CELL_TEXT },
	{ 0 },
};

static void print_remedies(const json_object *findings)
{
	json_object *seen = json_object_new_object(), *finding;

	for_each_row (finding, findings) {
		const char *code = get_text(finding, "code");

		if (get(seen, code))
			continue;
		printf("%s%s: %s\n", json_object_object_length(seen) ? "" : "\n", code,
		       get_text(finding, "remedy"));
		json_object_object_add(seen, code, json_object_new_boolean(true));
	}
	if (row_count(findings))
		putchar('\n');
	json_object_put(seen);
}

int run_check(char **words)
{
	json_object *check;
	bool ok;

	if (*words)
		fail(EXIT_USAGE, "check takes no argument: give a Graphviz file with --topology");
	check = ask_plainly(WEFT__FABRIC__REQUEST__COMMAND__CHECK);
	if (options.plan)
		check_cabling(check, options.plan);
	ok = !get_number(check, "problems");
	put_flag(check, "ok", ok);
	if (!print_json(check)) {
		print_table(get(check, "findings"), finding_columns);
		print_remedies(get(check, "findings"));
		printf("Switches reporting: %" PRIu64 ", problems: %" PRIu64 ", warnings: %" PRIu64
		       "\n",
		       get_number(check, "reporting"), get_number(check, "problems"),
		       get_number(check, "warnings"));
	}
	json_object_put(check);
	return ok ? EXIT_SUCCESS : EXIT_FOUND;
}
