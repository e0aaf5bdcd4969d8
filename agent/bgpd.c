// SPDX-License-Identifier: GPL-2.0-or-later
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <stdlib.h>
#include <sys/un.h>

#include "agent/bgpd.h"
#include "agent/shim.h"
#include "daemon/system.h"

/* Longer than bgpd waits for zebra. */
#define TIMEOUT_S 6
#define MAX_WAITING 32
#define MAX_ANSWER_BYTES (4U << 20)

struct question {
	bgpd_answered *answered;
	uint64_t id;
};

static struct event_base *loop;
static unsigned int waiting;

static void finish(struct bufferevent *connection, struct question *question, json_object *view)
{
	bufferevent_free(connection);
	waiting--;
	question->answered(view, question->id);
	json_object_put(view);
	free(question);
}

/* An answer ends with three NULs and the command's status. */
static void on_read(struct bufferevent *connection, void *question)
{
	struct evbuffer *input = bufferevent_get_input(connection);

	if (evbuffer_search(input, "", 1, NULL).pos >= 0)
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

void bgpd_open(struct event_base *base)
{
	loop = base;
}

void bgpd_show(const char *what, bgpd_answered *answered, uint64_t id)
{
	const struct timeval timeout = { TIMEOUT_S, 0 };
	struct bufferevent *connection;
	struct sockaddr_un address;
	struct question *question;

	if (waiting == MAX_WAITING || !run_dir_address(&address, "bgpd.vty")) {
		answered(NULL, id);
		return;
	}
	question = must_calloc(1, sizeof(*question));
	*question = (struct question){ answered, id };
	connection = must_have(
		bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS));
	waiting++;
	bufferevent_setcb(connection, on_read, NULL, on_event, question);
	bufferevent_set_timeouts(connection, &timeout, &timeout);
	evbuffer_add_printf(bufferevent_get_output(connection), "show fabric %s json%c", what, 0);
	if (bufferevent_socket_connect(connection, (struct sockaddr *)&address, sizeof(address)) ||
	    bufferevent_enable(connection, EV_READ))
		finish(connection, question, NULL);
}
