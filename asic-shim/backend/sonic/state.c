// SPDX-License-Identifier: GPL-2.0-or-later
/* The WEFT_ tables of STATE_DB, which SONiC's gNMI server can stream. */
#include <string.h>

#include "asic-shim/backend/sonic/sonic.h"
#include "asic-shim/linux/links.h"
#include "asic-shim/sense/sensing.h"
#include "daemon/text.h"

struct sonic_records sonic_state = {
	.db = SONIC_STATE,
	.pattern = "WEFT_*_TABLE?*",
	.all.compare = sonic_compare_names,
};

static void put_switch(char *name)
{
	size_t problems = 0;

	while (problem_at(problems))
		problems++;
	sonic_records_put(&sonic_state, name,
			  text_format("software\n%s\nroutes\n%zu\ngroups\n%zu\nacl_records\n%zu\n"
				      "problems\n%zu\nfirst_problem\n%.*s\n",
				      WEFT_SOFTWARE, shadow.routes.count, shadow.groups.count,
				      sonic_acl.all.count, problems,
				      (int)strcspn(problem_at(0) ?: "", "\n"),
				      problem_at(0) ?: ""));
}

static void put_port(const struct sonic_port *port)
{
	struct weft_congestion congestion = sensing_read(port->ifindex).congestion;
	const struct shadow_port *served = index_find(&shadow.ports, port);
	struct text text;

	fprintf(text_open(&text), "class\n%u\n", served ? served->port_class.class_id : 0);
	if (congestion.present)
		fprintf(text.file, "congestion_permille\n%u\n", congestion.permille);
	sonic_records_put(
		&sonic_state,
		text_format("WEFT_PORT_TABLE%s%s", sonic_separator(SONIC_STATE), port->name),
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
	sonic_records_put(&sonic_state,
			  text_format("WEFT_GROUP_TABLE%s%u%s%u", separator, group->set->id,
				      separator, group->class_id),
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
		sonic_records_adopt(&sonic_state);

	sonic_records_begin(&sonic_state);
	put_switch(name);
	index_each (&sonic_ports, port)
		if (port->physical || port->bundle)
			put_port(port);
	index_each (&shadow.groups, group)
		if (group->in_service)
			put_group(group);
	sonic_records_flush(&sonic_state);
}
