// SPDX-License-Identifier: GPL-2.0-or-later
/* The WEFT_ tables of STATE_DB, which SONiC's gNMI server can stream. */
#include <stdlib.h>
#include <string.h>

#include "asic-shim/backend/sonic/sonic.h"
#include "asic-shim/linux/links.h"
#include "asic-shim/sense/sensing.h"
#include "daemon/text.h"

struct record {
	char *name;
	char *fields;
	bool wanted, written;
};

static struct index records = { .compare = sonic_compare_names };

static void adopt(const char *name)
{
	sonic_intern(&records, text_format("%s", name), sizeof(struct record));
}

void sonic_state_adopt(void)
{
	struct record *record;

	index_each (&records, record)
		record->written = false;
	sonic_scan(SONIC_STATE, "WEFT_*_TABLE?*", adopt);
}

/* Takes over both strings. */
static void put(char *name, char *fields)
{
	struct record *record = sonic_intern(&records, name, sizeof(*record));

	record->written &= record->fields && !strcmp(record->fields, fields);
	free(record->fields);
	record->fields = fields;
	record->wanted = true;
}

/* Writes the differences. What has not been put since the last time is removed. */
static void flush(void)
{
	struct record *record;

	sonic_send(SONIC_STATE, "MULTI");
	index_each (&records, record) {
		if (!record->wanted || !record->written)
			sonic_send(SONIC_STATE, "DEL %s", record->name);
		if (!record->wanted) {
			free(record->fields);
			sonic_forget(&records, record);
			continue;
		}
		if (!record->written)
			sonic_send_fields(SONIC_STATE, record->name, record->fields);
		record->written = true;
		record->wanted = false;
	}
	sonic_send(SONIC_STATE, "EXEC");
	sonic_drain(SONIC_STATE);
}

void sonic_state_withdraw(void)
{
	flush();
}

static void put_switch(char *name)
{
	size_t problems = 0;

	while (problem_at(problems))
		problems++;
	put(name,
	    text_format("software\n%s\nroutes\n%zu\ngroups\n%zu\nacl_records\n%zu\n"
			"problems\n%zu\nfirst_problem\n%.*s\n",
			WEFT_SOFTWARE, shadow.routes.count, shadow.groups.count, sonic_acl_count(),
			problems, (int)strcspn(problem_at(0) ?: "", "\n"), problem_at(0) ?: ""));
}

static void put_port(const struct sonic_port *port)
{
	struct weft_congestion congestion = sensing_read(port->ifindex).congestion;
	const struct shadow_port *served = index_find(&shadow.ports, port);
	struct text text;

	fprintf(text_open(&text), "class\n%u\n", served ? served->port_class.class_id : 0);
	if (congestion.present)
		fprintf(text.file, "congestion_permille\n%u\n", congestion.permille);
	put(text_format("WEFT_PORT_TABLE%s%s", sonic_separator(SONIC_STATE), port->name),
	    text_close(&text));
}

static void put_group(const struct backend_group *group)
{
	static const char *const columns[] = { "nexthop", "ifname", "weight" };
	const char *separator = sonic_separator(SONIC_STATE);
	struct text text;

	text_open(&text);
	for (size_t column = 0; column < sizeof(columns) / sizeof(*columns); column++) {
		fprintf(text.file, "%s\n", columns[column]);
		for (size_t i = 0; i < group->count; i++) {
			const struct shadow_member *member = &group->members[i];
			const struct link *link = links_find(member->nexthop.ifindex);

			fputs(i ? "," : "", text.file);
			if (column == 0)
				fputs(text_of_address(&member->nexthop.gateway).text, text.file);
			else if (column == 1)
				fputs(link ? link->name : "", text.file);
			else
				fprintf(text.file, "%u", member->buckets);
		}
		fputc('\n', text.file);
	}
	put(text_format("WEFT_GROUP_TABLE%s%u%s%u", separator, group->set->id, separator,
			group->class_id),
	    text_close(&text));
}

void sonic_state_publish(void)
{
	char *name = text_format("WEFT_SWITCH_TABLE%sglobal", sonic_separator(SONIC_STATE));
	const struct backend_group *group;
	const struct sonic_port *port;

	/* A reload of SONiC's configuration may flush the database. */
	sonic_send(SONIC_STATE, "EXISTS %s", name);
	if (!sonic_receive(SONIC_STATE)->integer)
		sonic_state_adopt();

	put_switch(name);
	index_each (&sonic_ports, port)
		if (port->physical || port->bundle)
			put_port(port);
	index_each (&shadow.groups, group)
		if (group->in_service)
			put_group(group);
	flush();
}
