// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/param.h>

#include "agent/decisions.h"
#include "agent/shim.h"
#include "agent/telemetry.h"

/* The shortest that the shim takes. */
#define MIN_LEASE_MS 100

static Weft__MoveTerms *fill_terms(Weft__MoveTerms *terms, uint32_t gap_us, uint32_t force_ms)
{
	weft__move_terms__init(terms);
	terms->gap_us = gap_us;
	terms->force_ms = force_ms;
	return terms;
}

static const Weft__ClassState *find_class(const Weft__Snapshot *snapshot, uint64_t id)
{
	for (size_t i = 0; i < snapshot->n_classes; i++) {
		const Weft__ClassState *class = snapshot->classes[i];

		if (telemetry_class_id(class->sequence, class->tenant) == id)
			return class;
	}
	return NULL;
}

static void list_classes(Weft__Decisions *message, const Weft__Fabric__Decisions *granted,
			 const Weft__Snapshot *snapshot)
{
	static Weft__ClassDecision decisions[FABRIC_MAX_CLASSES], *list[FABRIC_MAX_CLASSES];
	static Weft__MoveTerms terms[FABRIC_MAX_CLASSES];

	message->classes = list;
	for (size_t i = 0; i < granted->n_classes; i++) {
		const Weft__Fabric__ClassDecision *given = granted->classes[i];
		const Weft__ClassState *class = find_class(snapshot, given->id);
		Weft__ClassDecision *decision = &decisions[i];

		if (!class)
			continue;
		weft__class_decision__init(decision);
		decision->sequence = class->sequence;
		decision->tenant = class->tenant;
		decision->color = given->color;
		decision->reason = given->reason;
		decision->terms = fill_terms(&terms[i], given->gap_us, given->force_ms);
		list[message->n_classes++] = decision;
	}
}

static void list_flows(Weft__Decisions *message, const Weft__Fabric__Decisions *granted)
{
	static Weft__FlowDecision decisions[FABRIC_MAX_FLOWS], *list[FABRIC_MAX_FLOWS];
	static Weft__MoveTerms terms[FABRIC_MAX_FLOWS];

	message->flows = list;
	for (size_t i = 0; i < granted->n_flows; i++) {
		const Weft__Fabric__FlowDecision *given = granted->flows[i];
		Weft__FlowDecision *decision = &decisions[i];

		weft__flow_decision__init(decision);
		decision->id = given->id;
		decision->ifindex = given->ifindex;
		decision->reason = given->reason;
		decision->terms = fill_terms(&terms[i], given->gap_us, given->force_ms);
		list[message->n_flows++] = decision;
	}
}

void decisions_apply(const Weft__Fabric__Decisions *granted, uint32_t remaining_ms)
{
	Weft__Decisions message = WEFT__DECISIONS__INIT;
	const Weft__Snapshot *snapshot = shim_snapshot();

	if (!snapshot)
		return;
	message.lease_ms = MAX(remaining_ms, MIN_LEASE_MS);
	message.controller = granted->controller;
	list_classes(&message, granted, snapshot);
	list_flows(&message, granted);
	shim_decide(&message);
}
