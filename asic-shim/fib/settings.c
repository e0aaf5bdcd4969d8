// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "asic-shim/fib/identity.h"
#include "asic-shim/fib/ports.h"
#include "asic-shim/fib/settings.h"
#include "asic-shim/sense/capture.h"
#include "asic-shim/sense/hosts.h"
#include "asic-shim/sense/sensing.h"
#include "core/moves.h"
#include "daemon/system.h"

#define DSCP_MAX 63

static const Weft__Settings all_off = WEFT__SETTINGS__INIT;

static struct {
	bool sensing, placement, capture, spray;
} wanted;
struct settings_placement settings_placement;
static struct backend_spray spraying;
static bool stale;
static int timing_error;
/* Why the settings in force are not the last ones sent. */
static const char *refusal;

static const char *check(const Weft__Settings *message)
{
	const char *reason = NULL;

	if (message->spray && message->spray->dscp && message->spray->dscp->value > DSCP_MAX)
		return "the DSCP to spray is over 63";
	if (message->sensing)
		reason = sensing_check(message->sensing);
	if (!reason && message->capture)
		reason = capture_check(message->capture);
	if (!reason && message->hosts)
		reason = hosts_check(message->hosts);
	return reason;
}

static void configure_spray(const Weft__Spray *spray)
{
	spraying = (struct backend_spray){
		.enabled = spray && backend->set_spray,
		.any_dscp = spray && !spray->dscp,
		.dscp = spray && spray->dscp ? spray->dscp->value : 0,
	};
	if (backend->set_spray)
		backend->set_spray(spraying);
}

bool settings_sprays(uint8_t dscp)
{
	return spraying.enabled && (spraying.any_dscp || spraying.dscp == dscp);
}

static bool can_place(void)
{
	return (backend->abilities->redirects && backend->redirect_set) ||
	       backend->abilities->places_buckets;
}

static void configure_placement(const Weft__Settings *message)
{
	const Weft__Placement *placement = message->placement;

	settings_placement = (struct settings_placement){
		.enabled = placement && can_place(),
		.never_reorder = message->never_reorder,
		.force_ns = placement && placement->force_ms && !message->never_reorder
				    ? placement->force_ms * NS_PER_MS
				    : WEFT_NEVER_FORCED,
	};
}

static void configure(const Weft__Settings *message)
{
	wanted.sensing = message->sensing;
	wanted.placement = message->placement;
	wanted.capture = message->capture;
	wanted.spray = message->spray;

	capture_configure(message->capture, message->router_id);
	if (backend->set_timing)
		timing_error =
			backend->set_timing(wanted.sensing || wanted.placement || wanted.capture,
					    message->capture ? message->capture->threshold_ns : 0);
	configure_spray(message->spray);
	ports_override_speeds(message->speeds, message->n_speeds);
	sensing_configure(message->sensing, message->router_id);
	configure_placement(message);
	hosts_configure(message->hosts);
	identity_configure(message->identity);
}

const char *settings_apply(const Weft__Settings *message, bool remove)
{
	stale = false;
	refusal = remove ? NULL : check(message);
	if (!refusal)
		configure(remove ? &all_off : message);
	return refusal;
}

void settings_mark_stale(void)
{
	stale = true;
}

void settings_sweep(void)
{
	if (stale)
		settings_apply(&all_off, true);
}

void settings_report(struct report *report)
{
	const struct backend_abilities *abilities = backend->abilities;
	/* Dynamic mode always asks for some of these, and steers without them. */
	const struct {
		bool lacking, optional;
		const char *what, *why;
	} needs[] = {
		{ wanted.sensing && !backend->port_loads, false, "sense the load on its ports",
		  NULL },
		{ wanted.capture && !backend->set_timing, false, "capture delayed packets",
		  abilities->why_no_timing },
		{ wanted.spray && !backend->set_spray, false, "spray packets",
		  abilities->why_no_spray },
		{ wanted.sensing && !backend->set_timing, true, "measure latency",
		  abilities->why_no_timing },
		{ wanted.placement && !can_place(), true, "place large flows", NULL },
	};

	for (size_t i = 0; i < sizeof(needs) / sizeof(*needs); i++)
		if (needs[i].lacking)
			report_finding(report,
				       needs[i].optional ? WEFT_BACKEND_ADVICE
							 : WEFT_BACKEND_UNABLE,
				       NULL, "the %s back end cannot %s%s%s", backend->name,
				       needs[i].what, needs[i].why ? ": " : "", needs[i].why ?: "");
	if (timing_error)
		report_finding(report, WEFT_BACKEND_UNABLE, NULL,
			       "packets are neither timed nor captured: %s",
			       strerror(-timing_error));
	if (refusal)
		report_finding(report, WEFT_NOT_PROGRAMMED, NULL,
			       "the previous settings are still in force: %s", refusal);
}
