// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/param.h>

#include "controller/leases.h"
#include "controller/options.h"
#include "controller/peers.h"
#include "controller/switches.h"

/* A little under a second, so that a plan that comes a little early still renews. */
#define RENEW_MS 900

static uint64_t sent;
static uint32_t gap_us;

static void list_classes(Weft__Fabric__Decisions *message, struct reporter *reporter)
{
	static Weft__Fabric__ClassDecision decisions[FABRIC_MAX_CLASSES], *list[FABRIC_MAX_CLASSES];

	message->classes = list;
	for (size_t i = 0; i < reporter->report->n_classes; i++) {
		Weft__Fabric__ClassDecision *decision = &decisions[i];

		if (!reporter->classes[i].color)
			continue;
		weft__fabric__class_decision__init(decision);
		decision->id = reporter->report->classes[i]->id;
		decision->gap_us = gap_us;
		decision->force_ms = options.force_tenants_ms;
		decision->color = reporter->classes[i].color;
		decision->reason = reporter->classes[i].reason;
		list[message->n_classes++] = decision;
	}
}

static void list_flows(Weft__Fabric__Decisions *message, const struct reporter *reporter)
{
	static Weft__Fabric__FlowDecision decisions[FABRIC_MAX_FLOWS], *list[FABRIC_MAX_FLOWS];

	message->flows = list;
	for (size_t i = 0; i < reporter->report->n_flows; i++) {
		Weft__Fabric__FlowDecision *decision = &decisions[i];

		if (!reporter->flows[i].ifindex)
			continue;
		weft__fabric__flow_decision__init(decision);
		decision->id = reporter->report->flows[i]->id;
		decision->gap_us = gap_us;
		decision->force_ms = options.force_flows_ms;
		decision->ifindex = reporter->flows[i].ifindex;
		decision->reason = (char *)reporter->flows[i].reason;
		list[message->n_flows++] = decision;
	}
}

static void send_lease(struct bus *bus, struct reporter *reporter, uint64_t now_ms)
{
	Weft__Fabric__Decisions message = WEFT__FABRIC__DECISIONS__INIT;

	list_classes(&message, reporter);
	list_flows(&message, reporter);
	if (!message.n_classes && !message.n_flows && !reporter->decided)
		return;
	message.controller = (char *)peers.own_name;
	message.term = peers.election.self.term;
	message.sequence = sent + 1;
	message.report = reporter->report->stamp;
	message.lease_ms = options.lease_ms;
	if (!bus_publish(bus, FABRIC_DECISIONS, reporter->name, &message.base))
		return;
	sent++;
	reporter->decided = false;
	reporter->leased_ms = now_ms;
}

/*
 * A queue may build on a flow's old path after it was last reported, or by the plan's other moves.
 * So every move allows for the longest in the fabric.
 */
static uint32_t longest_queue_us(void)
{
	const struct reporter *reporter;
	uint32_t longest_us = 0;

	index_each (&switches.all, reporter)
		if (reporter->report)
			longest_us = MAX(longest_us, reporter->report->queue_us);
	return longest_us;
}

void leases_send(struct bus *bus, uint64_t now_ms)
{
	struct reporter *reporter;

	gap_us = longest_queue_us();
	index_each (&switches.all, reporter) {
		/* A lease on an old report would arrive with no time left. */
		if (reporter->report &&
		    now_ms - reporter->sender.heard_ms < options.lease_ms - RENEW_MS &&
		    (reporter->decided || now_ms - reporter->leased_ms >= RENEW_MS))
			send_lease(bus, reporter, now_ms);
	}
}

uint64_t leases_sent(void)
{
	return sent;
}
