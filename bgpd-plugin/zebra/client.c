// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/zebra/client.h"

#include "lib/buffer.h"

#include "bgpd-plugin/config/debug.h"

#define HELLO_WAIT_MS 1000

static const struct weft_zebra_events *events;
static struct weft_zapi_reader reader;
static uint32_t plugin_version; /* 0 until it has said hello */
static bool stopped;
static struct event *t_replay, *t_resume;

const char *weft_zebra_unready_reason(void)
{
	if (stopped || zclient->sock < 0)
		return "bgpd is not connected to zebra";
	if (!plugin_version)
		return "zebra was not started with -M weft";
	if (plugin_version != WEFT_PROTOCOL_VERSION)
		return "zebra's plugin is from an incompatible release of Weft";
	return NULL;
}

bool weft_zebra_is_clogged(void)
{
	return zclient->t_write;
}

/* bgpd's routes wait for this call, which libfrr makes only if it empties the buffer itself. */
static void resume_routes(struct event *event)
{
	if (zclient->sock >= 0)
		zclient->zebra_buffer_write_ready();
}

/*
 * Once the socket has been full, libfrr writes 64 KB in each turn of the loop, and a busy bgpd has
 * few turns. An error is left for its next write to find.
 */
static void write_backlog(void)
{
	struct pollfd room = { .fd = zclient->sock, .events = POLLOUT };
	buffer_status_t status = BUFFER_PENDING;

	while (status == BUFFER_PENDING && poll(&room, 1, 0) > 0 && room.revents == POLLOUT)
		status = buffer_flush_available(zclient->wb, zclient->sock);
	if (status != BUFFER_EMPTY)
		return;
	event_cancel(&zclient->t_write);
	event_add_event(bm->master, resume_routes, NULL, 0, &t_resume);
}

static void send_fragment(struct stream *fragment)
{
	stream_copy(zclient->obuf, fragment);
	stream_free(fragment);
	if (zclient_send_message(zclient) == ZCLIENT_SEND_BUFFERED)
		write_backlog();
}

void weft_zebra_ask(Weft__Query *query)
{
	Weft__Message message = WEFT__MESSAGE__INIT;

	message.body_case = WEFT__MESSAGE__BODY_QUERY;
	message.query = query;
	weft_zapi_send(&message, send_fragment);
}

static void send_batch(ProtobufCBinaryData *changes, size_t count, bool sync_end)
{
	Weft__Message message = WEFT__MESSAGE__INIT;
	Weft__Batch batch = WEFT__BATCH__INIT;

	batch.n_changes = count;
	batch.changes = changes;
	batch.sync_end = sync_end;
	message.body_case = WEFT__MESSAGE__BODY_BATCH;
	message.batch = &batch;
	weft_zapi_send(&message, send_fragment);
}

void weft_zebra_send_changes(ProtobufCBinaryData *changes, size_t count)
{
	if (weft_zebra_is_ready()) {
		DEBUGD(&weft_debug_zebra, "weft: sending zebra %zu changes", count);
		send_batch(changes, count, false);
	}
	for (size_t i = 0; i < count; i++)
		XFREE(MTYPE_WEFT_MESSAGE, changes[i].data);
}

void weft_zebra_end_sync(void)
{
	if (weft_zebra_is_ready())
		send_batch(NULL, 0, true);
}

/* bgpd itself sends a restarted zebra nothing. */
static void replay(struct event *event)
{
	event_cancel(&t_replay);
	events->replay();
}

static void take_fragment(void)
{
	Weft__Message *message = weft_zapi_read(&reader, zclient->ibuf);

	if (!message)
		return;
	DEBUGD(&weft_debug_zebra, "weft: message of type %d from zebra", message->body_case);

	if (message->body_case == WEFT__MESSAGE__BODY_HELLO) {
		plugin_version = message->hello->version;
		events->hello(message->hello);
		replay(NULL);
	} else if (message->body_case == WEFT__MESSAGE__BODY_REPORT) {
		events->report(message->report);
	} else if (message->body_case == WEFT__MESSAGE__BODY_REPLY) {
		events->reply(message->reply);
	}
	weft__message__free_unpacked(message, NULL);
}

int weft_zebra_message(struct zclient *client, uint16_t command)
{
	if (client != zclient || stopped)
		return 0;
	if (command == WEFT_ZAPI_COMMAND)
		take_fragment();
	if (command == ZEBRA_INTERFACE_ADDRESS_ADD || command == ZEBRA_INTERFACE_ADDRESS_DELETE)
		events->address_changed();
	return command == WEFT_ZAPI_COMMAND;
}

int weft_zebra_connected(struct zclient *client)
{
	Weft__Hello hello;
	Weft__Message message = weft_hello_message(&hello);
	long wait_ms = plugin_version ? HELLO_WAIT_MS : 0;

	if (client != zclient || stopped)
		return 0;
	hello.ends_sync = true;
	plugin_version = 0;
	weft_zapi_reader_reset(&reader);
	events->connected();
	weft_zapi_send(&message, send_fragment);

	/* It may never say hello. If the last one did, waiting saves writing every route twice. */
	event_add_timer_msec(bm->master, replay, NULL, wait_ms, &t_replay);
	return 0;
}

void weft_zebra_start(const struct weft_zebra_events *zebra_events)
{
	events = zebra_events;
}

void weft_zebra_stop(void)
{
	stopped = true;
	event_cancel(&t_replay);
	event_cancel(&t_resume);
	weft_zapi_reader_reset(&reader);
}
