// SPDX-License-Identifier: GPL-2.0-or-later
#include <event2/buffer.h>
#include <event2/keyvalq_struct.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/http.h"
#include "daemon/system.h"
#include "controller/control.h"
#include "controller/metrics.h"
#include "controller/page_files.h"
#include "controller/state.h"
#include "controller/traces.h"
#include "controller/web.h"
#include "controller/web_access.h"

/* However many browsers ask, describing the fabric takes at most 1/this of our time. */
#define STATE_TIME_SHARE 10

#define POLICY                                                                          \
	"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; " \
	"img-src data:; frame-ancestors 'none'"

/* One text for all the replies that are on their way. */
struct description {
	unsigned int users;
	uint64_t until_ns;
	size_t size;
	char text[];
};

static void release(const void *text, size_t size, void *shared)
{
	struct description *description = shared;

	if (description && !--description->users)
		free(description);
}

static struct description *describe(void)
{
	static struct description *latest;
	uint64_t begun_ns = monotonic_ns();
	json_object *state;
	const char *text;
	size_t size;

	if (latest && begun_ns < latest->until_ns)
		return latest;
	release(NULL, 0, latest);
	state = state_describe(begun_ns / NS_PER_MS);
	text = json_object_to_json_string_length(state, JSON_C_TO_STRING_PLAIN, &size);
	latest = must_calloc(1, sizeof(*latest) + size);
	memcpy(latest->text, must_have((void *)text), size);
	json_object_put(state);
	latest->users = 1;
	latest->size = size;
	latest->until_ns = begun_ns + STATE_TIME_SHARE * (monotonic_ns() - begun_ns);
	return latest;
}

static void reply(struct evhttp_request *request, const char *type)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

	evhttp_add_header(headers, "Content-Type", type);
	evhttp_add_header(headers, "Cache-Control", "no-store");
	evhttp_add_header(headers, "Content-Security-Policy", POLICY);
	evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
	evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static const char *type_of(const char *name)
{
	if (strstr(name, ".js"))
		return "text/javascript; charset=utf-8";
	return strstr(name, ".css") ? "text/css; charset=utf-8" : "text/html; charset=utf-8";
}

/* libevent keeps a request until it is answered, even if its client has gone. */
static void send_trace(json_object *result, void *request)
{
	evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s",
			    json_object_to_json_string(result));
	reply(request, "application/json");
}

static const char *field(const struct evkeyvalq *fields, const char *name)
{
	return evhttp_find_header(fields, name) ?: "";
}

/* What is no number is out of every range. */
static uint32_t number_field(const struct evkeyvalq *fields, const char *name)
{
	char *end;
	unsigned long number = strtoul(field(fields, name), &end, 10);

	return *end || number > UINT32_MAX ? UINT32_MAX : number;
}

static void start_trace(struct evhttp_request *request)
{
	const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
	Weft__Fabric__Packet packet = WEFT__FABRIC__PACKET__INIT;
	uint8_t addresses[2][16];
	struct evkeyvalq fields;

	evhttp_parse_query_str(query ?: "", &fields);
	packet.source = fabric_address_parse(field(&fields, "source"), addresses[0]);
	packet.destination = fabric_address_parse(field(&fields, "destination"), addresses[1]);
	packet.tcp = !strcmp(field(&fields, "protocol"), "tcp");
	packet.source_port = number_field(&fields, "source_port");
	packet.dest_port = number_field(&fields, "dest_port");
	packet.dscp = number_field(&fields, "dscp");
	packet.dest_qp = number_field(&fields, "qp");
	if (fabric_packet_is_valid(&packet))
		traces_start(control.bus, &packet, field(&fields, "from"), send_trace, request);
	else
		evhttp_send_error(request, HTTP_BADREQUEST, "Bad Request");
	evhttp_clear_headers(&fields);
}

static bool answer(struct evhttp_request *request)
{
	struct evbuffer *body = evhttp_request_get_output_buffer(request);
	const char *name = http_path(request) + (*http_path(request) == '/');

	if (!access_is_granted(request))
		return true;
	if (!strcmp(name, "state.json")) {
		struct description *state = describe();

		state->users +=
			!evbuffer_add_reference(body, state->text, state->size, release, state);
		reply(request, "application/json");
		return true;
	}
	if (!strcmp(name, "trace.json")) {
		start_trace(request);
		return true;
	}
	for (const struct page_file *file = page_files; file->name; file++)
		if (!strcmp(*name ? name : "index.html", file->name)) {
			evbuffer_add(body, file->text, strlen((const char *)file->text));
			reply(request, type_of(file->name));
			return true;
		}
	return false;
}

bool web_open(struct event_base *base, const struct endpoint *endpoint, const char *password_file)
{
	if (!password_file && !address_is_loopback(&endpoint->address)) {
		log_line("serving the page on %s needs --password-file",
			 endpoint_format(endpoint).text);
		return false;
	}
	return (!password_file || access_require_password(password_file)) &&
	       http_open(base, endpoint, (struct http_site){ metrics_write, answer });
}
