// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "asic-shim/advice/advice.h"
#include "asic-shim/fib/rules.h"
#include "asic-shim/fib/settings.h"
#include "asic-shim/place/intents.h"
#include "asic-shim/place/placer.h"
#include "asic-shim/place/redirects.h"
#include "asic-shim/place/round.h"
#include "asic-shim/place/samples.h"
#include "daemon/system.h"

#define FULL_WARNING_NS (60 * NS_PER_S)

static uint64_t untracked_packets, full_until_ns;

static bool watching;
static int watch_error;

static void watch_flows(bool wanted)
{
	if (wanted == watching && !watch_error)
		return;
	watching = wanted;
	watch_error = backend->watch_flows(wanted);
}

static void follow_leases(void)
{
	decisions_refresh();
	if (backend->flows)
		backend->flows->set_leases(advice_lease.until_ns, decisions_lease.until_ns);
	else if (rules_set_stand_ins(decisions_stand_in))
		redirects_note_change(NULL);
	redirects_review();
}

static void carry_out(bool has_agent)
{
	bool any_placed = intents_carry_out();

	watch_flows(any_placed || has_agent || decisions_lease.message ||
		    (settings_placement.enabled && backend->abilities->redirects));
	backend->commit();
}

void round_run(bool has_agent)
{
	if (!backend->redirect_set) {
		placer_run();
		return;
	}
	redirects_forget_lost();
	if (watching)
		samples_take();
	flows_measure(redirects_forget);
	follow_leases();
	placer_run();
	carry_out(has_agent);

	if (!backend->flows)
		return;
	if (backend->flows->counters().untracked_packets != untracked_packets)
		full_until_ns = monotonic_ns() + FULL_WARNING_NS;
	untracked_packets = backend->flows->counters().untracked_packets;
}

void round_follow_decisions(void)
{
	if (!backend->redirect_set)
		return;
	follow_leases();
	flows_read_table();
	carry_out(true);
}

void round_follow_advice(void)
{
	advice_refresh();
	if (backend->flows)
		backend->flows->set_leases(advice_lease.until_ns, decisions_lease.until_ns);
}

void round_follow_settings(void)
{
	if (!advice_in_force() && !decisions_lease.message)
		return;
	advice_refresh();
	round_follow_decisions();
}

void round_report(struct report *report)
{
	if (watch_error)
		report_finding(report, WEFT_BACKEND_FAILED, NULL,
			       "large flows are not measured: %s", strerror(-watch_error));
	if (monotonic_ns() < full_until_ns)
		report_finding(report, WEFT_FLOW_TABLE_FULL, NULL,
			       "the flow table has lacked room (--max-flows %u), so some flows of "
			       "\"color auto\" go by the hash",
			       backend_config.max_flows);
}

void round_close(void)
{
	placer_close();
	redirects_close();
	index_delete_all(&flows);
}
