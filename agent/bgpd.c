// SPDX-License-Identifier: GPL-2.0-or-later
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/un.h>

#include "agent/bgpd.h"
#include "agent/shim.h"
#include "daemon/system.h"
#include "daemon/text.h"

/* Longer than bgpd waits for zebra. */
#define TIMEOUT_S 6
#define MAX_WAITING 64
/* bgpd has a backlog of 5 connections, and zebra few slots for queries. */
#define MAX_ASKED 3
#define TRAILER_BYTES 4
#define MAX_ANSWER_BYTES (4U << 20)

struct question {
	STAILQ_ENTRY(question) link;
	char *command;
	bgpd_answered *answered;
	uint64_t id;
};

static STAILQ_HEAD(, question) queue = STAILQ_HEAD_INITIALIZER(queue);
static struct event_base *loop;
static unsigned int waiting, asked;

static void ask_next(void);

static void finish(struct bufferevent *connection, struct question *question, json_object *view)
{
	bufferevent_free(connection);
	waiting--;
	asked--;
	question->answered(view, question->id);
	json_object_put(view);
	free(question->command);
	free(question);
	ask_next();
}

/* An answer ends with three NULs and the command's status. */
static void on_read(struct bufferevent *connection, void *question)
{
	struct evbuffer *input = bufferevent_get_input(connection);
	ev_ssize_t end = evbuffer_search(input, "", 1, NULL).pos;

	if (end >= 0 && evbuffer_get_length(input) >= (size_t)end + TRAILER_BYTES)
		finish(connection, question,
		       json_tokener_parse((char *)evbuffer_pullup(input, -1)));
	else if (evbuffer_get_length(input) > MAX_ANSWER_BYTES)
		finish(connection, question, NULL);
}

static void on_event(struct bufferevent *connection, short what, void *question)
{
	if (!(what & BEV_EVENT_CONNECTED))
		finish(connection, question, NULL);
}

static void ask_next(void)
{
	struct question *question = STAILQ_FIRST(&queue);
	const struct timeval timeout = { TIMEOUT_S, 0 };
	struct bufferevent *connection;
	struct sockaddr_un address;

	if (!question || asked == MAX_ASKED)
		return;
	STAILQ_REMOVE_HEAD(&queue, link);
	asked++;
	connection = must_have(
		bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS));
	bufferevent_setcb(connection, on_read, NULL, on_event, question);
	bufferevent_set_timeouts(connection, &timeout, &timeout);
	if (bufferevent_write(connection, question->command, strlen(question->command) + 1) ||
	    !run_dir_address(&address, "bgpd.vty") ||
	    bufferevent_socket_connect(connection, (struct sockaddr *)&address, sizeof(address)) ||
	    bufferevent_enable(connection, EV_READ))
		bufferevent_trigger_event(connection, BEV_EVENT_ERROR, 0);
}

void bgpd_open(struct event_base *base)
{
	loop = base;
}

void bgpd_show(const char *what, bgpd_answered *answered, uint64_t id)
{
	struct question *question;

	if (waiting == MAX_WAITING) {
		answered(NULL, id);
		return;
	}
	question = must_calloc(1, sizeof(*question));
	question->command = text_format("show fabric %s json", what);
	question->answered = answered;
	question->id = id;
	STAILQ_INSERT_TAIL(&queue, question, link);
	waiting++;
	ask_next();
}
