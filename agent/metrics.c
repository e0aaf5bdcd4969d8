// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/controller.h"
#include "agent/health.h"
#include "agent/metrics.h"
#include "agent/shim.h"

void metrics_write(struct exposition *out)
{
	expose_metric(out, "weft_agent_info", "The agent's version.");
	expose_sample(out, 1, "version", WEFT_VERSION, NULL);
	expose_value(out, "weft_shim_up", "Whether weft-shim is reporting to the agent.",
		     shim_snapshot() != NULL);
	expose_value(out, "weft_shim_connections_total", "Connections made to weft-shim.",
		     (double)shim_counters.connections);
	expose_metric(out, "weft_shim_message_errors_total",
		      "Messages from weft-shim that were malformed, or could not be sent to it.");
	expose_sample(out, (double)shim_counters.malformed_messages, "reason", "malformed", NULL);
	expose_sample(out, (double)shim_counters.unsent_messages, "reason", "unsent", NULL);
	health_write_metrics(out);
	metrics_write_switch(out);
	metrics_write_probes(out);
	controller_write_metrics(out);
}
