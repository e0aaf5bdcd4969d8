// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A placed flow is one exact entry, above the classes. An ACL cannot match a table or a class, so
 * the entry matches the flow's port and DSCP too: with those, the rules can give it no other.
 */
#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "asic-shim/backend/sonic/acl.h"
#include "asic-shim/linux/links.h"
#include "daemon/text.h"

/* The least that is left free in a table whose room is known. */
#define SPARE_ENTRIES 8
#define STOCK_POLL_MS 10000
#define REFUSAL_HOLDS_MS 30000

struct redirect {
	struct backend_redirect wanted;
	struct weft_nexthop refused;
	uint64_t refused_until_ms; /* or 0 */
	bool lacks_room;
	bool removed; /* only its refusal is remembered */
};

static struct index redirects = { .compare = index_compare_u64 };
static bool changed, has_counters;
static struct problem left_out = { .is_warning = true }, slow_counters = { .is_warning = true };

static struct sonic_table *table_of(const struct backend_redirect *redirect)
{
	return &sonic_tables[redirect->key.source.family == WEFT_IPV6];
}

static bool can_match(const struct backend_redirect *redirect)
{
	const struct sonic_port *port = index_find(&sonic_ports, &redirect->packet.ifindex);
	const struct shadow_port *served = port ? index_find(&shadow.ports, port) : NULL;
	struct weft_flow packet = redirect->packet;
	struct backend_trace trace = { .class_id = WEFT_DEFAULT_CLASS };

	if (!served || !port->physical || !redirect->key.dest_port ||
	    (redirect->key.protocol != IPPROTO_UDP && redirect->key.protocol != IPPROTO_TCP))
		return false;
	/* If a queue pair or a VNI gave it its class, packets of other classes would follow it. */
	packet.fields = 0;
	shadow_trace(&packet, served->table, &trace);
	return trace.table == redirect->table && trace.class_id == redirect->class_id;
}

static bool is_refused(const struct redirect *redirect, const struct weft_nexthop *nexthop)
{
	return redirect->refused_until_ms && !memcmp(&redirect->refused, nexthop, sizeof(*nexthop));
}

static size_t count_in(const struct sonic_table *table)
{
	const struct redirect *redirect;
	size_t count = 0;

	index_each (&redirects, redirect)
		count += table_of(&redirect->wanted) == table && !redirect->removed;
	return count;
}

int sonic_redirect_set(const struct backend_redirect *wanted)
{
	const struct sonic_table *table = table_of(wanted);
	struct redirect *redirect = index_find(&redirects, &wanted->id);

	if (!can_match(wanted))
		return -ENOTSUP;
	if (!sonic_is_connected() || sonic_warm_holds() || monotonic_ms() < table->retry_ms)
		return -EAGAIN;
	if (!sonic_neighbor_is_usable(&wanted->nexthop))
		return -EHOSTUNREACH;
	/* The same next hop would only be refused again. */
	if (redirect && is_refused(redirect, &wanted->nexthop))
		return -EINVAL;
	if ((!redirect || redirect->removed) && count_in(table) >= table->room_for_flows) {
		problem_raise(&left_out, "%s has no room for more large flows", table->name);
		return -ENOSPC;
	}
	redirect = index_find_or_add(&redirects, &wanted->id, struct redirect);
	redirect->wanted = *wanted;
	redirect->removed = redirect->lacks_room = false;
	changed = true;
	return 0;
}

void sonic_redirect_remove(uint64_t id)
{
	struct redirect *redirect = index_find(&redirects, &id);

	if (redirect && redirect->refused_until_ms)
		redirect->removed = true;
	else if (redirect)
		index_delete(&redirects, redirect);
	changed = true;
}

void sonic_redirects_lost(void (*take)(uint64_t id))
{
	struct redirect *redirect;

	index_each (&redirects, redirect)
		if (!redirect->removed &&
		    (is_refused(redirect, &redirect->wanted.nexthop) || redirect->lacks_room ||
		     monotonic_ms() < table_of(&redirect->wanted)->retry_ms))
			take(redirect->wanted.id);
}

void sonic_redirect_note_refusal(uint64_t id)
{
	struct redirect *redirect = index_find(&redirects, &id);

	if (!redirect)
		return;
	redirect->refused = redirect->wanted.nexthop;
	redirect->refused_until_ms = monotonic_ms() + REFUSAL_HOLDS_MS;
	changed = true;
}

static struct weft_prefix host_prefix(const struct weft_address *address)
{
	return (struct weft_prefix){ *address, 8 * weft_address_size(address) };
}

static void plan_entry(struct sonic_table *table, const struct backend_redirect *redirect,
		       const char *port)
{
	const struct weft_flow_key *key = &redirect->key;
	char *action = text_format(SONIC_REDIRECT "%s@%s\n",
				   text_of_address(&redirect->nexthop.gateway).text,
				   links_find(redirect->nexthop.ifindex)->name);
	struct sonic_request request = {
		.purpose = SONIC_FOR_FLOW,
		.rule_position = WEFT_MAX_RULES,
		.ports = port,
		.match = { .source = host_prefix(&key->source),
			   .destination = host_prefix(&key->destination),
			   .protocol = key->protocol,
			   .has_dscp = true,
			   .dscp = redirect->packet.dscp,
			   .has_source_port = true,
			   .source_port = { key->source_port, key->source_port },
			   .dest_port = key->dest_port },
		.priority = SONIC_FLOW_PRIORITY,
		.action = action,
	};

	sonic_entry_plan(table, &request)->flow_id = redirect->id;
	free(action);
}

static void plan_table(struct sonic_table *table, size_t max_entries)
{
	size_t classes = 0, count = 0, room;
	const struct sonic_entry *entry;
	struct redirect *redirect;

	sonic_entries_unplan(table, SONIC_FOR_FLOW);
	index_each (&table->entries, entry)
		classes += entry->planned && entry->purpose == SONIC_FOR_CLASS;
	/* New entries come before the old ones go, and one change may replace every class's. */
	room = MIN(max_entries, table->room - MIN(table->room, MAX(SPARE_ENTRIES, classes)));
	room -= MIN(room, classes);
	table->room_for_flows = room;

	index_each (&redirects, redirect) {
		const struct backend_redirect *wanted = &redirect->wanted;
		const struct sonic_port *port = index_find(&sonic_ports, &wanted->packet.ifindex);

		if (table_of(wanted) != table || shadow.bypass || !port || !port->physical ||
		    !sonic_neighbor_is_usable(&wanted->nexthop))
			continue;
		if (redirect->refused_until_ms)
			problem_raise(&left_out, "orchagent refuses a large flow's entry in %s",
				      table->name);
		if (redirect->removed || is_refused(redirect, &wanted->nexthop))
			continue;
		redirect->lacks_room = count++ >= room;
		if (redirect->lacks_room)
			problem_raise(&left_out, "%s has no room for more large flows",
				      table->name);
		else
			plan_entry(table, wanted, port->name);
	}
}

void sonic_redirects_plan(size_t max_entries, bool classes_changed)
{
	struct sonic_table *table;

	if (!changed && !classes_changed)
		return;
	changed = false;
	problem_clear(&left_out);
	sonic_each_table (table)
		plan_table(table, max_entries);
}

void sonic_redirects_maintain(void)
{
	struct sonic_polling polling =
		sonic_polling_read("ACL", (struct sonic_polling){ false, STOCK_POLL_MS });
	struct redirect *redirect;

	/* The meter counts on that period, and would take any other for a change of rate. */
	has_counters = polling.enabled && polling.period_ms == SONIC_COUNTER_PERIOD_MS;
	problem_clear(&slow_counters);
	if (!has_counters && sonic_samples_are_watched() && sonic_is_connected())
		problem_raise(
			&slow_counters,
			"placed flows are measured by their samples alone: run %s\"counterpoll "
			"acl interval %d\"",
			polling.enabled ? "" : "\"counterpoll acl enable\" and ",
			SONIC_COUNTER_PERIOD_MS);
	index_each (&redirects, redirect)
		if (redirect->refused_until_ms && monotonic_ms() >= redirect->refused_until_ms) {
			redirect->refused_until_ms = 0;
			changed = true;
			if (redirect->removed)
				index_delete(&redirects, redirect);
		}
}

static bool is_counted(const struct sonic_entry *entry)
{
	return entry->planned && entry->purpose == SONIC_FOR_FLOW && entry->counter[0];
}

void sonic_redirects_read(void (*take)(const struct backend_redirect_counter *counter))
{
	struct backend_redirect_counter counter;
	struct sonic_table *table;
	struct sonic_entry *entry;

	if (!has_counters)
		return;
	sonic_each_table (table) {
		index_each (&table->entries, entry)
			if (entry->purpose == SONIC_FOR_FLOW)
				sonic_entry_find_counter(entry);
		index_each (&table->entries, entry)
			if (is_counted(entry))
				sonic_send(SONIC_COUNTERS,
					   "HGET COUNTERS%s%s SAI_ACL_COUNTER_ATTR_BYTES",
					   sonic_separator(SONIC_COUNTERS), entry->counter);
		index_each (&table->entries, entry) {
			counter.id = entry->flow_id;
			if (is_counted(entry) &&
			    sonic_number(sonic_receive(SONIC_COUNTERS), &counter.bytes))
				take(&counter);
		}
	}
}
