// SPDX-License-Identifier: GPL-2.0-or-later
#include "controller/control.h"
#include "controller/history.h"
#include "controller/job_view.h"
#include "controller/leases.h"
#include "controller/moves.h"
#include "controller/peers.h"
#include "controller/state.h"

#define MAX_ROWS 100

static const char *const role_names[] = { "standby", "active", "leaving" };

static void add_controller(json_object *self, uint64_t now_ms)
{
	json_object *others;

	put_text(self, "name", peers.own_name);
	put_text(self, "version", WEFT_VERSION);
	put_text(self, "role", role_names[peers.election.self.role]);
	put_number(self, "term", peers.election.self.term);
	put_flag(self, "connected", bus_is_connected(control.bus));
	put_text(self, "nats", control.bus_status);
	put_number(self, "plans", control.plans);
	put_number(self, "last_plan_us", control.last_plan_ms * 1000);
	put_number(self, "slowest_plan_us", control.slowest_plan_ms * 1000);
	put_number(self, "tenant_moves", moves_total(MOVE_TENANT));
	put_number(self, "flow_moves", moves_total(MOVE_FLOW));

	others = put_list(self, "peers");
	for (const struct peer *peer = peers.all; peer < peers.all + peers.count; peer++) {
		json_object *row;

		if (now_ms - peer->sender.heard_ms > peers.election.takeover_ms)
			continue;
		row = add_row(others);
		put_text(row, "name", peer->name);
		put_text(row, "role", role_names[peer->heartbeat.role]);
	}
}

static void add_messages(json_object *messages)
{
	json_object *reports = put(messages, "reports", json_object_new_object());
	json_object *heartbeats = put(messages, "heartbeats", json_object_new_object());

	for (int outcome = 0; outcome < FABRIC_OUTCOME_COUNT; outcome++) {
		put_number(reports, fabric_outcome_names[outcome], switches.outcomes[outcome]);
		put_number(heartbeats, fabric_outcome_names[outcome], peers.outcomes[outcome]);
	}
	put_number(reports, "refused", switches.refused);
	put_number(messages, "leases_sent", leases_sent());
	put_number(messages, "overflows", bus_overflows(control.bus));
}

static void add_absent(json_object *list, uint64_t now_ms)
{
	const struct reporter *reporter;

	index_each (&switches.all, reporter) {
		json_object *row;

		if (reporter->report)
			continue;
		row = add_row(list);
		put_text(row, "name", reporter->name);
		put_text(row, "why", "has stopped reporting");
		put_number(row, "age_ms", now_ms - reporter->sender.heard_ms);
	}
}

static void add_moves(json_object *list, enum move_kind kind, uint64_t now_ms)
{
	const struct move *move;

	for (size_t age = 0; (move = moves_get(kind, age)); age++) {
		json_object *row = add_row(list);

		put_text(row, "kind", kind == MOVE_TENANT ? "tenant" : "flow");
		put_number(row, "age_ms", now_ms - move->at_ms);
		put_text(row, "switch", move->name);
		put_text(row, "what", move->what);
		put_text(row, "from", move->from);
		put_text(row, "to", move->to);
		put_text(row, "why", move->reason);
	}
}

json_object *state_describe(uint64_t now_ms)
{
	json_object *state = json_object_new_object(), *moves;

	add_controller(put(state, "controller", json_object_new_object()), now_ms);
	add_messages(put(state, "messages", json_object_new_object()));
	add_absent(put_list(state, "absent"), now_ms);
	state_add_fabric(state, now_ms);
	state_add_findings(state, MAX_ROWS);
	job_views_list(state, MAX_ROWS);
	history_describe(state, (struct history_filter){ .name = "", .limit = MAX_ROWS });
	moves = put_list(state, "moves");
	add_moves(moves, MOVE_TENANT, now_ms);
	add_moves(moves, MOVE_FLOW, now_ms);
	return state;
}
