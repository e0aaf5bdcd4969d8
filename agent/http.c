// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <event2/buffer.h>
#include <event2/http.h>
#include <event2/listener.h>

#include "agent/http.h"
#include "agent/metrics.h"
#include "asic-shim/system.h"
#include "asic-shim/timer.h"

#define MAX_HEADER_BYTES 8192
#define TIMEOUT_S 10
#define BACKLOG 16

static void accept_again(void);

static struct evhttp *server;
static struct evconnlistener *listener;
static struct timer pause_timer = { .run = accept_again };

static void on_metrics(struct evhttp_request *request, void *context)
{
	char *text;
	size_t size;
	struct exposition out = { .text = must_have(open_memstream(&text, &size)) };

	metrics_write(&out);
	if (fclose(out.text) ||
	    evbuffer_add(evhttp_request_get_output_buffer(request), text, size)) {
		evhttp_send_error(request, HTTP_INTERNAL, NULL);
	} else {
		evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
				  "text/plain; version=0.0.4; charset=utf-8");
		evhttp_send_reply(request, HTTP_OK, "OK", NULL);
	}
	free(text);
}

/* libevent's own answer would repeat the path. */
static void on_other(struct evhttp_request *request, void *context)
{
	evhttp_send_error(request, HTTP_NOTFOUND, "Only /metrics is here");
}

static void accept_again(void)
{
	evconnlistener_enable(listener);
}

/* With no descriptor left, the socket stays readable, and we would spin. */
static void on_accept_error(struct evconnlistener *failed, void *context)
{
	evconnlistener_disable(listener);
	timer_once(&pause_timer, NS_PER_S);
}

bool http_open(struct event_base *base, const struct endpoint *endpoint)
{
	int fd = endpoint_bind(endpoint, SOCK_STREAM);

	if (fd >= 0)
		listener = evconnlistener_new(base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE, BACKLOG, fd);
	if (!listener) {
		log_line("cannot serve metrics on %s: %s", endpoint_format(endpoint).text,
			 strerror(errno));
		if (fd >= 0)
			close(fd);
		return false;
	}
	server = must_have(evhttp_new(base));
	must_have(evhttp_bind_listener(server, listener));
	evconnlistener_set_error_cb(listener, on_accept_error);
	evhttp_set_allowed_methods(server, EVHTTP_REQ_GET);
	evhttp_set_max_headers_size(server, MAX_HEADER_BYTES);
	evhttp_set_max_body_size(server, 0);
	evhttp_set_timeout(server, TIMEOUT_S);
	evhttp_set_cb(server, "/metrics", on_metrics, NULL);
	evhttp_set_gencb(server, on_other, NULL);
	return true;
}

void http_close(void)
{
	if (server)
		evhttp_free(server);
	server = NULL;
}
