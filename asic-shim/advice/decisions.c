// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "asic-shim/advice/decisions.h"
#include "asic-shim/advice/events.h"
#include "asic-shim/backend/backend.h"
#include "asic-shim/fib/identity.h"
#include "asic-shim/fib/rules.h"
#include "asic-shim/fib/sets.h"
#include "asic-shim/fib/settings.h"
#include "daemon/index.h"

#define MAX_CLASSES 256
#define MAX_FLOWS 4096
#define MAX_REFUSALS 16

struct lease decisions_lease;
uint64_t decisions_refused;

/* The classes that were accepted, and the flows in order of id. */
static struct class_decision classes[MAX_CLASSES];
static struct flow_decision flows[MAX_FLOWS];
static size_t class_count, flow_count;
/* Why each class was refused, or NULL, in the message's order. */
static const char *class_refusals[MAX_CLASSES];
static const char *message_refusal;

static const Weft__Decisions *in_force(void)
{
	return decisions_lease.message ? decisions_lease.message->decisions : NULL;
}

static const char *check(const Weft__Decisions *decisions)
{
	if (!backend->redirect_set)
		return "the back end cannot redirect flows";
	if (!lease_length_is_legal(decisions->lease_ms))
		return "the lease is not from 100 to 600000 ms";
	if (decisions->n_classes > MAX_CLASSES || decisions->n_flows > MAX_FLOWS)
		return "there are over 256 classes, or over 4096 flows";
	return NULL;
}

static void note_new_flows(const Weft__Decisions *decisions)
{
	const Weft__FlowDecision *example = NULL;
	char what[ADVICE_TEXT_SIZE];
	size_t count = 0;

	for (size_t i = 0; i < decisions->n_flows; i++) {
		const struct flow_decision *old = decisions_for_flow(decisions->flows[i]->id);

		if (!old || old->message->ifindex != decisions->flows[i]->ifindex) {
			example = decisions->flows[i];
			count++;
		}
	}
	if (!example)
		return;
	snprintf(what, sizeof(what), "chose the port of %zu large flow%s", count,
		 count == 1 ? "" : "s");
	events_note("controller", what, example->reason);
}

void decisions_take(Weft__AgentMessage *message)
{
	const Weft__Decisions *decisions = message ? message->decisions : NULL;

	message_refusal = decisions ? check(decisions) : NULL;
	if (message_refusal) {
		decisions_refused++;
		weft__agent_message__free_unpacked(message, NULL);
		return;
	}
	if (decisions) {
		lease_sanitize_text(decisions->controller);
		for (size_t i = 0; i < decisions->n_classes; i++) {
			lease_sanitize_text(decisions->classes[i]->tenant);
			lease_sanitize_text(decisions->classes[i]->reason);
		}
		for (size_t i = 0; i < decisions->n_flows; i++)
			lease_sanitize_text(decisions->flows[i]->reason);
		note_new_flows(decisions);
	}

	lease_replace(&decisions_lease, message, decisions ? decisions->lease_ms : 0);
	flow_count = decisions ? decisions->n_flows : 0;
	for (size_t i = 0; i < flow_count; i++)
		flows[i] = (struct flow_decision){ decisions->flows[i]->id, decisions->flows[i],
						   "there is no such flow" };
	qsort(flows, flow_count, sizeof(*flows), index_compare_u64);
}

static const struct class_decision *find_class(const struct class_decision *list, size_t count,
					       uint32_t sequence, uint32_t table)
{
	for (size_t i = 0; i < count; i++)
		if (list[i].sequence == sequence && list[i].table == table)
			return &list[i];
	return NULL;
}

const struct class_decision *decisions_for_class(uint32_t sequence, uint32_t table)
{
	return find_class(classes, class_count, sequence, table);
}

struct flow_decision *decisions_for_flow(uint64_t id)
{
	return bsearch(&id, flows, flow_count, sizeof(*flows), index_compare_u64);
}

static const char *accept_class(const Weft__ClassDecision *message)
{
	const Weft__Color *color = identity_color(message->color);
	uint32_t table = identity_table(message->tenant);

	if (!rules_class_is_automatic(message->sequence, table))
		return "it is not a class with \"color auto\"";
	if (!color)
		return "there is no such color";
	if (color->exclusive)
		return "that color is exclusive";
	if (decisions_for_class(message->sequence, table))
		return "it is listed twice";
	classes[class_count++] =
		(struct class_decision){ message->sequence, table, color->class_id, message };
	return NULL;
}

static void note_class(const struct class_decision *decision, bool given)
{
	const Weft__Color *color = given ? identity_color_of_class(decision->class_id) : NULL;
	const char *tenant = identity_tenant(decision->table);
	char what[ADVICE_TEXT_SIZE], number[16];

	snprintf(number, sizeof(number), "%u", color ? color->number : 0);
	snprintf(what, sizeof(what), "class %u%s%.40s %s%.64s", decision->sequence,
		 *tenant ? " of " : "", tenant, color ? "takes color " : "is released",
		 !color		  ? ""
		 : color->name[0] ? color->name
				  : number);
	events_note(color ? "controller" : "shim", what,
		    color ? decision->message->reason : "no decision for it is in force");
}

void decisions_refresh(void)
{
	struct class_decision before[MAX_CLASSES];
	size_t before_count = class_count;
	const Weft__Decisions *decisions;

	if (lease_has_run_out(&decisions_lease)) {
		if (class_count || flow_count) {
			events_note("shim", "the controller's decisions have ended",
				    "their lease ran out");
			leases_expired++;
		}
		decisions_take(NULL);
	}
	decisions = in_force();
	memcpy(before, classes, class_count * sizeof(*classes));
	class_count = 0;
	for (size_t i = 0; decisions && i < decisions->n_classes; i++)
		class_refusals[i] = accept_class(decisions->classes[i]);

	for (const struct class_decision *old = before; old < before + before_count; old++) {
		if (decisions_for_class(old->sequence, old->table))
			continue;
		if (backend->flows)
			backend->flows->set_choice(old->sequence, old->table, WEFT_DEFAULT_CLASS);
		note_class(old, false);
	}
	for (const struct class_decision *new = classes; new < classes + class_count; new ++) {
		const struct class_decision *old =
			find_class(before, before_count, new->sequence, new->table);

		if (old && old->class_id == new->class_id)
			continue;
		if (backend->flows)
			backend->flows->set_choice(new->sequence, new->table, new->class_id);
		note_class(new, true);
	}
}

static uint32_t tried_class_id;
static bool falls_back_safely;

/* The class's standbys must end in the paths that all traffic shares, and not in a drop. */
static void try_class(const struct set *set)
{
	const struct group *group = set_serving_group(set, tried_class_id);

	for (int i = 0; i < BACKEND_MAX_STANDBYS && group->has_standby &&
			identity_class_is_shared(group->class_id);
	     i++)
		group = set_serving_group(set, group->standby_class_id);
	falls_back_safely &= !identity_color_of_class(group->class_id);
}

uint32_t decisions_stand_in(uint32_t sequence, uint32_t table)
{
	const struct class_decision *decision = decisions_for_class(sequence, table);

	if (!decision || settings_placement.never_reorder)
		return WEFT_DEFAULT_CLASS;
	tried_class_id = decision->class_id;
	falls_back_safely = true;
	sets_each(try_class);
	return falls_back_safely ? decision->class_id : WEFT_DEFAULT_CLASS;
}

void decisions_count_refusals(void)
{
	if (message_refusal || !in_force())
		return;
	decisions_refused += in_force()->n_classes - class_count;
	for (size_t i = 0; i < flow_count; i++)
		decisions_refused += flows[i].refusal != NULL;
}

Weft__LeaseState *decisions_describe(struct report *report, uint32_t value, const char *reason)
{
	Weft__LeaseState *state = report_new(report, Weft__LeaseState, WEFT__LEASE_STATE__INIT);

	state->value = value;
	state->remaining_ms = lease_remaining_ms(&decisions_lease);
	state->reason = (char *)reason;
	return state;
}

void decisions_report(struct report *report, Weft__Snapshot *snapshot)
{
	char **refusals = report_alloc(report, MAX_REFUSALS, sizeof(*refusals));
	const Weft__Decisions *decisions = in_force();
	size_t count = 0;

	if (message_refusal)
		refusals[count++] = report_text(report, "all of them: %s", message_refusal);
	for (size_t i = 0; decisions && i < decisions->n_classes && count < MAX_REFUSALS; i++)
		if (class_refusals[i])
			refusals[count++] = report_text(
				report, "class %u, color %u: %s", decisions->classes[i]->sequence,
				decisions->classes[i]->color, class_refusals[i]);
	for (size_t i = 0; i < flow_count && count < MAX_REFUSALS; i++)
		if (flows[i].refusal)
			refusals[count++] = report_text(report, "flow %016" PRIx64 ": %s",
							flows[i].id, flows[i].refusal);
	snapshot->n_refusals = count;
	snapshot->refusals = refusals;
	if (decisions)
		snapshot->controller = decisions->controller;
}
