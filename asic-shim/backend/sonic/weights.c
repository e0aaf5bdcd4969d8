// SPDX-License-Identifier: GPL-2.0-or-later
/* Checks, for one route of each set, that the weights zebra sends by FPM have reached APPL_DB. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <linux/rtnetlink.h>

#include "asic-shim/backend/sonic/sonic.h"
#include "asic-shim/linux/links.h"
#include "daemon/text.h"

/* Both sides round to 8 bits, and fpmsyncd reads an inline weight one too low. */
#define TOLERANCE 0.01
/* New weights may still be on their way. */
#define AUDITS_OF_GRACE 3
#define SETS_PER_AUDIT 64

static struct problem stale;

static double wanted_share(const struct backend_group *group, const char *port)
{
	uint32_t buckets = 0;

	for (size_t i = 0; i < group->count; i++) {
		const struct link *link = links_find(group->members[i].nexthop.ifindex);

		if (link && !strcmp(link->name, port))
			buckets += group->members[i].buckets;
	}
	return (double)buckets / (double)group->size;
}

/* Returns one port's weight, or with NULL the total. Without a list of weights, each is 1. */
static double weight_of(const char *ports, const char *weights, const char *port)
{
	double sum = 0;

	while (*ports) {
		size_t length = strcspn(ports, ",");

		if (!port || (strlen(port) == length && !strncmp(ports, port, length)))
			sum += *weights ? (double)strtoul(weights, NULL, 10) : 1;
		ports += length + (ports[length] == ',');
		weights += strcspn(weights, ",");
		weights += *weights == ',';
	}
	return sum;
}

static bool agrees(const struct backend_group *group, const char *ports, const char *weights)
{
	double total = weight_of(ports, weights, NULL);

	for (size_t i = 0; total > 0 && i < group->count; i++) {
		const struct link *link = links_find(group->members[i].nexthop.ifindex);

		if (link && fabs(weight_of(ports, weights, link->name) / total -
				 wanted_share(group, link->name)) > TOLERANCE)
			return false;
	}
	return total > 0;
}

static bool has_arrived(const struct backend_group *group, const struct weft_prefix *prefix)
{
	/* fpmsyncd names a host route by its address alone. */
	bool is_host = prefix->length == 8 * weft_address_size(&prefix->address);
	struct address_text key =
		is_host ? text_of_address(&prefix->address) : text_of_prefix(prefix);
	const redisReply *reply;
	const char *name;

	sonic_send(SONIC_APPL, "HMGET ROUTE_TABLE%s%s ifname weight nexthop_group",
		   sonic_separator(SONIC_APPL), key.text);
	reply = sonic_receive(SONIC_APPL);
	name = sonic_text(sonic_element(reply, 2));
	if (name && *name) {
		sonic_send(SONIC_APPL, "HMGET NEXTHOP_GROUP_TABLE%s%s ifname weight",
			   sonic_separator(SONIC_APPL), name);
		reply = sonic_receive(SONIC_APPL);
	}
	return agrees(group, sonic_text(sonic_element(reply, 0)) ?: "",
		      sonic_text(sonic_element(reply, 1)) ?: "");
}

/* NULL if there is nothing to compare. */
static const struct shadow_route *route_to_check(const struct backend_group *group)
{
	const struct shadow_route *route = LIST_FIRST(&group->set->routes);

	if (!route || route->key.table != RT_TABLE_MAIN ||
	    group != shadow_outcome(group->set, WEFT_DEFAULT_CLASS).group)
		return NULL;
	return route;
}

/* The sets take turns, and one that is behind is looked at every time. */
void sonic_weights_audit(void)
{
	size_t turns = shadow.groups.count / SETS_PER_AUDIT + 1, position = 0, behind = 0;
	struct backend_group *group;
	static size_t turn;

	problem_clear(&stale);
	turn++;
	index_each (&shadow.groups, group) {
		const struct shadow_route *route = route_to_check(group);
		bool is_due = position++ % turns == turn % turns ||
			      (group->failed_audits && behind < SETS_PER_AUDIT);

		if (!route || !is_due)
			continue;
		if (has_arrived(group, &route->key.prefix) || !sonic_is_connected()) {
			group->failed_audits = 0;
			continue;
		}
		behind++;
		if (++group->failed_audits >= AUDITS_OF_GRACE)
			problem_raise(
				&stale,
				"APPL_DB lacks the weights of %s (path set %u): is fpmsyncd running?",
				text_of_prefix(&route->key.prefix).text, group->set->id);
	}
}
