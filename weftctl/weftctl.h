// SPDX-License-Identifier: GPL-2.0-or-later
/* The options and the commands. */
#ifndef WEFTCTL_H
#define WEFTCTL_H

#include <stdlib.h>

#include "daemon/arguments.h"
#include "daemon/json.h"
#include "protocol/fabric.h"

/* Beside EXIT_SUCCESS and EXIT_USAGE */
#define EXIT_FOUND 1
#define EXIT_NO_ANSWER 3

extern struct options {
	const char *credentials, *servers, *hosts;
	const char *plan, *since, *switch_name;
	const char *name, *user, *priority;
	bool json, moves, slurm, dot;
} options;

/* Each takes the words after its name, up to a NULL, and returns the exit status. */
int run_check(char **words);
int run_events(char **words);
int run_job(char **words);
int run_topology(char **words);
int run_trace(char **words);

__attribute__((noreturn, format(printf, 2, 3))) void fail(int status, const char *format, ...);

/* The file's text without a byte-order mark. The caller frees it. */
char *read_text(const char *path);

/* client.c. It fails on an error. The caller frees the answer. */
json_object *ask(Weft__Fabric__Request *request);
json_object *ask_plainly(Weft__Fabric__Request__Command command);

/* cabling.c. Adds to the answer of a check what differs from the plan, a Graphviz file. */
void check_cabling(json_object *check, const char *plan);

/* slurm.c. Returns the exit status. With no words, it takes all of the hosts file. */
int print_for_slurm(const json_object *switches, char **words);

/* hosts.c. Each list is of texts, and lasts. A host that is not found has none. */
json_object *addresses_of(const char *host);
json_object *hosts_in_file(void);
/* The hosts that the words name, with or without commas between. The caller frees the list. */
json_object *hosts_in_words(char **words);

#endif
