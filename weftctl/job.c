// SPDX-License-Identifier: GPL-2.0-or-later
/* "weftctl job" */
#include <stdio.h>
#include <string.h>

#include "core/priority.h"
#include "daemon/system.h"
#include "weftctl/table.h"
#include "weftctl/weftctl.h"

static const struct column job_columns[] = {
	{ "Job", "id", CELL_TEXT },
	{ "Name", "name", CELL_TEXT },
	{ "User", "user", CELL_TEXT },
	{ "Priority", "priority", CELL_TEXT },
	{ "Hosts", "total_hosts", CELL_TEXT },
	{ "Flows", "total_flows", CELL_TEXT },
	{ "Sends", "bytes_per_s", CELL_RATE },
	{ "Held back by", "cause", CELL_TEXT },
	{ 0 },
};

static const struct column host_columns[] = {
	{ "Host", "name", CELL_TEXT },
	{ "Leaf", "leaf", CELL_TEXT },
	{ "Sends", "bytes_per_s", CELL_RATE },
	{ 0 },
};

static const struct column flow_columns[] = {
	{ "Flow", "flow", CELL_TEXT },
	{ "From", "switch", CELL_TEXT },
	{ "By", "port", CELL_TEXT },
	{ "To", "to", CELL_TEXT },
	{ "Rate", "bytes_per_s", CELL_RATE },
	{ "Placed by", "placed_by", CELL_TEXT },
	{ 0 },
};

static const struct column link_columns[] = {
	{ "Switch", "switch", CELL_TEXT },
	{ "Port", "port", CELL_TEXT },
	{ "Way", "direction", CELL_TEXT },
	{ "Load", "sent_bytes_per_s", CELL_LOAD },
	{ "This job", "own_bytes_per_s", CELL_RATE },
	{ "Others", "others_bytes_per_s", CELL_RATE },
	{ 0 },
};

static json_object *ask_of_job(Weft__Fabric__Request__Command command, Weft__Fabric__Job *job)
{
	Weft__Fabric__Request request = WEFT__FABRIC__REQUEST__INIT;

	request.command = command;
	request.job = job;
	return ask(&request);
}

static int list_jobs(void)
{
	json_object *answer = ask_plainly(WEFT__FABRIC__REQUEST__COMMAND__JOB_LIST);

	if (!print_json(answer)) {
		print_table(get(answer, "jobs"), job_columns);
		if (!row_count(get(answer, "jobs")))
			puts("No jobs.");
	}
	json_object_put(answer);
	return EXIT_SUCCESS;
}

static void print_part(const json_object *rows, const struct column *columns)
{
	print_table(rows, columns);
	if (row_count(rows))
		putchar('\n');
}

/* The verdict comes last, where a long output leaves it on the screen. */
static void print_job(json_object *job)
{
	json_object *just_it = json_object_new_array(), *causes = get(job, "causes");

	json_object_array_add(just_it, json_object_get(job));
	print_part(just_it, job_columns);
	json_object_put(just_it);
	print_part(get(job, "hosts"), host_columns);
	print_part(get(job, "flows"), flow_columns);
	print_part(get(job, "links"), link_columns);
	for (size_t i = 1; i < row_count(causes); i++)
		printf("Less likely: %s\n",
		       get_text(json_object_array_get_idx(causes, i), "verdict"));
	puts(get_text(job, "verdict"));
}

static int show_job(Weft__Fabric__Job *job)
{
	json_object *answer = ask_of_job(WEFT__FABRIC__REQUEST__COMMAND__JOB_SHOW, job);
	bool is_well = !strcmp(get_text(answer, "cause"), "none");

	if (!print_json(answer))
		print_job(answer);
	json_object_put(answer);
	return is_well ? EXIT_SUCCESS : EXIT_FOUND;
}

/* The hosts go in batches, each of which adds to the job. */
static void send_batch(Weft__Fabric__Job *job)
{
	json_object_put(ask_of_job(WEFT__FABRIC__REQUEST__COMMAND__JOB_ADD, job));
	job->n_addresses = 0;
}

static void add_address(Weft__Fabric__Job *job, const char *host, const char *address)
{
	static struct {
		Weft__Fabric__HostAddress message;
		char host[FABRIC_MAX_TEXT + 1];
		uint8_t address[16];
	} entries[FABRIC_MAX_ADDRESSES], *entry;
	static Weft__Fabric__HostAddress *list[FABRIC_MAX_ADDRESSES];

	if (job->n_addresses == FABRIC_MAX_ADDRESSES)
		send_batch(job);
	entry = &entries[job->n_addresses];
	weft__fabric__host_address__init(&entry->message);
	fabric_copy_text(entry->host, host);
	entry->message.host = entry->host;
	entry->message.address = fabric_address_parse(address, entry->address);
	job->addresses = list;
	list[job->n_addresses++] = &entry->message;
}

/* A host that is not found does not keep the job from being added. */
static int add_job(Weft__Fabric__Job *job, char **words)
{
	static char name[FABRIC_MAX_TEXT + 1], user[FABRIC_MAX_TEXT + 1];
	json_object *hosts = hosts_in_words(words), *answer = json_object_new_object();
	json_object *unknown = put_list(answer, "unknown_hosts"), *host, *address;
	int status;

	fabric_copy_text(job->name = name, options.name ?: "");
	fabric_copy_text(job->user = user, options.user ?: "");
	job->sets_priority = options.priority != NULL;
	job->priority = parse_number("priority", options.priority ?: "0", 0, WEFT_MAX_PRIORITY);
	for_each_row (host, hosts) {
		const char *text = json_object_get_string(host);

		for_each_row (address, addresses_of(text))
			add_address(job, text, json_object_get_string(address));
		if (row_count(addresses_of(text)))
			continue;
		log_line("\"%s\" is neither an address nor a known host", text);
		json_object_array_add(unknown, json_object_get(host));
	}
	send_batch(job);
	print_json(answer);
	status = row_count(unknown) ? EXIT_FOUND : EXIT_SUCCESS;
	json_object_put(answer);
	json_object_put(hosts);
	return status;
}

static int remove_job(Weft__Fabric__Job *job)
{
	json_object *answer = ask_of_job(WEFT__FABRIC__REQUEST__COMMAND__JOB_REMOVE, job);

	print_json(answer);
	json_object_put(answer);
	return EXIT_SUCCESS;
}

static bool take_word(char ***words, const char *word)
{
	bool is_there = **words && !strcmp(**words, word);

	*words += is_there;
	return is_there;
}

int run_job(char **words)
{
	Weft__Fabric__Job job = WEFT__FABRIC__JOB__INIT;
	bool adds = take_word(&words, "add"), removes = !adds && take_word(&words, "remove");
	char id[FABRIC_MAX_TEXT + 1];

	if (!adds && (options.name || options.user || options.priority))
		fail(EXIT_USAGE, "--name, --user and --priority are for \"job add\"");
	if (!adds && !removes && !take_word(&words, "show") &&
	    (!words[0] || (!strcmp(words[0], "list") && !words[1])))
		return list_jobs();
	if (!words[0] || (!adds && words[1]))
		fail(EXIT_USAGE, "give one job's ID");
	fabric_copy_text(job.id = id, words[0]);
	if (!*id || strcmp(id, words[0]) != 0)
		fail(EXIT_USAGE, "a job's ID has 1 to %d printable ASCII characters",
		     FABRIC_MAX_TEXT);
	if (adds)
		return add_job(&job, words + 1);
	return removes ? remove_job(&job) : show_job(&job);
}
