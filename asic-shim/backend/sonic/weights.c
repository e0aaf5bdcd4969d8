// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Checks, for one route of each set, that the weights that zebra sends by FPM have reached
 * orchagent. It says only whether the chip has the route, and not with which weights.
 */
#include <stdlib.h>
#include <string.h>
#include <linux/rtnetlink.h>

#include "asic-shim/backend/sonic/sonic.h"
#include "asic-shim/linux/links.h"
#include "core/inline_weights.h"
#include "daemon/text.h"

/* Both sides round, and zebra leaves small corrections unwritten. */
#define ROUNDING 0.01
#define TOLERANCE (WEFT_INLINE_DEAD_BAND * WEFT_INLINE_DEAD_BAND)
/* New weights may still be on their way, and a correction may be waiting for its turn. */
#define AUDITS_OF_GRACE 3
#define AUDITS_OF_GRACE_FOR_WEIGHTS (AUDITS_OF_GRACE + WEFT_INLINE_INTERVAL_MS / 1000)
#define SETS_PER_AUDIT 64

enum finding {
	ARRIVED,
	NOT_INSTALLED,
	OTHER_MEMBERS,
	OTHER_WEIGHTS,
};

static struct problem stale, named_groups, no_groups;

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

static enum finding compare(const struct backend_group *group, const char *ports,
			    const char *weights)
{
	double total = weight_of(ports, weights, NULL), ours = 0;
	enum finding finding = ARRIVED;

	for (size_t i = 0; total > 0 && i < group->count; i++) {
		const struct link *link = links_find(group->members[i].nexthop.ifindex);
		double share = link ? weight_of(ports, weights, link->name) / total : 0;
		double wanted = link ? wanted_share(group, link->name) : 0;

		if (share == 0 && wanted > ROUNDING)
			return OTHER_MEMBERS;
		if (share > wanted * TOLERANCE + ROUNDING)
			finding = OTHER_WEIGHTS;
		ours += share;
	}
	return ours > 0 ? finding : OTHER_MEMBERS;
}

static enum finding look_at(struct backend_group *group, const struct weft_prefix *prefix)
{
	/* fpmsyncd names a host route by its address alone. */
	bool is_host = prefix->length == 8 * weft_address_size(&prefix->address);
	struct address_text key =
		is_host ? text_of_address(&prefix->address) : text_of_prefix(prefix);
	const char *name, *weights;
	const redisReply *reply;
	enum finding finding;
	uint64_t digest;

	sonic_send(SONIC_APPL, "HMGET ROUTE_TABLE%s%s ifname weight nexthop_group",
		   sonic_separator(SONIC_APPL), key.text);
	reply = sonic_receive(SONIC_APPL);
	name = sonic_text(sonic_element(reply, 2));
	if (name && *name) {
		problem_raise(&named_groups,
			      "orchagent drops a next-hop group's packets when it goes to or from "
			      "one member: configure \"no fpm use-next-hop-groups\" in FRR, and "
			      "restart its container");
		sonic_send(SONIC_APPL, "HMGET NEXTHOP_GROUP_TABLE%s%s ifname weight",
			   sonic_separator(SONIC_APPL), name);
		reply = sonic_receive(SONIC_APPL);
	}
	weights = sonic_text(sonic_element(reply, 1)) ?: "";
	finding = compare(group, sonic_text(sonic_element(reply, 0)) ?: "", weights);
	/* Weights that change are not stuck, though they may never catch up. */
	digest = weft_hash_bytes(0, weights, strlen(weights));
	if (digest != group->audited_digest)
		group->failed_audits = 0;
	group->audited_digest = digest;
	if (finding != ARRIVED)
		return finding;

	sonic_send(SONIC_APPL_STATE, "EXISTS ROUTE_TABLE%s%s", sonic_separator(SONIC_APPL_STATE),
		   key.text);
	return sonic_receive(SONIC_APPL_STATE)->integer ? ARRIVED : NOT_INSTALLED;
}

static void report(const struct backend_group *group, const struct weft_prefix *prefix,
		   enum finding finding)
{
	if (group->failed_audits <
	    (finding == OTHER_WEIGHTS ? AUDITS_OF_GRACE_FOR_WEIGHTS : AUDITS_OF_GRACE))
		return;
	if (finding == NOT_INSTALLED)
		problem_raise(&stale, "orchagent has not installed %s (path set %u)",
			      text_of_prefix(prefix).text, group->set->id);
	else
		problem_raise(&stale,
			      "APPL_DB lacks the weights of %s (path set %u): is fpmsyncd running?",
			      text_of_prefix(prefix).text, group->set->id);
}

static void check_room(void)
{
	const redisReply *reply;
	uint64_t available;

	sonic_send(SONIC_COUNTERS,
		   "HMGET CRM%sSTATS crm_stats_nexthop_group_available "
		   "crm_stats_nexthop_group_member_available",
		   sonic_separator(SONIC_COUNTERS));
	reply = sonic_receive(SONIC_COUNTERS);
	for (size_t i = 0; i < reply->elements; i++)
		if (sonic_number(sonic_element(reply, i), &available) && !available)
			problem_raise(&no_groups, "no next-hop group is free, so a route that is "
						  "reweighted may be left with one next hop");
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
	problem_clear(&no_groups);
	check_room();
	turn++;
	problem_clear(&named_groups);
	index_each (&shadow.groups, group) {
		const struct shadow_route *route = route_to_check(group);
		bool is_due = position++ % turns == turn % turns ||
			      (group->failed_audits && behind < SETS_PER_AUDIT);
		enum finding finding;

		if (!route || !is_due)
			continue;
		finding = look_at(group, &route->key.prefix);
		if (finding == ARRIVED || !sonic_is_connected()) {
			group->failed_audits = 0;
			continue;
		}
		behind++;
		group->failed_audits++;
		report(group, &route->key.prefix, finding);
	}
}
