// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "asic-shim/backend/shadow/guardian.h"
#include "asic-shim/backend/sonic/sonic.h"
#include "daemon/privileges.h"
#include "daemon/timer.h"

#define MAX_ACL_ENTRIES 65536
/* orchagent tells nobody of a status, so it is polled, and less often the longer it takes. */
#define MAX_LOOK_MS 50
#define NEIGHBOR_WAIT_MS 2000

static const char *config_path = "/var/run/redis/sonic-db/database_config.json";
static uint32_t max_acl_entries = 256;

static struct backend_abilities abilities = {
	.samples_per_s = SONIC_SAMPLES_PER_S,
	.counter_period_ms = SONIC_COUNTER_PERIOD_MS,
	.redirects = 128,
	.why_no_timing = "SONiC's orchagent neither reads a queue's delay nor captures by it",
	.why_no_spray = "SONiC's orchagent cannot spray one group or one DSCP",
};

static const char *value_of(const char *option, const char *key)
{
	size_t length = strlen(key);

	return !strncmp(option, key, length) && option[length] == '=' ? option + length + 1 : NULL;
}

static bool read_count(const char *text, uint32_t *count)
{
	unsigned long number;
	char *end;

	if (!text || !isdigit((unsigned char)*text))
		return false;
	number = strtoul(text, &end, 10);
	*count = number;
	return !*end && number <= MAX_ACL_ENTRIES;
}

static bool read_option(const char *option)
{
	const char *path = value_of(option, "database-config");

	if (path && *path) {
		config_path = path;
		return true;
	}
	if (read_count(value_of(option, "max-acl-entries"), &max_acl_entries) ||
	    read_count(value_of(option, "max-redirects"), &abilities.redirects) ||
	    read_count(value_of(option, "max-warm-hold"), &sonic_max_warm_hold_s))
		return true;
	log_line("the sonic back end takes database-config=PATH, and max-acl-entries=N, "
		 "max-redirects=N and max-warm-hold=SECONDS up to %d, not \"%s\"",
		 MAX_ACL_ENTRIES, option);
	return false;
}

static bool connect_and_adopt(void)
{
	if (!sonic_connect(config_path))
		return false;
	sonic_acl_adopt();
	sonic_state_adopt();
	sonic_warm_refresh();
	return true;
}

static bool warm_restart_has_ended(void)
{
	if (sonic_connect(config_path))
		sonic_warm_refresh();
	sonic_disconnect();
	return !sonic_warm_is_under_way();
}

static void withdraw_now(void)
{
	if (!connect_and_adopt())
		return;
	sonic_acl_withdraw();
	sonic_state_withdraw();
	sonic_disconnect();
}

/* Without the shim nothing moves an entry off a dead link, so only the fence is left. */
static void withdraw(bool for_good)
{
	if (for_good && sonic_max_warm_hold_s && !warm_restart_has_ended()) {
		if (connect_and_adopt())
			sonic_state_withdraw();
		sonic_disconnect();
		guardian_linger(1000ULL * sonic_max_warm_hold_s, warm_restart_has_ended);
	}
	withdraw_now();
}

/* Without the databases the shim runs on, and says so: routes and weights do not need it. */
static int sonic_open(const struct backend_config *config)
{
	for (const char *const *option = config->options; option && *option; option++)
		if (!read_option(*option))
			return -EINVAL;
	if (!sonic_handover_open(withdraw))
		return -EBUSY;
	connect_and_adopt();
	return 0;
}

static void sonic_close(void)
{
	sonic_disconnect();
	if (!guardian_stop())
		withdraw_now();
}

static void sonic_commit(void);

static void look_again(uint64_t sent_ms)
{
	static struct timer timer = { .run = sonic_commit };
	uint64_t asked_ms = sonic_neighbors_await(), now_ms = monotonic_ms();

	if (shadow.classifier_changed)
		sent_ms = now_ms;
	else if (now_ms < asked_ms + NEIGHBOR_WAIT_MS)
		sent_ms = MAX(sent_ms, asked_ms);
	if (sent_ms)
		timer_once(&timer, MIN(1 + (now_ms - sent_ms) / 4, MAX_LOOK_MS) * NS_PER_MS);
}

static bool entries_are_held(void)
{
	return sonic_warm_holds() || sonic_predecessor_holds();
}

static void sonic_commit(void)
{
	static bool plan_is_stale;
	bool holds;

	/* The shim has no port before zebra has come, or once it has given zebra up. */
	if (!shadow.ports.count)
		sonic_fence_trust_plan(false);
	if (shadow.classifier_changed && sonic_ports_refresh())
		sonic_counters_refresh();
	holds = entries_are_held();
	if (!holds)
		sonic_acl_survey(false);
	plan_is_stale |= shadow_has_changes();
	shadow_settle();
	if (holds || !sonic_is_connected())
		return;
	if (plan_is_stale)
		sonic_plan(max_acl_entries);
	sonic_redirects_plan(max_acl_entries, plan_is_stale);
	plan_is_stale = false;
	look_again(sonic_acl_advance());
}

static void sonic_take_over(void)
{
	bool was_waiting = sonic_predecessor_holds() || sonic_fence_awaits_zebra();

	sonic_predecessor_end();
	sonic_fence_trust_plan(shadow.ports.count);
	if (was_waiting)
		sonic_commit();
}

static void sonic_maintain(void)
{
	if (!sonic_is_connected()) {
		if (!connect_and_adopt())
			return;
		log_line("connected to SONiC's databases");
		sonic_neighbors_doubt();
	}
	shadow.classifier_changed |= sonic_ports_refresh();
	sonic_counters_refresh();
	sonic_warm_refresh();
	if (entries_are_held())
		sonic_acl_delete_pending();
	else
		sonic_acl_survey(true);
	sonic_actions_maintain();
	sonic_samples_maintain();
	sonic_redirects_maintain();
	sonic_commit();
	sonic_counters_check();
	sonic_neighbors_check();
	sonic_setup_check();
	sonic_weights_audit();
	sonic_state_publish();
}

static int sonic_trace(const struct weft_flow *flow, uint32_t table, struct backend_trace *trace)
{
	const struct backend_group *group;
	struct weft_flow seen = *flow;

	/* An ACL sees neither a queue pair nor a VNI. */
	seen.fields = 0;
	group = shadow_trace(&seen, table, trace);
	if (group && !trace->nexthop.ifindex)
		trace->reason = "the ASIC's own hash picks one of the group's members";
	return 0;
}

/* Redis's sockets are not open to FRR's user, and the shim's own socket is in FRR's folder. */
static const struct backend_privileges privileges = { CAPABILITY(CAP_DAC_OVERRIDE), true };

const struct backend sonic_backend = {
	.name = "sonic",
	SHADOW_CALLS,
	.group_create = shadow_group_create,
	.open = sonic_open,
	.close = sonic_close,
	.renew_lease = guardian_renew,
	.lease_fd = guardian_lease_fd,
	.hold_predecessor = sonic_hold_predecessor,
	.take_over = sonic_take_over,
	.source_filters_set = sonic_source_filters_set,
	.port_counters = sonic_port_counters,
	.neighbor_set = sonic_neighbor_set,
	.neighbor_remove = sonic_neighbor_remove,
	.rule_packets = sonic_rule_packets,
	.group_read = shadow_group_read,
	.trace = sonic_trace,
	.port_loads = sonic_port_loads,
	.commit = sonic_commit,
	.maintain = sonic_maintain,
	.problem = problem_at,
	.warning = warning_at,
	.port_paused_us = sonic_port_paused_us,
	.port_uncorrected_blocks = sonic_port_uncorrected_blocks,
	.privileges = &privileges,
	.abilities = &abilities,
	.watch_flows = sonic_watch_flows,
	.samples_take = sonic_samples_take,
	.redirect_set = sonic_redirect_set,
	.redirect_remove = sonic_redirect_remove,
	.redirects_read = sonic_redirects_read,
	.redirects_lost = sonic_redirects_lost,
};
