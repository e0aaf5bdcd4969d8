// SPDX-License-Identifier: GPL-2.0-or-later
/* Which pairs of table and class a packet can reach, and the mark that stands for each. */
#include <stdlib.h>
#include <linux/rtnetlink.h>

#include "asic-shim/backend/kernel/handover.h"
#include "daemon/system.h"

/* A value keeps its slot while it is in use, so that marks in flight keep their meaning. */
struct slots {
	const uint32_t *bits;
	bool wanted[KERNEL_MAX_SLOTS];
};

struct index kernel_views = { .compare = index_compare_u32 };

static struct slots tables = { .bits = &kernel_marks.table_bits };
static struct slots classes = { .bits = &kernel_marks.class_bits };
/* Class 0 needs a table of its own only to be dropped where the switch's own packets are not. */
static bool default_has_table;
static struct problem no_room;

/* They pass from one shim to the next. Slot 0 stands for none. */
static uint64_t *values_of(const struct slots *slots)
{
	return slots == &tables ? kernel_notes->table_slots : kernel_notes->class_slots;
}

static uint32_t slot_find(const struct slots *slots, uint64_t value)
{
	uint32_t count = kernel_mark_room(*slots->bits);

	for (uint32_t i = 1; i < count; i++)
		if (values_of(slots)[i] == value)
			return i;
	return 0;
}

static uint32_t slot_mark(const struct slots *slots, uint64_t value)
{
	return kernel_mark_of(slot_find(slots, value), *slots->bits);
}

static bool slot_try(struct slots *slots, uint64_t value)
{
	uint32_t slot = slot_find(slots, value) ?: slot_find(slots, 0);

	if (!slot)
		return false;
	values_of(slots)[slot] = value;
	slots->wanted[slot] = true;
	kernel_mark_use(kernel_mark_of(slot, *slots->bits));
	return true;
}

static bool slot_claim(struct slots *slots, uint64_t value)
{
	if (slot_try(slots, value))
		return true;
	problem_raise(&no_room,
		      "the kernel back end holds %u tables and %u classes: "
		      "some traffic is not classified",
		      kernel_mark_room(*tables.bits) - 1, kernel_mark_room(*classes.bits) - 1);
	return false;
}

static void slots_sweep(struct slots *slots)
{
	for (uint32_t i = 1; i < KERNEL_MAX_SLOTS; i++) {
		if (!slots->wanted[i])
			values_of(slots)[i] = 0;
		slots->wanted[i] = false;
	}
}

/* Only a table that a rule has chosen needs an ip rule of ours to reach it. */
static uint64_t table_value(uint32_t table, bool chosen_by_rule)
{
	return chosen_by_rule ? 1ULL << 32 | table : table;
}

uint32_t kernel_table_mark(uint32_t table, bool chosen_by_rule)
{
	return slot_mark(&tables, table_value(table, chosen_by_rule));
}

static bool needs_table(uint32_t class_id)
{
	return class_id != WEFT_DEFAULT_CLASS || default_has_table;
}

/* Never 0, which marks a free slot. */
static uint64_t class_value(uint32_t class_id)
{
	return class_id + 1ULL;
}

uint32_t kernel_class_mark(uint32_t class_id)
{
	return needs_table(class_id) ? slot_mark(&classes, class_value(class_id)) : 0;
}

uint32_t kernel_port_mark(const struct shadow_port *port)
{
	return kernel_table_mark(port->table, false) | kernel_class_mark(port->port_class.class_id);
}

static struct kernel_ip_rule ip_rule_of(const struct kernel_view *view)
{
	return (struct kernel_ip_rule){
		.priority = view->priority,
		.mark = view->mark,
		.table = kernel_view_table(view),
	};
}

static void want_view(uint32_t mark, struct shadow_choice choice, bool chosen_by_rule)
{
	struct kernel_view *view = index_find(&kernel_views, &mark), before;

	if (!view) {
		view = must_calloc(1, sizeof(*view));
		*view = (struct kernel_view){ .mark = mark, .choice = choice };
		index_add(&kernel_views, view);
		kernel_routes_fill(view);
	}
	if (view->wanted)
		return;
	before = *view;
	view->wanted = true;
	view->priority =
		kernel_priority_of(choice.table, chosen_by_rule, !kernel_view_has_class(view));
	kernel_ip_rule_add(ip_rule_of(view));
	if (view->priority != before.priority)
		kernel_ip_rule_delete(ip_rule_of(&before));
}

static void want(const struct shadow_port *port, const struct weft_rule *rule)
{
	struct shadow_choice choice = shadow_choose(port, rule);
	bool chosen = rule && rule->table;
	uint32_t mark;

	if ((!chosen && !needs_table(choice.class_id)) ||
	    !slot_claim(&tables, table_value(choice.table, chosen)))
		return;
	mark = kernel_table_mark(choice.table, chosen);
	if (chosen)
		want_view(mark, (struct shadow_choice){ .table = choice.table }, chosen);
	if (needs_table(choice.class_id) && slot_claim(&classes, class_value(choice.class_id)))
		want_view(mark | kernel_class_mark(choice.class_id), choice, chosen);
}

static void want_port(const struct shadow_port *port)
{
	want(port, NULL);
	for (size_t i = 0; i < shadow.rule_count; i++)
		if (shadow_rule_applies(port, &shadow.rules[i]))
			want(port, &shadow.rules[i]);
}

static void want_stations(void)
{
	struct shadow_port last = { 0 };

	for (size_t i = 0; i < shadow.station_count; i++) {
		const struct backend_station *station = &shadow.stations[i];
		const struct shadow_port *port = index_find(&shadow.ports, &station->ifindex);

		if (!port || (last.ifindex == port->ifindex &&
			      last.port_class.class_id == station->class_id))
			continue;
		last = *port;
		last.port_class.class_id = station->class_id;
		want_port(&last);
	}
}

static void want_all(void)
{
	static const struct shadow_port own_tunnels = { .table = RT_TABLE_MAIN };
	const struct shadow_port *port;

	for (size_t i = 0; i < shadow.rule_count; i++)
		if (shadow.rules[i].class_id && shadow_rule_applies(&own_tunnels, &shadow.rules[i]))
			want(&own_tunnels, &shadow.rules[i]);
	index_each (&shadow.ports, port)
		want_port(port);
	want_stations();
	/* A redirect tells tables apart by their marks, even those that need no view. */
	index_each (&shadow.ports, port)
		slot_try(&tables, table_value(port->table, false));
}

/* New tables are filled before nftables leads to them, and old ones emptied after. */
bool kernel_views_update(void)
{
	struct kernel_view *view;
	bool had_table = default_has_table;

	if (shadow.rerouted_sets.count)
		default_has_table = shadow_drops_default_class();
	if (!shadow.classifier_changed && default_has_table == had_table)
		return false;
	problem_clear(&no_room);
	index_each (&kernel_views, view)
		view->wanted = false;
	if (!shadow.bypass)
		want_all();
	kernel_ruleset_write();

	index_each (&kernel_views, view) {
		if (view->wanted)
			continue;
		kernel_ip_rule_delete(ip_rule_of(view));
		kernel_routes_empty(view);
		index_delete(&kernel_views, view);
	}
	slots_sweep(&tables);
	slots_sweep(&classes);
	return true;
}
