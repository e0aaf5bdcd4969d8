// SPDX-License-Identifier: GPL-2.0-or-later
#include "asic-shim/channel/channel.h"
#include "asic-shim/fib/guard.h"
#include "asic-shim/fib/ports.h"
#include "asic-shim/fib/routes.h"
#include "asic-shim/fib/rules.h"
#include "asic-shim/fib/sets.h"
#include "asic-shim/fib/settings.h"
#include "asic-shim/fib/stations.h"
#include "asic-shim/place/redirects.h"
#include "asic-shim/place/round.h"
#include "asic-shim/server/batch.h"
#include "daemon/system.h"

static bool syncing, synchronized, has_state, has_new_settings;

void batch_reset(void)
{
	syncing = synchronized = false;
}

bool batch_is_synchronized(void)
{
	return synchronized;
}

static void begin_sync(void)
{
	syncing = true;
	ports_mark_stale();
	rules_mark_stale();
	routes_mark_stale();
	sets_mark_stale();
	settings_mark_stale();
	channel_mark_stale();
}

static void end_sync(void)
{
	syncing = false;
	synchronized = true;
	ports_sweep();
	rules_sweep();
	routes_sweep();
	sets_sweep();
	settings_sweep();
	channel_sweep();
	redirects_inherit();
	redirects_note_change(NULL);
}

static const char *apply_change(const Weft__Change *change)
{
	switch (change->object_case) {
	case WEFT__CHANGE__OBJECT_PORT:
		redirects_note_change(NULL);
		return ports_apply(change->port, change->remove);
	case WEFT__CHANGE__OBJECT_RULES:
		redirects_note_change(NULL);
		return rules_apply(change->rules, change->remove);
	case WEFT__CHANGE__OBJECT_ROUTE:
		redirects_note_change(change->route->prefix);
		return routes_apply(change->route, change->remove);
	case WEFT__CHANGE__OBJECT_PATH_SET:
		return sets_apply(change->path_set, change->remove);
	case WEFT__CHANGE__OBJECT_SETTINGS:
		has_new_settings = true;
		return settings_apply(change->settings, change->remove);
	case WEFT__CHANGE__OBJECT_CHANNEL:
		return channel_apply(change->channel, change->remove);
	default:
		return "the change holds no object that this shim knows";
	}
}

static const char *apply_packed(ProtobufCBinaryData packed)
{
	Weft__Change *change = weft__change__unpack(NULL, packed.len, packed.data);
	const char *reason;

	if (!change)
		return "the change cannot be decoded";
	reason = apply_change(change);
	weft__change__free_unpacked(change, NULL);
	return reason;
}

/* Later changes of the batch may have made room. */
static bool still_fails(const Weft__Failure *failure, ProtobufCBinaryData packed)
{
	Weft__Change *change;
	bool waiting;

	if (failure->reason != routes_no_room && failure->reason != sets_no_room)
		return true;
	change = must_have(weft__change__unpack(NULL, packed.len, packed.data));
	waiting = failure->reason == routes_no_room ? routes_is_waiting(change->route)
						    : sets_is_waiting(change->path_set->id);
	weft__change__free_unpacked(change, NULL);
	return waiting;
}

static void drop_resolved_failures(const Weft__Batch *batch, Weft__Ack *ack)
{
	size_t kept = 0;

	for (size_t i = 0; i < ack->n_failures; i++) {
		Weft__Failure *failure = ack->failures[i];

		if (still_fails(failure, batch->changes[failure->index]))
			ack->failures[kept++] = failure;
	}
	ack->n_failures = kept;
}

static void commit(void)
{
	sets_retry();
	routes_retry();
	redirects_review();
	if (has_new_settings && !syncing) {
		round_follow_settings();
		has_new_settings = false;
	}
	stations_commit();
	guard_commit();
	backend->commit();
	if (!syncing)
		backend->take_over();
	channel_tell_news();
}

bool batch_apply(const Weft__Batch *batch, struct report *report, Weft__Ack *ack)
{
	size_t room = batch->n_changes < BATCH_MAX_FAILURES ? batch->n_changes : BATCH_MAX_FAILURES;

	weft__ack__init(ack);
	ack->sequence = batch->sequence;
	ack->failures = report_alloc(report, room, sizeof(*ack->failures));

	has_state = true;
	if (batch->sync_begin)
		begin_sync();
	for (size_t i = 0; i < batch->n_changes; i++) {
		const char *reason = apply_packed(batch->changes[i]);
		Weft__Failure *failure;

		if (!reason)
			continue;
		if (ack->n_failures == room)
			return false;
		failure = report_new(report, Weft__Failure, WEFT__FAILURE__INIT);
		failure->index = i;
		failure->reason = (char *)reason;
		ack->failures[ack->n_failures++] = failure;
	}
	if (batch->sync_end && syncing)
		end_sync();

	commit();
	drop_resolved_failures(batch, ack);
	return true;
}

bool batch_has_state(void)
{
	return has_state;
}

void batch_withdraw(void)
{
	begin_sync();
	end_sync();
	commit();
	batch_reset();
	routes_unload();
	has_state = false;
}
