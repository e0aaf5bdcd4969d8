// SPDX-License-Identifier: GPL-2.0-or-later
#include <zebra.h>

#include "zebra/zebra_router.h"

#include "frr-module/zapi.h"
#include "zebra-dplane/client.h"
#include "zebra-dplane/groups.h"
#include "zebra-dplane/shim.h"
#include "zebra-dplane/status.h"

#define QUERY_TIMEOUT_MS 2000
#define MAX_UNSENT_MESSAGES 1000

/* Queries that the shim has yet to answer. */
static struct query {
	uint32_t id;
	struct event *t_timeout;
} queries[16];

static struct {
	struct zserv *client;
	bool compatible;
	struct weft_zapi_reader reader;
} bgpd;

static void send_fragment(struct stream *fragment)
{
	zserv_send_message(bgpd.client, fragment);
}

static void send_reply(Weft__Reply reply)
{
	Weft__ZebraStatus status = weft_status_gather();
	Weft__Message message = WEFT__MESSAGE__INIT;

	reply.zebra = &status;
	message.body_case = WEFT__MESSAGE__BODY_REPLY;
	message.reply = &reply;
	weft_zapi_send(&message, send_fragment);
}

static void reply_without_shim(uint32_t id)
{
	Weft__Reply reply = WEFT__REPLY__INIT;

	reply.id = id;
	send_reply(reply);
}

void weft_client_reply(const Weft__Reply *reply)
{
	for (size_t i = 0; i < array_size(queries); i++) {
		if (queries[i].t_timeout && queries[i].id == reply->id) {
			event_cancel(&queries[i].t_timeout);
			send_reply(*reply);
		}
	}
}

void weft_client_report(const Weft__Message *report)
{
	if (bgpd.compatible && stream_fifo_count_safe(bgpd.client->obuf_fifo) < MAX_UNSENT_MESSAGES)
		weft_zapi_send(report, send_fragment);
}

static void on_query_timeout(struct event *event)
{
	const struct query *query = EVENT_ARG(event);

	reply_without_shim(query->id);
}

static void on_query(const Weft__Message *message)
{
	struct query *query = queries;

	while (query < queries + array_size(queries) && query->t_timeout)
		query++;
	if (query == queries + array_size(queries) || !weft_shim_query(message)) {
		reply_without_shim(message->query->id);
		return;
	}
	query->id = message->query->id;
	event_add_timer_msec(zrouter.master, on_query_timeout, query, QUERY_TIMEOUT_MS,
			     &query->t_timeout);
}

static void on_change(const Weft__Change *change)
{
	if (change->object_case != WEFT__CHANGE__OBJECT_PATH_SET)
		weft_shim_change(change);
	else if (change->remove)
		weft_groups_retire(change->path_set->id);
	else
		weft_groups_put(change->path_set);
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
		on_change(change);
		weft__change__free_unpacked(change, NULL);
	}
}

static void on_hello(const Weft__Hello *theirs)
{
	Weft__Hello ours;
	Weft__Message message = weft_hello_message(&ours);

	bgpd.compatible = theirs->version == WEFT_PROTOCOL_VERSION;
	if (!bgpd.compatible)
		zlog_warn("weft: bgpd's module speaks protocol version %u, and this plugin %u",
			  theirs->version, WEFT_PROTOCOL_VERSION);
	weft_zapi_send(&message, send_fragment);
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
	if (message->body_case == WEFT__MESSAGE__BODY_HELLO)
		on_hello(message->hello);
	else if (bgpd.compatible && message->body_case == WEFT__MESSAGE__BODY_BATCH)
		on_batch(message->batch);
	else if (bgpd.compatible && message->body_case == WEFT__MESSAGE__BODY_QUERY)
		on_query(message);
	weft__message__free_unpacked(message, NULL);
	return 1;
}

/* bgpd's routes go when it does, and the rules would then lead to empty tables. */
static void remove_policy(void)
{
	Weft__Settings settings = WEFT__SETTINGS__INIT;
	Weft__RuleList rules = WEFT__RULE_LIST__INIT;
	Weft__Change change = WEFT__CHANGE__INIT;

	change.remove = true;
	change.object_case = WEFT__CHANGE__OBJECT_RULES;
	change.rules = &rules;
	weft_shim_change(&change);
	change.object_case = WEFT__CHANGE__OBJECT_SETTINGS;
	change.settings = &settings;
	weft_shim_change(&change);
}

void weft_client_stop(void)
{
	remove_policy();
	for (size_t i = 0; i < array_size(queries); i++)
		event_cancel(&queries[i].t_timeout);
	weft_zapi_reader_reset(&bgpd.reader);
	weft_groups_retire_all();
	bgpd.client = NULL;
	bgpd.compatible = false;
}

int weft_client_closed(struct zserv *client)
{
	if (client == bgpd.client)
		weft_client_stop();
	return 0;
}
