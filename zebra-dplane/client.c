// SPDX-License-Identifier: GPL-2.0-or-later
#include <zebra.h>

#include "zebra/zebra_router.h"

#include "frr/zapi.h"
#include "zebra-dplane/audit.h"
#include "zebra-dplane/client.h"
#include "zebra-dplane/groups.h"
#include "zebra-dplane/kernel_rules.h"
#include "zebra-dplane/provider.h"
#include "zebra-dplane/restart.h"
#include "zebra-dplane/shim.h"
#include "zebra-dplane/shim_audit.h"
#include "zebra-dplane/stack.h"
#include "zebra-dplane/status.h"
#include "zebra-dplane/store.h"
#include "zebra-dplane/subsets.h"

#define QUERY_TIMEOUT_MS 2000
#define AUDIT_TIMEOUT_MS 500
#define MAX_UNSENT_MESSAGES 1000

/* Queries that the audit or the shim has yet to answer. */
static struct query {
	uint32_t id;
	bool audit, audit_unfinished, zebra_sets, shim_was_up_to_date;
	uint64_t repairs_before;
	uint64_t route_writes_before;
	Weft__Message *waiting; /* until it goes to the shim */
	struct event *t_timeout;
} queries[16];

static struct {
	struct zserv *client;
	bool compatible;
	bool has_sent_settings;
	struct weft_zapi_reader reader;
} bgpd;

static void send_fragment(struct stream *fragment)
{
	zserv_send_message(bgpd.client, fragment);
}

static void end_query(struct query *query)
{
	event_cancel(&query->t_timeout);
	if (query->waiting)
		weft__message__free_unpacked(query->waiting, NULL);
	query->waiting = NULL;
}

static void send_reply(struct query *query, Weft__Reply reply)
{
	Weft__ZebraStatus status = weft_status_gather();
	Weft__Message message = WEFT__MESSAGE__INIT;

	if (query->audit) {
		status.audit = weft_audit_report(query->repairs_before);
		status.audit->unfinished = query->audit_unfinished;
	}
	if (query->zebra_sets)
		weft_groups_list(&status);
	reply.id = query->id;
	reply.zebra = &status;
	message.body_case = WEFT__MESSAGE__BODY_REPLY;
	message.reply = &reply;
	weft_zapi_send(&message, send_fragment);
	XFREE(MTYPE_TMP, status.set_ids);
	XFREE(MTYPE_TMP, status.set_digests);
	end_query(query);
}

static void reply_without_shim(struct query *query)
{
	send_reply(query, (Weft__Reply)WEFT__REPLY__INIT);
}

static void pass_on_reply(struct query *query, const Weft__Reply *reply)
{
	if (query->zebra_sets && query->shim_was_up_to_date &&
	    query->route_writes_before == weft_provider_route_writes() &&
	    !weft_restart_is_under_way())
		weft_shim_audit(reply->shim);
	send_reply(query, *reply);
}

void weft_client_reply(const Weft__Reply *reply)
{
	for (size_t i = 0; i < array_size(queries); i++)
		if (queries[i].t_timeout && queries[i].id == reply->id)
			pass_on_reply(&queries[i], reply);
}

void weft_client_report(const Weft__Message *report)
{
	if (bgpd.compatible && stream_fifo_count_safe(bgpd.client->obuf_fifo) < MAX_UNSENT_MESSAGES)
		weft_zapi_send(report, send_fragment);
}

void weft_client_tell(const Weft__Message *message)
{
	if (bgpd.compatible)
		weft_zapi_send(message, send_fragment);
}

static void on_query_timeout(struct event *event)
{
	reply_without_shim(EVENT_ARG(event));
}

static void ask_shim(struct query *query)
{
	bool asked = weft_shim_query(query->waiting);

	query->shim_was_up_to_date = weft_shim_is_up_to_date();
	query->route_writes_before = weft_provider_route_writes();
	end_query(query);
	if (asked)
		event_add_timer_msec(zrouter.master, on_query_timeout, query, QUERY_TIMEOUT_MS,
				     &query->t_timeout);
	else
		reply_without_shim(query);
}

static void on_audit_timeout(struct event *event)
{
	struct query *query = EVENT_ARG(event);

	query->audit_unfinished = true;
	ask_shim(query);
}

void weft_client_audited(bool abandoned)
{
	for (size_t i = 0; i < array_size(queries); i++) {
		if (!queries[i].waiting)
			continue;
		queries[i].audit_unfinished = abandoned;
		ask_shim(&queries[i]);
	}
}

/* Takes the message. */
static void on_query(Weft__Message *message)
{
	struct query *query = queries, taken = {
		.id = message->query->id,
		.audit = message->query->audit,
		.zebra_sets = message->query->zebra_sets,
		.repairs_before = weft_audit_count(),
		.waiting = message,
	};

	while (query < queries + array_size(queries) && query->t_timeout)
		query++;
	if (query == queries + array_size(queries)) {
		reply_without_shim(&taken);
		return;
	}
	*query = taken;
	query->audit_unfinished = query->audit && !weft_audit_hurry();
	if (!query->audit || query->audit_unfinished)
		ask_shim(query);
	else
		event_add_timer_msec(zrouter.master, on_audit_timeout, query, AUDIT_TIMEOUT_MS,
				     &query->t_timeout);
}

static void on_change(const Weft__Change *change, uint32_t digest)
{
	if (change->object_case == WEFT__CHANGE__OBJECT_PATH_SET && !change->path_set->gentle)
		weft_audit_sets_changed();
	if (change->object_case == WEFT__CHANGE__OBJECT_KERNEL_RULES)
		weft_kernel_rules_put(change->kernel_rules);
	else if (change->object_case != WEFT__CHANGE__OBJECT_PATH_SET)
		weft_shim_change(change);
	else if (change->remove)
		weft_groups_retire(change->path_set->id);
	else if (weft_groups_put(change->path_set, NULL, digest))
		weft_subsets_follow(change->path_set);

	/* The shim answers them with its reports, which a new bgpd is waiting for. */
	if (change->object_case == WEFT__CHANGE__OBJECT_SETTINGS && !bgpd.has_sent_settings) {
		bgpd.has_sent_settings = true;
		weft_store_repeat(WEFT__CHANGE__OBJECT_SETTINGS);
		weft_shim_resume();
	}
}

static void on_batch(const Weft__Batch *batch)
{
	for (size_t i = 0; i < batch->n_changes; i++) {
		Weft__Change *change =
			weft__change__unpack(NULL, batch->changes[i].len, batch->changes[i].data);

		if (!change) {
			zlog_warn("weft: ignoring a malformed change from bgpd");
			continue;
		}
		on_change(change, weft_change_digest(batch->changes[i]));
		weft__change__free_unpacked(change, NULL);
	}
	if (batch->sync_end)
		weft_restart_bgpd_is_done();
}

static void on_hello(const Weft__Hello *theirs)
{
	Weft__Hello ours;
	Weft__Message message = weft_hello_message(&ours);

	bgpd.compatible = theirs->version == WEFT_PROTOCOL_VERSION;
	if (bgpd.compatible)
		weft_restart_bgpd_came(bgpd.client, &ours);
	else
		zlog_warn("weft: bgpd's module speaks protocol version %u, and this plugin %u",
			  theirs->version, WEFT_PROTOCOL_VERSION);
	weft_zapi_send(&message, send_fragment);
	weft_stack_repeat();
}

int weft_client_command(struct zserv *client, struct zmsghdr *header, struct stream *body)
{
	Weft__Message *message;

	if (header->command != WEFT_ZAPI_COMMAND || client->proto != ZEBRA_ROUTE_BGP)
		return 0;

	/* A restarted bgpd can speak before zebra has seen the old one go. */
	if (client != bgpd.client) {
		weft_client_stop();
		bgpd.client = client;
	}

	message = weft_zapi_read(&bgpd.reader, body);
	if (!message)
		return 1;
	if (bgpd.compatible && message->body_case == WEFT__MESSAGE__BODY_QUERY) {
		on_query(message);
		return 1;
	}
	if (message->body_case == WEFT__MESSAGE__BODY_HELLO)
		on_hello(message->hello);
	else if (bgpd.compatible && message->body_case == WEFT__MESSAGE__BODY_BATCH)
		on_batch(message->batch);
	weft__message__free_unpacked(message, NULL);
	return 1;
}

void weft_client_stop(void)
{
	if (bgpd.compatible && !zebra_router_in_shutdown())
		weft_restart_bgpd_left(bgpd.client);
	for (size_t i = 0; i < array_size(queries); i++)
		end_query(&queries[i]);
	weft_zapi_reader_reset(&bgpd.reader);
	weft_groups_retire_all();
	bgpd.client = NULL;
	bgpd.compatible = bgpd.has_sent_settings = false;
}

int weft_client_closed(struct zserv *client)
{
	if (client == bgpd.client)
		weft_client_stop();
	return 0;
}
