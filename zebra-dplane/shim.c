// SPDX-License-Identifier: GPL-2.0-or-later
#include <zebra.h>

#include "zebra/zebra_router.h"

#include "frr/zapi.h"
#include "zebra-dplane/client.h"
#include "zebra-dplane/lease.h"
#include "zebra-dplane/provider.h"
#include "zebra-dplane/restart.h"
#include "zebra-dplane/shim.h"
#include "zebra-dplane/socket.h"
#include "zebra-dplane/store.h"

/*
 * A reweight or a failure waits for at most one batch, so keep them short. But one goes in each
 * turn of zebra's loop, which takes in 1,000 routes, and each holds 2 KB until the shim has it.
 */
#define BATCH_CHANGES 2048
#define BATCH_BYTES (128 * 1024)
/* Each can take the shim milliseconds, in which it sees no link fail. */
#define BATCH_SETS 16

static struct {
	bool stopped;
	bool ready;
	bool sync_to_begin, sync_to_end;
	char error[256];

	uint64_t sequence;
	bool awaiting_ack;
	size_t changes_in_flight;
	uint64_t ticket_in_flight, ticket_acked;
	struct timeval last_ack;
	struct event *t_send;
} shim;

static void send_batch(struct event *event)
{
	ProtobufCBinaryData changes[BATCH_CHANGES];
	Weft__Message message = WEFT__MESSAGE__INIT;
	Weft__Batch batch = WEFT__BATCH__INIT;
	bool holding = weft_restart_holds_routes();
	Weft__Change__ObjectCase kind;
	size_t bytes = 0, sets = 0;

	if (!shim.ready || shim.awaiting_ack || (!weft_store_queued() && !shim.sync_to_end))
		return;

	batch.changes = changes;
	while (batch.n_changes < BATCH_CHANGES && bytes < BATCH_BYTES && sets < BATCH_SETS &&
	       (kind = weft_store_take(&changes[batch.n_changes], !holding))) {
		bytes += changes[batch.n_changes++].len;
		sets += kind == WEFT__CHANGE__OBJECT_PATH_SET;
	}
	if (holding && !batch.n_changes)
		return;

	batch.sequence = ++shim.sequence;
	batch.sync_begin = shim.sync_to_begin;
	batch.sync_end = shim.sync_to_end && !holding && !weft_store_queued();
	shim.sync_to_begin = false;
	shim.sync_to_end &= !batch.sync_end;
	shim.awaiting_ack = true;
	shim.changes_in_flight = batch.n_changes;
	shim.ticket_in_flight = weft_store_ticket_taken();

	message.body_case = WEFT__MESSAGE__BODY_BATCH;
	message.batch = &batch;
	weft_socket_send(&message);
	for (size_t i = 0; i < batch.n_changes; i++)
		XFREE(MTYPE_WEFT_MESSAGE, changes[i].data);
}

void weft_shim_resume(void)
{
	if (shim.ready && !shim.awaiting_ack)
		event_add_event(zrouter.master, send_batch, NULL, 0, &shim.t_send);
}

void weft_shim_change(const Weft__Change *change)
{
	if (shim.stopped || !weft_store_put(change))
		return;
	if (!weft_change_is_gentle(change) && change->object_case != WEFT__CHANGE__OBJECT_CHANNEL)
		weft_lease_set_outdated(true);
	weft_shim_resume();
}

void weft_shim_sync(void)
{
	shim.sync_to_begin = shim.sync_to_end = true;
	weft_store_start_queue();
	send_batch(NULL);
}

bool weft_shim_is_done_with(uint64_t ticket)
{
	return !shim.ready || weft_restart_holds_routes() || ticket <= shim.ticket_acked;
}

static void on_hello(const Weft__Hello *hello)
{
	char reason[sizeof(shim.error)];

	if (hello->version != WEFT_PROTOCOL_VERSION) {
		snprintfrr(reason, sizeof(reason),
			   "weft-shim %pSQq speaks protocol version %u, and zebra's plugin %u",
			   hello->software, hello->version, WEFT_PROTOCOL_VERSION);
		weft_socket_fail(reason);
		return;
	}
	zlog_info("weft: connected to weft-shim");
	shim.ready = true;
	shim.error[0] = '\0';
	weft_lease_take(weft_socket_take_descriptor());
	weft_restart_shim_came(hello);
	weft_shim_sync();
}

static void on_ack(const Weft__Ack *ack)
{
	if (!shim.awaiting_ack || ack->sequence != shim.sequence) {
		weft_socket_fail("weft-shim acknowledged a batch that was not sent");
		return;
	}
	if (ack->n_failures)
		zlog_warn("weft: weft-shim refused %zu of %zu changes, the first because: %pSE",
			  ack->n_failures, shim.changes_in_flight, ack->failures[0]->reason);

	shim.awaiting_ack = false;
	shim.changes_in_flight = 0;
	shim.ticket_acked = shim.ticket_in_flight;
	monotime(&shim.last_ack);
	if (!weft_store_queued())
		weft_lease_set_outdated(false);
	send_batch(NULL);
	weft_provider_release();
}

static void on_message(Weft__Message *message)
{
	if (message->body_case == WEFT__MESSAGE__BODY_HELLO && !shim.ready)
		on_hello(message->hello);
	else if (!shim.ready)
		weft_socket_fail("weft-shim did not begin with a hello");
	else if (message->body_case == WEFT__MESSAGE__BODY_ACK)
		on_ack(message->ack);
	else if (message->body_case == WEFT__MESSAGE__BODY_REPLY)
		weft_client_reply(message->reply);
	else if (message->body_case == WEFT__MESSAGE__BODY_REPORT)
		weft_client_report(message);
}

static void on_open(void)
{
	Weft__Hello hello;
	Weft__Message message = weft_hello_message(&hello);

	weft_socket_send(&message);
}

static void on_close(const char *reason)
{
	/* Retries are frequent, so each reason is logged once. */
	if (strcmp(shim.error, reason) != 0)
		zlog_notice("weft: %s", reason);
	strlcpy(shim.error, reason, sizeof(shim.error));

	if (shim.ready)
		weft_lease_shim_left();
	shim.ready = shim.awaiting_ack = false;
	shim.changes_in_flight = 0;
	weft_store_stop_queue();
	weft_provider_release();
}

size_t weft_shim_changes_in_flight(void)
{
	return shim.changes_in_flight;
}

bool weft_shim_is_loaded(void)
{
	return shim.ready && !shim.sync_to_end;
}

bool weft_shim_is_up_to_date(void)
{
	return shim.ready && !shim.awaiting_ack && !weft_store_queued();
}

bool weft_shim_query(const Weft__Message *query)
{
	if (!shim.ready || weft_socket_is_clogged())
		return false;
	weft_socket_send(query);
	return true;
}

void weft_shim_report(Weft__ZebraStatus *status)
{
	status->backlog = weft_store_queued() + shim.changes_in_flight;
	status->shim_error = shim.error;
	status->shim_connected = shim.ready;
	status->last_ack_us = shim.last_ack.tv_sec * 1000000ULL + shim.last_ack.tv_usec;
}

void weft_shim_start(void)
{
	static const struct weft_socket_events events = {
		.opened = on_open,
		.received = on_message,
		.closed = on_close,
	};

	weft_socket_start(&events);
}

void weft_shim_stop(void)
{
	event_cancel(&shim.t_send);
	shim.stopped = true;
	shim.ready = false;
	weft_lease_take(-1);
	weft_socket_stop();
	weft_store_fini();
}
