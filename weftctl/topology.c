// SPDX-License-Identifier: GPL-2.0-or-later
/* "weftctl topology": the cables, as a table or as a plan that "check" takes. */
#include <stdio.h>
#include <string.h>

#include "weftctl/table.h"
#include "weftctl/weftctl.h"

static const struct column columns[] = {
	{ "Switch", "switch", CELL_TEXT },
	{ "Tier", "tier", CELL_TEXT },
	{ "Port", "port", CELL_TEXT },
	{ "Neighbor", "neighbor", CELL_TEXT },
	{ "Its port", "neighbor_port", CELL_TEXT },
	{ "Speed", "speed_bytes_per_s", CELL_RATE },
	{ "State", "up", CELL_UP },
	{ 0 },
};

/* Each cable once, from the end whose name comes first. The caller frees the list. */
static json_object *cables_of(const json_object *switches)
{
	json_object *cables = json_object_new_array(), *node, *link;

	for_each_row (node, switches)
		for_each_row (link, get(node, "links")) {
			if (*get_text(link, "neighbor_port") &&
			    strcmp(get_text(link, "neighbor"), get_text(node, "name")) < 0)
				continue;
			put_text(link, "switch", get_text(node, "name"));
			put_text(link, "tier", get_text(node, "tier"));
			json_object_array_add(cables, json_object_get(link));
		}
	return cables;
}

/* Graphviz cannot escape a backslash. */
static void print_quoted(const char *text)
{
	putchar('"');
	for (; *text; text++)
		printf(*text == '"' ? "\\%c" : "%c", *text == '\\' ? '?' : *text);
	putchar('"');
}

static void print_end(const char *before, const char *name, const char *port)
{
	fputs(before, stdout);
	print_quoted(name);
	if (!*port)
		return;
	putchar(':');
	print_quoted(port);
}

static void print_dot(const json_object *cables)
{
	const json_object *cable;

	puts("graph fabric {");
	for_each_row (cable, cables) {
		print_end("  ", get_text(cable, "switch"), get_text(cable, "port"));
		print_end(" -- ", get_text(cable, "neighbor"), get_text(cable, "neighbor_port"));
		puts(get_flag(cable, "up") ? ";" : " [style=dashed];");
	}
	puts("}");
}

int run_topology(char **words)
{
	json_object *answer, *cables;
	int status = EXIT_SUCCESS;

	if (options.json + options.slurm + options.dot > 1)
		fail(EXIT_USAGE, "give only one of --json, --slurm and --dot");
	if (*words && !options.slurm)
		fail(EXIT_USAGE, "hosts are for --slurm");
	answer = ask_plainly(WEFT__FABRIC__REQUEST__COMMAND__TOPOLOGY);
	if (!row_count(get(answer, "switches")))
		fail(EXIT_NO_ANSWER, "no switch has reported");
	if (options.slurm) {
		status = print_for_slurm(get(answer, "switches"), words);
	} else if (!print_json(answer)) {
		cables = cables_of(get(answer, "switches"));
		if (options.dot)
			print_dot(cables);
		else
			print_table(cables, columns);
		json_object_put(cables);
	}
	json_object_put(answer);
	return status;
}
