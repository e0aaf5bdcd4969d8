// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <sys/param.h>

#include "agent/controller.h"
#include "agent/decisions.h"
#include "agent/options.h"
#include "agent/telemetry.h"
#include "agent/trace.h"
#include "daemon/system.h"
#include "bus/bus.h"

/* Every fifth snapshot, even if that comes a little early. */
#define REPORT_MS 900

static struct credentials credentials;
static struct bus *bus;
static struct weft_stamp stamp;
static struct weft_tenure tenure;
static uint32_t queue_us;
static uint64_t links_digest, unsent_reports, outcomes[FABRIC_OUTCOME_COUNT];

void controller_report(const Weft__Snapshot *snapshot)
{
	uint64_t now_ms = monotonic_ms(), digest = telemetry_links_digest(snapshot);
	struct weft_stamp next = { stamp.session, stamp.sequence + 1, now_ms };
	Weft__Fabric__Stamp stamp_message = fabric_stamp_message(&next);
	Weft__Fabric__Telemetry *message;

	queue_us = MAX(queue_us, telemetry_queue_us(snapshot));
	if (!bus || !bus_is_connected(bus) || !snapshot->router_id ||
	    (digest == links_digest && now_ms - stamp.clock_ms < REPORT_MS))
		return;
	message = telemetry_build(snapshot);
	message->stamp = &stamp_message;
	message->queue_us = queue_us;
	queue_us = 0;
	unsent_reports += !bus_publish(bus, FABRIC_TELEMETRY, credentials.name, &message->base);
	telemetry_release();
	stamp = next;
	links_digest = digest;
}

static void send_hop(Weft__Fabric__Hop *hop)
{
	Weft__Fabric__Telemetry message = WEFT__FABRIC__TELEMETRY__INIT;

	message.hop = hop;
	bus_publish(bus, FABRIC_TELEMETRY, credentials.name, &message.base);
}

static void on_decisions(const char *subject, const void *data, size_t size, void *unused)
{
	Weft__Fabric__Decisions *message;
	enum fabric_outcome outcome = fabric_parse_decisions(data, size, &message);
	uint64_t now_ms = monotonic_ms();

	if (message && message->question) {
		trace_ask(message->question, send_hop);
		fabric_free(message);
		return;
	}
	if (message) {
		struct weft_grant grant = { message->term, message->sequence,
					    fabric_stamp_read(message->report), message->lease_ms };

		outcome = fabric_outcome_of(weft_tenure_admit(&tenure, &grant, now_ms));
		if (outcome == FABRIC_ACCEPTED)
			decisions_apply(message, tenure.until_ms - now_ms);
	}
	outcomes[outcome]++;
	fabric_free(message);
}

static void on_bus_change(bool connected, const char *text, void *unused)
{
	log_line("NATS: %s", text);
}

void controller_write_metrics(struct exposition *out)
{
	if (!bus)
		return;
	expose_value(out, "weft_nats_up", "Whether the agent is connected to NATS.",
		     bus_is_connected(bus));
	expose_value(out, "weft_certificate_expiry_timestamp_seconds",
		     "When the agent's credentials expire.", (double)credentials.expiry);
	expose_metric(out, "weft_reports_total", "Telemetry for the controller.");
	expose_sample(out, (double)(stamp.sequence - unsent_reports), "outcome", "sent", NULL);
	expose_sample(out, (double)unsent_reports, "outcome", "unsent", NULL);
	expose_metric(out, "weft_leases_total",
		      "Messages from a controller, by what became of them.");
	for (int i = 0; i < FABRIC_OUTCOME_COUNT; i++)
		expose_sample(out, (double)outcomes[i], "outcome", fabric_outcome_names[i], NULL);
}

bool controller_read_credentials(void)
{
	return !options.nats || credentials_read(&credentials, options.credentials);
}

bool controller_open(struct event_base *base)
{
	static char subject[sizeof(FABRIC_DECISIONS) + FABRIC_MAX_NAME];

	if (!options.nats)
		return true;
	snprintf(subject, sizeof(subject), FABRIC_DECISIONS "%s", credentials.name);
	tenure.session = stamp.session = bus_time_of_day_ms();
	bus = bus_open(base, &(struct bus_config){
				     .servers = options.nats,
				     .vrf = options.management_vrf,
				     .credentials = &credentials,
				     .subjects = { subject },
				     .received = on_decisions,
				     .changed = on_bus_change,
			     });
	return bus;
}

void controller_close(void)
{
	if (bus)
		bus_close(bus);
}
