// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "daemon/system.h"
#include "daemon/timer.h"
#include "controller/control.h"
#include "controller/flows.h"
#include "controller/history.h"
#include "controller/leases.h"
#include "controller/moves.h"
#include "controller/options.h"
#include "controller/peers.h"
#include "controller/requests.h"
#include "controller/tenants.h"
#include "controller/traces.h"

#define PLAN_MS 500
/* A failure is reported by many switches at once. This gathers them into one plan. */
#define GATHER_MS 50
#define SAVE_MS 500
#define HOP_MS 5000

struct control control = { .bus_status = "connecting" };

static bool was_active;

static void follow_role(void)
{
	if (was_active == we_are_active())
		return;
	was_active = we_are_active();
	log_line("now %s", was_active ? "active" : "a standby");
	history_add(peers.own_name,
		    was_active ? "the controller is active" : "the controller is a standby",
		    "an election");
	switches_forget_decisions(false);
}

static void plan(void)
{
	uint64_t begun_ns = monotonic_ns(), now_ms = begun_ns / NS_PER_MS;
	struct model model;

	switches_expire(options.lease_ms, now_ms);
	if (!we_are_active())
		return;
	model_build(&model);
	if (options.place_tenants)
		tenants_place(&model, options.hold_ms, now_ms);
	if (options.place_flows)
		flows_place(&model, now_ms);
	model_free(&model);
	leases_send(control.bus, now_ms);

	control.plans++;
	control.last_plan_ms = (double)(monotonic_ns() - begun_ns) / NS_PER_MS;
	control.slowest_plan_ms = fmax(control.slowest_plan_ms, control.last_plan_ms);
}

static struct timer regular_plan = { .run = plan }, urgent_plan = { .run = plan };

static void beat(void)
{
	bool before = we_are_active();

	peers_beat(control.bus, monotonic_ms());
	follow_role();
	if (we_are_active() && !before)
		plan();
}

static void tidy_up(void)
{
	history_save(options.history);
	traces_expire(monotonic_ms() - HOP_MS);
}

static const char *after(const char *subject, const char *prefix)
{
	return strncmp(subject, prefix, strlen(prefix)) ? NULL : subject + strlen(prefix);
}

static void on_message(const char *subject, const void *data, size_t size, void *unused)
{
	const char *reporter = after(subject, FABRIC_TELEMETRY);
	const char *peer = after(subject, FABRIC_HEARTBEATS);
	const char *asker = after(subject, FABRIC_REQUESTS);

	if (reporter && switches_receive(reporter, data, size, monotonic_ms()))
		timer_once(&urgent_plan, fmax(GATHER_MS, control.last_plan_ms) * NS_PER_MS);
	if (asker) {
		requests_receive(control.bus, asker, data, size);
	} else if (peer) {
		peers_receive(peer, data, size, monotonic_ms());
		follow_role();
	}
}

static void on_bus_change(bool connected, const char *text, void *unused)
{
	snprintf(control.bus_status, sizeof(control.bus_status), "%s", text);
	log_line("%s", text);
}

/* Flows move too often for the log. */
static void log_move(const struct move *move)
{
	history_add_move(move);
	if (move->kind == MOVE_TENANT)
		log_line("%s: %s goes from %s to %s: %s", move->name, move->what, move->from,
			 move->to, move->reason);
}

bool control_start(struct event_base *base, const struct credentials *credentials)
{
	static struct timer heartbeat = { .run = beat }, housekeeping = { .run = tidy_up };
	struct bus_config config = {
		.servers = options.servers,
		.vrf = options.management_vrf,
		.credentials = credentials,
		.subjects = { FABRIC_TELEMETRY ">", FABRIC_HEARTBEATS ">" },
		.received = on_message,
		.changed = on_bus_change,
	};

	control.certificate_expiry = credentials->expiry;
	peers_start(credentials->name, options.takeover_ms);
	moves_observer = log_move;
	switches.take_hop = traces_take_hop;
	control.bus = bus_open(base, &config);
	if (!control.bus)
		return false;
	timer_repeat(&regular_plan, PLAN_MS * NS_PER_MS);
	timer_repeat(&housekeeping, SAVE_MS * NS_PER_MS);
	if (!options.dry_run)
		timer_repeat(&heartbeat, WEFT_HEARTBEAT_MS * NS_PER_MS);
	return true;
}

void control_stop(void)
{
	traces_expire(UINT64_MAX);
	peers_leave(control.bus, monotonic_ms());
	bus_close(control.bus);
	switches_free();
}
