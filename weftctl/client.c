// SPDX-License-Identifier: GPL-2.0-or-later
#include <event2/buffer.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "bus/bus.h"
#include "daemon/system.h"
#include "daemon/text.h"
#include "daemon/timer.h"
#include "weftctl/weftctl.h"

/* A request is sent again, as a standby may be taking over. Doing one twice does no harm. */
#define RESEND_MS 2000
#define TRIES 4

static struct credentials credentials;
static struct event_base *loop;
static struct bus *bus;
static char *trouble;

static struct {
	const Weft__Fabric__Request *request;
	struct evbuffer *json;
	uint32_t parts, tries;
	bool is_whole;
} waiting;

static void send_request(void)
{
	if (!waiting.parts)
		bus_publish(bus, FABRIC_REQUESTS, credentials.name, &waiting.request->base);
}

static void on_reply(const char *subject, const void *data, size_t size, void *unused)
{
	Weft__Fabric__Reply *reply = weft__fabric__reply__unpack(NULL, size, data);

	if (reply && reply->id == waiting.request->id && reply->part == waiting.parts &&
	    !waiting.is_whole) {
		evbuffer_add(waiting.json, reply->json.data, reply->json.len);
		waiting.parts++;
		waiting.is_whole = reply->is_last;
	}
	fabric_free(reply);
}

static void on_bus_change(bool connected, const char *text, void *unused)
{
	free(trouble);
	trouble = connected ? NULL : text_format("%s", text);
	if (connected)
		send_request();
	else if (strcasestr(text, "permissions"))
		fail(EXIT_NO_ANSWER, "NATS does not let %s ask: use an operator's credentials",
		     credentials.name);
}

static void try_again(void)
{
	if (++waiting.tries < TRIES)
		send_request();
	else if (!bus_is_connected(bus))
		fail(EXIT_NO_ANSWER, "NATS: %s", trouble ?: "no server answers");
	else
		fail(EXIT_NO_ANSWER, "no controller answers");
}

static const char *servers(void)
{
	char *path = text_format("%s/servers", options.credentials), *list;

	if (!options.servers && !access(path, F_OK)) {
		list = read_text(path);
		list[strcspn(list, "\r\n")] = '\0';
		options.servers = list;
	}
	free(path);
	return bus_parse_servers(options.servers ?: BUS_DEFAULT_SERVER);
}

static void connect_to_nats(void)
{
	static char subject[sizeof(FABRIC_REPLIES) + FABRIC_MAX_NAME];

	if (!credentials_read(&credentials, options.credentials))
		fail(EXIT_NO_ANSWER, "it needs credentials: see --credentials");
	signal(SIGPIPE, SIG_IGN);
	loop = must_have(event_base_new());
	timers_open(loop);
	snprintf(subject, sizeof(subject), FABRIC_REPLIES "%s", credentials.name);
	bus = must_have(bus_open(loop, &(struct bus_config){ .servers = servers(),
							     .credentials = &credentials,
							     .subjects = { subject },
							     .received = on_reply,
							     .changed = on_bus_change }));
}

json_object *ask(Weft__Fabric__Request *request)
{
	static struct timer timer = { .run = try_again };
	json_object *answer;

	if (!bus)
		connect_to_nats();
	if (getrandom(&request->id, sizeof(request->id), 0) < 0)
		request->id = monotonic_ns();
	waiting = (typeof(waiting)){ .request = request, .json = must_have(evbuffer_new()) };
	send_request();
	timer_repeat(&timer, RESEND_MS * NS_PER_MS);
	while (!waiting.is_whole)
		event_base_loop(loop, EVLOOP_ONCE);
	timer_repeat(&timer, 0);

	evbuffer_add(waiting.json, "", 1);
	answer = json_tokener_parse((char *)evbuffer_pullup(waiting.json, -1));
	evbuffer_free(waiting.json);
	if (!answer || get(answer, "error"))
		fail(EXIT_NO_ANSWER, "%s",
		     answer ? get_text(answer, "error") : "the controller's answer is garbled");
	return answer;
}

json_object *ask_plainly(Weft__Fabric__Request__Command command)
{
	Weft__Fabric__Request request = WEFT__FABRIC__REQUEST__INIT;

	request.command = command;
	return ask(&request);
}
