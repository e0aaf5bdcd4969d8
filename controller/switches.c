// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/system.h"
#include "controller/history.h"
#include "controller/switches.h"

#define SHOWN_AS_SILENT_MS 600000

static int by_name(const void *left, const void *right)
{
	return strcmp(left, right);
}

struct switches switches = { .all.compare = by_name };

static struct reporter *find_or_add(const char *name)
{
	if (switches.all.count == MAX_SWITCHES)
		return index_find(&switches.all, name);
	return index_find_or_make(&switches.all, name, strlen(name) + 1, sizeof(struct reporter));
}

static bool same_state(const Weft__Fabric__Link *a, const Weft__Fabric__Link *b)
{
	return a->up == b->up && a->drained == b->drained &&
	       a->speed_bytes_per_s == b->speed_bytes_per_s;
}

/* Copies each link's state to its place in the new report. True if any link has changed. */
static bool carry_links_over(struct reporter *to, const struct reporter *from)
{
	size_t count = from->report->n_links;
	bool changed = to->report->n_links != count;

	for (size_t i = 0; i < to->report->n_links; i++)
		for (size_t step = 0; step < count; step++) {
			size_t old = (i + step) % count;

			if (from->report->links[old]->ifindex == to->report->links[i]->ifindex) {
				to->links[i] = from->links[old];
				changed |=
					!same_state(to->report->links[i], from->report->links[old]);
				break;
			}
		}
	return changed;
}

static void carry_decisions_over(struct reporter *to, const struct reporter *from)
{
	const Weft__Fabric__Telemetry *before = from->report, *now = to->report;

	for (size_t i = 0, old = 0; i < now->n_flows; i++) {
		while (old < before->n_flows && before->flows[old]->id < now->flows[i]->id)
			old++;
		if (old == before->n_flows || before->flows[old]->id != now->flows[i]->id)
			continue;
		to->flows[i] = from->flows[old];
		to->flows[i].rate_is_old = false;
		weft_steadiness_read(&to->flows[i].steadiness, (double)now->flows[i]->bytes_per_s);
	}
	for (size_t i = 0, old = 0; i < now->n_classes; i++) {
		while (old < before->n_classes && before->classes[old]->id < now->classes[i]->id)
			old++;
		if (old < before->n_classes && before->classes[old]->id == now->classes[i]->id)
			to->classes[i] = from->classes[old];
	}
}

static void drop_report(struct reporter *reporter)
{
	fabric_free(reporter->report);
	free(reporter->links);
	free(reporter->flows);
	free(reporter->classes);
	reporter->report = NULL;
	reporter->links = NULL;
	reporter->flows = NULL;
	reporter->classes = NULL;
}

static bool replace_report(struct reporter *reporter, Weft__Fabric__Telemetry *report,
			   uint64_t now_ms)
{
	struct reporter before = *reporter;
	bool changed = false;

	reporter->report = report;
	reporter->links = must_calloc(report->n_links, sizeof(*reporter->links));
	reporter->flows = must_calloc(report->n_flows, sizeof(*reporter->flows));
	reporter->classes = must_calloc(report->n_classes, sizeof(*reporter->classes));
	if (before.report) {
		changed = carry_links_over(reporter, &before);
		carry_decisions_over(reporter, &before);
	}
	if (reporter->is_missed)
		history_add(reporter->name, "the switch reports again", "its agent is heard");
	reporter->is_missed = false;
	history_take_report(reporter, now_ms);
	drop_report(&before);
	return changed;
}

bool switches_receive(const char *name, const void *data, size_t size, uint64_t now_ms)
{
	Weft__Fabric__Telemetry *report = NULL;
	enum fabric_outcome outcome = FABRIC_MALFORMED;
	struct reporter *reporter = NULL;

	if (fabric_name_is_valid(name))
		outcome = fabric_parse_telemetry(data, size, &report);
	if (report && report->hop) {
		if (switches.take_hop)
			switches.take_hop(name, report->hop);
		fabric_free(report);
		return false;
	}
	if (report)
		reporter = find_or_add(name);
	if (reporter) {
		struct weft_stamp stamp = fabric_stamp_read(report->stamp);

		outcome = fabric_outcome_of(weft_sender_admit(&reporter->sender, &stamp, now_ms));
	}

	if (outcome != FABRIC_ACCEPTED) {
		switches.outcomes[outcome]++;
	} else if (!reporter) {
		switches.refused++;
	} else {
		switches.outcomes[outcome]++;
		return replace_report(reporter, report, now_ms);
	}
	fabric_free(report);
	return false;
}

void switches_expire(uint64_t age_ms, uint64_t now_ms)
{
	struct reporter *reporter;

	index_each (&switches.all, reporter) {
		uint64_t silent_ms = now_ms - reporter->sender.heard_ms;

		if (reporter->report && silent_ms > age_ms) {
			log_line("%s has stopped reporting", reporter->name);
			history_add(reporter->name, "the switch has stopped reporting",
				    "its agent is not heard");
			reporter->is_missed = true;
			drop_report(reporter);
		}
		if (!reporter->report && silent_ms > SHOWN_AS_SILENT_MS)
			index_delete(&switches.all, reporter);
	}
}

void switches_forget_decisions(bool keep_readings)
{
	struct reporter *reporter;

	index_each (&switches.all, reporter) {
		if (!reporter->report)
			continue;
		for (size_t f = 0; f < reporter->report->n_flows; f++) {
			struct flow_state *state = &reporter->flows[f], fresh = { 0 };

			if (keep_readings) {
				fresh.history = state->history;
				fresh.history.moves = 0;
				fresh.rate_is_old = state->rate_is_old;
			}
			*state = fresh;
		}
		memset(reporter->classes, 0,
		       reporter->report->n_classes * sizeof(*reporter->classes));
	}
}

void switches_free(void)
{
	struct reporter *reporter;

	index_each (&switches.all, reporter)
		drop_report(reporter);
	index_delete_all(&switches.all);
}

uint32_t leased_color(const struct reporter *reporter, const Weft__Fabric__Flow *flow)
{
	for (size_t i = 0; flow->class_id && i < reporter->report->n_classes; i++)
		if (reporter->report->classes[i]->id == flow->class_id)
			return reporter->classes[i].color;
	return 0;
}

const Weft__Fabric__Color *color_find(const Weft__Fabric__Telemetry *report, uint32_t number)
{
	for (size_t i = 0; i < report->n_colors; i++)
		if (report->colors[i]->number == number)
			return report->colors[i];
	return NULL;
}

const char *color_name(const Weft__Fabric__Telemetry *report, uint32_t number, char buffer[16])
{
	const Weft__Fabric__Color *color = color_find(report, number);

	if (color && *color->name)
		return color->name;
	snprintf(buffer, 16, "%u", number);
	return buffer;
}
