// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/system.h"
#include "controller/moves.h"
#include "controller/tenants.h"
#include "core/colors.h"
#include "core/tenant_plan.h"

/* No tenant is moved onto a colour that loses this many probes. */
#define LOSSY_PERMILLE 50

/* One class of one switch: what is reported of it, and what we have decided. */
struct entry {
	struct reporter *reporter;
	const Weft__Fabric__Class *class;
	struct class_state *state;
	uint32_t choices[WEFT_MAX_COLORS];
};

static size_t list_choices(struct entry *entry)
{
	const Weft__Fabric__Telemetry *report = entry->reporter->report;
	size_t count = 0;

	for (size_t i = 0; i < report->n_colors; i++)
		if (!report->colors[i]->exclusive && !(entry->class->closed_colors >> i & 1) &&
		    report->colors[i]->loss_permille < LOSSY_PERMILLE)
			entry->choices[count++] = report->colors[i]->number;
	return count;
}

static void record(const struct entry *entry, const char *to, const char *reason, uint32_t from,
		   uint64_t now_ms)
{
	const char *tenant = entry->class->tenant;
	char what[FABRIC_MAX_TEXT + 1], number[16];

	snprintf(what, sizeof(what), "class %u%s%s", entry->class->sequence, *tenant ? " of " : "",
		 tenant);
	moves_add(&(struct move){ MOVE_TENANT, now_ms, entry->reporter->name, what,
				  color_name(entry->reporter->report, from, number), to, reason });
	entry->reporter->decided = true;
}

static void hand_back(const struct entry *entry, const char *reason, uint64_t spare_ms,
		      uint64_t now_ms)
{
	record(entry, "the switch's choice", reason, entry->state->color, now_ms);
	*entry->state = (struct class_state){ .spared_until_ms = now_ms + spare_ms };
}

/* Brings the lease in line with what the switch reports. */
static void review(const struct entry *entry, uint64_t now_ms)
{
	const Weft__Fabric__Class *class = entry->class;
	bool obeys = class->placer == WEFT__FABRIC__PLACER__PLACER_CONTROLLER;
	struct class_state *state = entry->state;
	const Weft__Fabric__Color *color;

	/* The leases of the controller before us are known only from the reports. */
	if (!state->color && obeys && class->automatic && now_ms >= state->spared_until_ms) {
		*state = (struct class_state){ .color = class->color, .needed_ms = now_ms };
		snprintf(state->reason, sizeof(state->reason), "placed by an earlier controller");
	}
	if (!state->color)
		return;
	if (obeys && class->color == state->color)
		state->ordered_ms = 0;
	else if (!state->ordered_ms)
		state->ordered_ms = now_ms;

	color = color_find(entry->reporter->report, state->color);
	if (!class->automatic || !color || color->exclusive)
		hand_back(entry, "its configuration has changed", OBEY_MS, now_ms);
	else if (color->loss_permille >= LOSSY_PERMILLE && !state->ordered_ms)
		hand_back(entry, "its color loses probes", OBEY_MS, now_ms);
	else if (state->ordered_ms && now_ms - state->ordered_ms > OBEY_MS)
		hand_back(entry, "the switch did not move it", SPARE_MS, now_ms);
}

/* Appends the class's demands at `next`, and returns the new end. */
static struct weft_demand *read_tenant(const struct model *model, const struct entry *entry,
				       struct weft_tenant *tenant, struct weft_demand *next)
{
	tenant->demands = next;
	for (size_t i = 0; i < entry->class->n_demands; i++) {
		const Weft__Fabric__Demand *demand = entry->class->demands[i];

		*next = (struct weft_demand){
			model_destination(model, tenant->leaf, demand->destination),
			demand->color,
			(double)demand->bytes_per_s,
		};
		next += next->destination != tenant->leaf && next->color && next->rate > 0;
	}
	tenant->demand_count = next - tenant->demands;
	return next;
}

static void move(const struct entry *entry, const struct weft_tenant *tenant, uint64_t now_ms)
{
	const Weft__Fabric__Telemetry *report = entry->reporter->report;
	struct class_state *state = entry->state;
	char number[16];
	const char *from = color_name(report, tenant->moved_from, number);

	*state = (struct class_state){
		.color = tenant->moved_to,
		.ordered_ms = now_ms,
		.needed_ms = now_ms,
	};
	if (isinf(tenant->fill_before))
		snprintf(state->reason, sizeof(state->reason), "%.64s had no path", from);
	else
		snprintf(state->reason, sizeof(state->reason),
			 "%.64s was offered %.0f%% of its capacity", from,
			 100 * tenant->fill_before);
	record(entry, color_name(report, tenant->moved_to, number), state->reason,
	       tenant->moved_from, now_ms);
}

static void decide(const struct entry *entry, const struct weft_tenant *tenant, uint64_t hold_ms,
		   uint64_t now_ms)
{
	if (tenant->moved_to)
		move(entry, tenant, now_ms);
	else if (!tenant->fits_everywhere)
		entry->state->needed_ms = now_ms;
	else if (now_ms - entry->state->needed_ms >= hold_ms)
		hand_back(entry, "every color has room for it", OBEY_MS, now_ms);
}

/* The links were measured with each tenant where it was, and the plan has it where it is sent. */
static void load_lanes(struct model *model, struct weft_tenant *tenants,
		       const struct entry *entries, size_t count, uint64_t now_ms)
{
	model_clear_loads(model);
	weft_tenants_load(&model->lanes, tenants, count);
	model_keep_unexplained(model, PLANNER_TENANTS, now_ms);
	for (size_t t = 0; t < count; t++)
		for (size_t i = 0; tenants[t].held && i < tenants[t].demand_count; i++)
			tenants[t].demands[i].color = entries[t].state->color;
	weft_tenants_load(&model->lanes, tenants, count);
}

void tenants_place(struct model *model, uint64_t hold_ms, uint64_t now_ms)
{
	size_t count = 0, demand_count = 0;

	for (uint32_t leaf = 0; leaf < model->lanes.leaves; leaf++) {
		const Weft__Fabric__Telemetry *report = model->leaves[leaf].node->report;

		count += report->n_classes;
		for (size_t i = 0; i < report->n_classes; i++)
			demand_count += report->classes[i]->n_demands;
	}

	struct weft_demand *demands = must_calloc(demand_count, sizeof(*demands)), *next = demands;
	struct weft_tenant *tenants = must_calloc(count, sizeof(*tenants)), *tenant = tenants;
	struct entry *entries = must_calloc(count, sizeof(*entries)), *entry = entries;

	for (uint32_t leaf = 0; leaf < model->lanes.leaves; leaf++) {
		struct reporter *reporter = model->leaves[leaf].node->reporter;

		for (size_t i = 0; i < reporter->report->n_classes; i++, tenant++, entry++) {
			*entry = (struct entry){
				reporter, reporter->report->classes[i], &reporter->classes[i], { 0 }
			};
			review(entry, now_ms);
			tenant->leaf = leaf;
			tenant->held = entry->state->color;
			tenant->choices = entry->choices;
			if (entry->class->automatic && now_ms >= entry->state->spared_until_ms)
				tenant->choice_count = list_choices(entry);
			next = read_tenant(model, entry, tenant, next);
		}
	}
	load_lanes(model, tenants, entries, count, now_ms);
	need_memory(weft_plan_tenants(&model->lanes, tenants, count));
	for (size_t t = 0; t < count; t++)
		decide(&entries[t], &tenants[t], hold_ms, now_ms);

	free(demands);
	free(tenants);
	free(entries);
}
