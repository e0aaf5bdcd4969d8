// SPDX-License-Identifier: GPL-2.0-or-later
#include "controller/control.h"
#include "controller/graph.h"
#include "controller/leases.h"
#include "controller/metrics.h"
#include "controller/moves.h"
#include "controller/peers.h"

static void write_messages(struct exposition *out)
{
	expose_metric(out, "weft_controller_reports_total", "Telemetry, by what became of it.");
	for (int i = 0; i < FABRIC_OUTCOME_COUNT; i++)
		expose_sample(out, (double)switches.outcomes[i], "outcome", fabric_outcome_names[i],
			      NULL);
	expose_sample(out, (double)switches.refused, "outcome", "refused", NULL);
	expose_metric(out, "weft_controller_heartbeats_total", "Those of other controllers.");
	for (int i = 0; i < FABRIC_OUTCOME_COUNT; i++)
		expose_sample(out, (double)peers.outcomes[i], "outcome", fabric_outcome_names[i],
			      NULL);
	expose_value(out, "weft_controller_leases_total", "Leases sent.", (double)leases_sent());
	expose_value(out, "weft_controller_overflows_total", "Messages dropped by a full queue.",
		     (double)bus_overflows(control.bus));
}

static void write_switches(struct exposition *out)
{
	uint32_t duplicates = 0;
	struct graph graph;

	graph_build(&graph);
	for (uint32_t n = 0; n < graph.reporting; n++)
		duplicates += graph.nodes[n].has_duplicate_id;
	expose_metric(out, "weft_controller_switches", "Switches that have reported lately.");
	expose_sample(out, graph.reporting, "state", "reporting", NULL);
	expose_sample(out, (double)(switches.all.count - graph.reporting), "state", "absent", NULL);
	expose_value(out, "weft_controller_duplicate_router_ids",
		     "Switches that report the same router ID as another.", duplicates);
	graph_free(&graph);
}

void metrics_write(struct exposition *out)
{
	expose_value(out, "weft_controller_active", "0 for a standby.", we_are_active());
	expose_value(out, "weft_controller_nats_up", "Whether it is connected to NATS.",
		     bus_is_connected(control.bus));
	expose_value(out, "weft_controller_certificate_expiry_timestamp_seconds",
		     "When its credentials expire.", (double)control.certificate_expiry);
	write_switches(out);
	expose_metric(out, "weft_controller_moves_total", "Moves ordered.");
	expose_sample(out, (double)moves_total(MOVE_TENANT), "kind", "tenant", NULL);
	expose_sample(out, (double)moves_total(MOVE_FLOW), "kind", "flow", NULL);
	expose_value(out, "weft_controller_plans_total", "Plans made.", (double)control.plans);
	expose_value(out, "weft_controller_last_plan_seconds", "How long the last plan took.",
		     control.last_plan_ms / 1000);
	expose_value(out, "weft_controller_slowest_plan_seconds", "How long the slowest plan took.",
		     control.slowest_plan_ms / 1000);
	write_messages(out);
}
