// SPDX-License-Identifier: GPL-2.0-or-later
/* weftctl: asks weft-controller about a whole fabric, and tells it of jobs. */
#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "bus/bus.h"
#include "core/arrays.h"
#include "daemon/system.h"
#include "weftctl/weftctl.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct options options = { .credentials = "/etc/weft/operator" };

static const char usage[] =
	"Usage: weftctl [OPTION]... COMMAND [ARGUMENT]...\n"
	"Asks weft-controller about a whole fabric, and tells it of jobs.\n"
	"\n"
	"Commands:\n"
	"  check                     every switch's problems and warnings\n"
	"  trace SOURCE DESTINATION  each hop of a packet; then udp or tcp and two ports,\n"
	"                            and any of dscp N, qp N and from SWITCH\n"
	"  events                    failures, returns, drains and modes\n"
	"  topology [HOST]...        the cables\n"
	"  job [list]                the jobs\n"
	"  job [show] ID             a job's hosts, flows and links, and what holds it back\n"
	"  job add ID HOST...        add a job, or add to one\n"
	"  job remove ID             remove one\n"
	"\n"
	"Options:\n"
	"      --credentials DIR     an operator's or a controller's (default\n"
	"                            $WEFT_CREDENTIALS, or /etc/weft/operator)\n"
	"      --nats HOST[:PORT]    the NATS servers, if not those in DIR/servers\n"
	"      --hosts FILE          the hosts' addresses in the fabric, written as in\n"
	"                            /etc/hosts (default /etc/weft/hosts)\n"
	"      --json                print JSON in place of tables\n"
	"      --topology FILE       check: compare the cables with this Graphviz file\n"
	"      --since TIME          events: how far back, as 90s, 10m, 2h or 7d (default 1h)\n"
	"      --switch NAME         events: only this switch's\n"
	"      --moves               events: the controller's moves, and jobs, too\n"
	"      --slurm               topology: as Slurm's topology.conf\n"
	"      --dot                 topology: as a Graphviz file\n"
	"      --name TEXT           job add: its name\n"
	"      --user TEXT           job add: its user\n"
	"      --priority N          job add: from 0, the default, to 7, the highest\n"
	"  -h, --help                show this help\n"
	"  -v, --version             show the version\n";

static const struct command {
	const char *name;
	int (*run)(char **words);
} commands[] = {
	{ "check", run_check },	      { "events", run_events }, { "job", run_job },
	{ "topology", run_topology }, { "trace", run_trace },
};

static const struct setting {
	const char *name, *command; /* NULL if it is for all */
	const char **value;
	bool *flag;
} settings[] = {
	{ "credentials", NULL, .value = &options.credentials },
	{ "nats", NULL, .value = &options.servers },
	{ "hosts", NULL, .value = &options.hosts },
	{ "json", NULL, .flag = &options.json },
	{ "topology", "check", .value = &options.plan },
	{ "since", "events", .value = &options.since },
	{ "switch", "events", .value = &options.switch_name },
	{ "moves", "events", .flag = &options.moves },
	{ "slurm", "topology", .flag = &options.slurm },
	{ "dot", "topology", .flag = &options.dot },
	{ "name", "job", .value = &options.name },
	{ "user", "job", .value = &options.user },
	{ "priority", "job", .value = &options.priority },
};

void fail(int status, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	log_line("%s", text);
	if (options.json) {
		json_object *error = json_object_new_object();

		put_text(error, "error", text);
		puts(json_object_to_json_string(error));
		json_object_put(error);
	}
	/* The threads of libnats may be running, and must not see OpenSSL cleaned up. */
	fflush(NULL);
	_Exit(status);
}

char *read_text(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t room = 0;
	ssize_t length = file ? getdelim(&text, &room, '\0', file) : -1;

	if (!file || ferror(file))
		fail(EXIT_USAGE, "cannot read %s: %s", path, strerror(errno));
	fclose(file);
	if (length <= 0) {
		free(text);
		return must_calloc(1, 1);
	}
	if (!text[length - 1])
		fail(EXIT_USAGE, "%s has NUL characters, as UTF-16 does: save it as UTF-8", path);
	if (!strncmp(text, BYTE_ORDER_MARK, 3))
		memmove(text, text + 3, length - 2);
	return text;
}

static void parse_options(int argc, char **argv)
{
	struct option known[COUNT(settings) + 3] = {
		[COUNT(settings)] = { "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'v' },
	};
	int letter, which;

	for (size_t i = 0; i < COUNT(settings); i++)
		known[i] = (struct option){ settings[i].name, !!settings[i].value, NULL, 0 };
	while ((letter = getopt_long(argc, argv, "hv", known, &which)) != -1) {
		if (letter == '?')
			fail(EXIT_USAGE, "see --help");
		if (letter) {
			fputs(letter == 'h' ? usage : "weftctl (Weft) " WEFT_VERSION "\n", stdout);
			exit(EXIT_SUCCESS);
		}
		if (settings[which].value)
			*settings[which].value = optarg;
		else
			*settings[which].flag = true;
	}
}

static const struct command *find_command(const char *name)
{
	const struct command *command = commands;

	if (!name)
		fail(EXIT_USAGE, "give a command; see --help");
	while (strcmp(command->name, name) != 0)
		if (++command == commands + COUNT(commands))
			fail(EXIT_USAGE, "unknown command \"%s\"; see --help", name);
	for (const struct setting *each = settings; each < settings + COUNT(settings); each++)
		if (each->command && strcmp(each->command, name) != 0 &&
		    (each->value ? !!*each->value : *each->flag))
			fail(EXIT_USAGE, "--%s is for the command \"%s\"", each->name,
			     each->command);
	return command;
}

int main(int argc, char **argv)
{
	int status;

	log_name = "weftctl";
	options.credentials = getenv("WEFT_CREDENTIALS") ?: options.credentials;
	parse_options(argc, argv);
	status = find_command(argv[optind])->run(&argv[optind + 1]);
	if (fflush(stdout) && errno != EPIPE)
		fail(EXIT_NO_ANSWER, "cannot write: %s", strerror(errno));
	_Exit(status);
}
