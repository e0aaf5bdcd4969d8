// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <event2/buffer.h>
#include <event2/listener.h>

#include "asic-shim/backend/backend.h"
#include "asic-shim/fib/routes.h"
#include "asic-shim/fib/sets.h"
#include "asic-shim/linux/monitor.h"
#include "asic-shim/linux/neighbors.h"
#include "asic-shim/linux/run_dir.h"
#include "asic-shim/sense/notify.h"
#include "asic-shim/server/batch.h"
#include "asic-shim/server/query.h"
#include "asic-shim/server/server.h"
#include "daemon/message.h"
#include "daemon/system.h"

/* When zebra connects, the last shim's lease is extended by this much, until our next renewal. */
#define FIRST_HOLD_NS (3 * NS_PER_S)
/* With this much unsent, we stop reading until the client has taken it. */
#define OUTPUT_LIMIT (1U << 20)
#define READ_AHEAD (256U << 10)

static struct evconnlistener *listener;
static struct bufferevent *client;
static bool greeted, closing, zebra_renews_lease;

static void disconnect(void)
{
	if (client)
		bufferevent_free(client);
	client = NULL;
	batch_reset();
}

/* Closes once what is queued, our Hello at least, has been sent. */
static void refuse(const char *reason)
{
	log_line("closing the connection: %s", reason);
	closing = true;
}

static void send_message(const Weft__Message *message)
{
	if (!message_write(client, &message->base))
		refuse("there is no room for a message");
}

static bool send_report(Weft__Report *report)
{
	Weft__Message message = WEFT__MESSAGE__INIT;

	if (!client || !greeted || closing ||
	    evbuffer_get_length(bufferevent_get_output(client)) >= OUTPUT_LIMIT)
		return false;
	message.body_case = WEFT__MESSAGE__BODY_REPORT;
	message.report = report;
	send_message(&message);
	return true;
}

static void on_hello(const Weft__Hello *hello)
{
	greeted = hello->version == WEFT_PROTOCOL_VERSION;
	if (greeted) {
		log_line("zebra connected (%.64s)", hello->software);
		return;
	}
	log_line("zebra (%.64s) speaks protocol version %u, and this shim (%s) version %u",
		 hello->software, hello->version, WEFT_SOFTWARE, WEFT_PROTOCOL_VERSION);
	refuse("the versions differ");
}

static void on_batch(const Weft__Batch *batch, struct report *report)
{
	Weft__Message message = WEFT__MESSAGE__INIT;
	Weft__Ack ack;

	message.body_case = WEFT__MESSAGE__BODY_ACK;
	message.ack = &ack;
	if (batch_apply(batch, report, &ack))
		send_message(&message);
	else
		refuse("a batch has too many failures to acknowledge");
	if (ack.n_failures)
		log_line("%zu of %zu changes failed in batch %" PRIu64 ", the first because %s",
			 ack.n_failures, batch->n_changes, batch->sequence,
			 ack.failures[0]->reason);

	if (neighbors_refresh_is_due())
		monitor_refresh_neighbors();
}

static void on_query(const Weft__Query *query, struct report *report)
{
	Weft__Message message = WEFT__MESSAGE__INIT;
	Weft__Reply reply;

	query_answer(query, report, &reply);
	message.body_case = WEFT__MESSAGE__BODY_REPLY;
	message.reply = &reply;
	send_message(&message);
}

static void on_message(Weft__Message *message)
{
	struct report report;

	/* zebra may speak of a link whose event we have not read yet. */
	monitor_catch_up();

	report_init(&report);
	if (message->body_case == WEFT__MESSAGE__BODY_HELLO)
		on_hello(message->hello);
	else if (!greeted)
		refuse("the first message is not Hello");
	else if (message->body_case == WEFT__MESSAGE__BODY_BATCH)
		on_batch(message->batch, &report);
	else if (message->body_case == WEFT__MESSAGE__BODY_QUERY)
		on_query(message->query, &report);
	else
		refuse("a message is neither a batch nor a query");
	report_free(&report);
	weft__message__free_unpacked(message, NULL);
}

/*
 * libevent moves a few kilobytes in each turn of its loop, and after a failure each turn has a
 * slice of slow work. So these two move all that there is. Errors are left for libevent to find.
 */
static void read_ahead(void)
{
	struct evbuffer *input = bufferevent_get_input(client);

	evbuffer_unfreeze(input, false);
	while (evbuffer_get_length(input) < READ_AHEAD &&
	       evbuffer_read(input, bufferevent_getfd(client), -1) > 0)
		;
	evbuffer_freeze(input, false);
}

static void write_now(void)
{
	struct evbuffer *output = bufferevent_get_output(client);

	evbuffer_unfreeze(output, true);
	evbuffer_write(output, bufferevent_getfd(client));
	evbuffer_freeze(output, true);
}

/* Runs when there is input, and when the output has drained. */
static void on_ready(struct bufferevent *connection, void *context)
{
	struct evbuffer *output = bufferevent_get_output(client);
	const char *error = NULL;
	Weft__Message *message;

	if (!sets_are_losing_traffic())
		read_ahead();
	while (!closing && evbuffer_get_length(output) < OUTPUT_LIMIT &&
	       (message = message_read(client, &weft__message__descriptor, &error))) {
		on_message(message);
		write_now();
	}
	if (error)
		refuse(error);

	if (closing && !evbuffer_get_length(output))
		disconnect();
	else if (closing || evbuffer_get_length(output) >= OUTPUT_LIMIT)
		bufferevent_disable(client, EV_READ);
	else
		bufferevent_enable(client, EV_READ);
}

static void on_closed(struct bufferevent *connection, short what, void *context)
{
	log_line("zebra disconnected; forwarding goes on");
	disconnect();
}

/* The descriptor travels with the Hello's first byte. If this fails, zebra goes without. */
static void pass_lease_fd(void)
{
	struct evbuffer *output = bufferevent_get_output(client);
	int lease_fd = backend->lease_fd();
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(lease_fd))] = { 0 };
	struct iovec first = { evbuffer_pullup(output, 1), 1 };
	struct msghdr message = { .msg_iov = &first,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

	rights->cmsg_len = CMSG_LEN(sizeof(lease_fd));
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(rights), &lease_fd, sizeof(lease_fd));
	if (first.iov_base && sendmsg(bufferevent_getfd(client), &message, MSG_NOSIGNAL) == 1) {
		evbuffer_unfreeze(output, true);
		evbuffer_drain(output, 1);
		evbuffer_freeze(output, true);
	}
}

static void on_accept(struct evconnlistener *from, evutil_socket_t fd, struct sockaddr *peer,
		      int peer_size, void *base)
{
	Weft__Message message = WEFT__MESSAGE__INIT;
	Weft__Hello hello = WEFT__HELLO__INIT;

	if (!run_dir_admits(fd)) {
		close(fd);
		return;
	}
	if (client)
		log_line("a new connection replaces the old");
	disconnect();
	greeted = closing = false;
	client = must_have(bufferevent_socket_new(base, fd, BEV_OPT_CLOSE_ON_FREE));
	bufferevent_setcb(client, on_ready, on_ready, on_closed, NULL);
	bufferevent_enable(client, EV_READ);

	hello.version = WEFT_PROTOCOL_VERSION;
	hello.software = WEFT_SOFTWARE;
	hello.restarting =
		backend->hold_predecessor(monotonic_ns() + FIRST_HOLD_NS) || routes_are_loaded();
	message.body_case = WEFT__MESSAGE__BODY_HELLO;
	message.hello = &hello;
	send_message(&message);
	if (zebra_renews_lease && backend->lease_fd)
		pass_lease_fd();
}

bool server_has_client(void)
{
	return client && greeted;
}

void server_open(struct event_base *base, int listening_fd, bool zebra_may_renew)
{
	zebra_renews_lease = zebra_may_renew;
	notify_set_sender(send_report);
	listener = must_have(
		evconnlistener_new(base, on_accept, base, LEV_OPT_CLOSE_ON_FREE, 0, listening_fd));
}

void server_close(void)
{
	disconnect();
	evconnlistener_free(listener);
}
