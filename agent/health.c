// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "agent/bgpd.h"
#include "agent/health.h"
#include "agent/options.h"
#include "daemon/system.h"
#include "daemon/timer.h"

#define POLL_MS 2000
#define STALE_MS 10000
/* Each change is sent several times, and the last hour's now and then, as messages may be lost. */
#define RECENT "events changes last 10"
#define LAST_HOUR "events changes last 3600"
#define POLLS_PER_HOURS_CHANGES 15

static json_object *findings, *changes;
static uint64_t checked_ms, changes_ms;
static unsigned int unanswered;

static void keep(json_object **kept, json_object *list)
{
	json_object_put(*kept);
	*kept = json_object_get(list);
}

static void take_check(json_object *view, uint64_t unused)
{
	unanswered--;
	if (!get(view, "findings"))
		return;
	keep(&findings, get(view, "findings"));
	checked_ms = monotonic_ms();
}

static void take_changes(json_object *view, uint64_t unused)
{
	unanswered--;
	keep(&changes, get(view, "events"));
	changes_ms = monotonic_ms();
}

static void poll_bgpd(void)
{
	static unsigned int polls;

	if (unanswered)
		return;
	unanswered = 1 + !!options.nats;
	bgpd_show("check no-audit", take_check, 0);
	if (options.nats)
		bgpd_show(polls++ % POLLS_PER_HOURS_CHANGES ? RECENT : LAST_HOUR, take_changes, 0);
}

void health_start(void)
{
	static struct timer timer = { .run = poll_bgpd };

	timer_repeat(&timer, POLL_MS * NS_PER_MS);
	poll_bgpd();
}

json_object *health_findings(void)
{
	return monotonic_ms() - checked_ms < STALE_MS ? findings : NULL;
}

json_object *health_take_changes(uint64_t *read_ms)
{
	json_object *taken = changes;

	changes = NULL;
	*read_ms = changes_ms;
	return taken;
}

static bool has_same_labels(const json_object *a, const json_object *b)
{
	return !strcmp(get_text(a, "code"), get_text(b, "code")) &&
	       !strcmp(get_text(a, "port"), get_text(b, "port"));
}

/* Those with one code and port are one sample, which the first of them writes. */
static void write_finding(struct exposition *out, const json_object *finding)
{
	json_object *other;
	size_t count = 0;

	for_each_row (other, findings) {
		if (!has_same_labels(finding, other))
			continue;
		if (!count++ && other != finding)
			return;
	}
	expose_sample(out, (double)count, "severity", get_text(finding, "severity"), "code",
		      get_text(finding, "code"), "port", get_text(finding, "port"), NULL);
}

void health_write_metrics(struct exposition *out)
{
	json_object *finding;
	size_t problems = 0;

	expose_value(out, "weft_check_up", "Whether bgpd answers \"show fabric check\".",
		     health_findings() != NULL);
	if (!health_findings())
		return;
	expose_metric(out, "weft_check_findings", "What \"show fabric check\" finds.");
	for_each_row (finding, findings) {
		write_finding(out, finding);
		problems += !strcmp(get_text(finding, "severity"), "problem");
	}
	expose_value(out, "weft_check_problems", "How many of those are problems.",
		     (double)problems);
}
