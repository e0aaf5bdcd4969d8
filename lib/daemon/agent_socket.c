// SPDX-License-Identifier: GPL-2.0-or-later
#include <event2/buffer.h>

#include "daemon/agent_socket.h"
#include "daemon/message.h"
#include "daemon/system.h"

/* Each message replaces the last of its kind, so there is no point in queueing many. */
#define BEHIND_BYTES (256U << 10)

void agent_socket_close(struct agent_socket *end)
{
	if (end->connection)
		bufferevent_free(end->connection);
	end->connection = NULL;
	end->greeted = false;
}

bool agent_socket_send(struct agent_socket *end, const Weft__AgentMessage *message)
{
	return agent_socket_is_ready(end) &&
	       evbuffer_get_length(bufferevent_get_output(end->connection)) < BEHIND_BYTES &&
	       message_write(end->connection, &message->base);
}

static const char *deliver(struct agent_socket *end, Weft__AgentMessage *message)
{
	const char *flaw;

	if (message->body_case == WEFT__AGENT_MESSAGE__BODY_HELLO) {
		end->greeted = message->hello->version == WEFT_PROTOCOL_VERSION;
		flaw = end->greeted ? NULL : "the protocol versions differ";
	} else {
		flaw = end->greeted ? end->received(&message) : "the first message is not Hello";
	}
	if (message)
		weft__agent_message__free_unpacked(message, NULL);
	return flaw;
}

static void on_input(struct bufferevent *connection, void *context)
{
	struct agent_socket *end = context;
	Weft__AgentMessage *message;
	const char *flaw = NULL;

	while (!flaw &&
	       (message = message_read(connection, &weft__agent_message__descriptor, &flaw)))
		flaw = deliver(end, message);
	if (flaw) {
		agent_socket_close(end);
		end->closed(flaw, true);
	}
}

static void on_end(struct bufferevent *connection, short what, void *context)
{
	struct agent_socket *end = context;

	agent_socket_close(end);
	end->closed("it has closed the connection", false);
}

void agent_socket_open(struct agent_socket *end, struct event_base *base, int fd)
{
	Weft__AgentMessage message = WEFT__AGENT_MESSAGE__INIT;
	Weft__Hello hello = WEFT__HELLO__INIT;

	agent_socket_close(end);
	end->connection = must_have(bufferevent_socket_new(base, fd, BEV_OPT_CLOSE_ON_FREE));
	bufferevent_setcb(end->connection, on_input, NULL, on_end, end);
	bufferevent_enable(end->connection, EV_READ);

	hello.version = WEFT_PROTOCOL_VERSION;
	hello.software = WEFT_SOFTWARE;
	message.body_case = WEFT__AGENT_MESSAGE__BODY_HELLO;
	message.hello = &hello;
	message_write(end->connection, &message.base);
}
