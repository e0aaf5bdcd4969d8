// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "asic-shim/capture.h"
#include "asic-shim/hosts.h"
#include "asic-shim/placement.h"
#include "asic-shim/sensing.h"
#include "asic-shim/settings.h"
#include "asic-shim/steering/identity.h"

#define DSCP_MAX 63

static const Weft__Settings all_off = WEFT__SETTINGS__INIT;

static struct {
	bool sensing, placement, capture, spray;
} wanted;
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
	if (backend->set_spray)
		backend->set_spray((struct backend_spray){
			.enabled = spray,
			.any_dscp = spray && !spray->dscp,
			.dscp = spray && spray->dscp ? spray->dscp->value : 0,
		});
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
	sensing_configure(message->sensing, message->router_id);
	placement_configure(message->placement, message->router_id);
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

/* Dynamic mode always asks for these, and steers without them. */
static void report_warnings(struct report *report)
{
	if (wanted.sensing && !backend->set_timing)
		report_warning(report, "the back end cannot measure latency");
	if (wanted.placement && !backend->group_set_splits)
		report_warning(report, "the back end cannot place large flows");
}

void settings_report(struct report *report)
{
	const struct {
		bool lacking;
		const char *what;
	} abilities[] = {
		{ wanted.sensing && !backend->port_loads, "sense the load on its ports" },
		{ wanted.capture && !backend->set_timing, "capture delayed packets" },
		{ wanted.spray && !backend->set_spray, "spray packets" },
	};

	for (size_t i = 0; i < sizeof(abilities) / sizeof(*abilities); i++)
		if (abilities[i].lacking)
			report_problem(report, "the %s back end cannot %s", backend->name,
				       abilities[i].what);
	report_warnings(report);
	if (timing_error)
		report_problem(report, "packets are neither timed nor captured: %s",
			       strerror(-timing_error));
	if (refusal)
		report_problem(report, "the previous settings are still in force: %s", refusal);
}
