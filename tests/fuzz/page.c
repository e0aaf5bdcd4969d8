// SPDX-License-Identifier: GPL-2.0-or-later
/* HTTP requests to the controller's server, on loopback. With any argument, it has a password. */
#include <signal.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/timer.h"
#include "controller/control.h"
#include "controller/peers.h"
#include "controller/web.h"
#include "tests/fuzz/input.h"

#define PASSWORD_PATH "/run/frr/password"
#define PASSWORD "secret"
#define LOGIN "d2VmdDpzZWNyZXQ="
#define OTHER_SITE "other.example"
#define MAX_HEADERS 4

static const char *const methods[] = { "GET", "POST", "HEAD" };
static const char *const paths[] = { "/",
				     "/state.json",
				     "/metrics",
				     "/page.js",
				     "/page.css",
				     "/trace.json?source=10.0.0.1&destination=10.0.0.2&",
				     "http://[::1]/../",
				     "" };
static const char *const hosts[] = { "localhost", "127.0.0.1:9863", "[::1]", OTHER_SITE };
static const char *const headers[] = { "Authorization: Basic " LOGIN, "Authorization: Basic ",
				       "Content-Length: 1", "Connection: close" };

static struct event_base *loop;
static struct endpoint server = { .port = 9863 };
static bool has_password;

/* One of the likely words, and now and then some of the input's own octets after it. */
static void write_part(FILE *out, struct fuzz_input *input, const char *const *words, size_t count,
		       const char *end)
{
	uint8_t choice = fuzz_byte(input);

	fputs(words[choice % count], out);
	for (int more = choice > INT8_MAX ? fuzz_byte(input) : 0; more && input->size; more--)
		fputc(fuzz_byte(input), out);
	fputs(end, out);
}

static char *make_request(struct fuzz_input *input, size_t *size)
{
	char *text;
	FILE *out = open_memstream(&text, size);

	write_part(out, input, methods, FUZZ_COUNT(methods), " ");
	write_part(out, input, paths, FUZZ_COUNT(paths), " HTTP/1.1\r\nHost: ");
	write_part(out, input, hosts, FUZZ_COUNT(hosts), "\r\n");
	for (int i = 0; i < MAX_HEADERS && input->size; i++)
		write_part(out, input, headers, FUZZ_COUNT(headers), "\r\n");
	fputs("\r\n", out);
	fuzz_require(!fclose(out));
	return text;
}

/* Returns whether the first answer is a success. */
static bool is_served(const char *request, size_t size)
{
	struct sockaddr_in6 address = endpoint_to_socket(&server);
	int fd = socket(AF_INET6, SOCK_STREAM, 0);
	char status[sizeof("HTTP/1.1 200")] = "";
	ssize_t received = -1;

	/* libFuzzer's timer may interrupt it. */
	fuzz_require(
		!TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof(address))));
	fuzz_require(send(fd, request, size, 0) == (ssize_t)size);
	/* To accept, to read and to answer. A request that is not whole gets no answer. */
	for (int turn = 0; turn < 4 && received < 0; turn++) {
		event_base_loop(loop, EVLOOP_NONBLOCK);
		received = recv(fd, status, sizeof(status) - 1, MSG_DONTWAIT);
	}
	/* A reset, or closed connections would use up the ports. */
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
	close(fd);
	event_base_loop(loop, EVLOOP_NONBLOCK);
	return strstr(status, " 200");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char foreign[] = "GET /state.json HTTP/1.1\r\nHost: " OTHER_SITE "\r\n";
	char *request = make_request(&(struct fuzz_input){ data, size }, &size);

	if (is_served(request, size))
		fuzz_require(has_password ? !!memmem(request, size, LOGIN, strlen(LOGIN))
					  : strncmp(request, foreign, strlen(foreign)) != 0);
	free(request);
	return 0;
}

static void ignore_change(bool connected, const char *text, void *unused)
{
}

/* The page tells of the bus. With no certificate, this one never connects. */
static struct bus *open_idle_bus(void)
{
	static const struct credentials none = { .name = "controller1" };

	return bus_open(loop, &(struct bus_config){ .servers = "127.0.0.1:1",
						    .credentials = &none,
						    .changed = ignore_change });
}

int main(int argc, char **argv)
{
	static const char good[] = "GET / HTTP/1.1\r\nAuthorization: Basic " LOGIN "\r\n\r\n";
	FILE *file = fopen(PASSWORD_PATH, "we");

	signal(SIGPIPE, SIG_IGN);
	has_password = argc > 1;
	fuzz_require(file && fputs(PASSWORD, file) >= 0 && !fclose(file));
	loop = event_base_new();
	timers_open(loop);
	peers_start("controller1", 0);
	control.bus = open_idle_bus();
	fuzz_require(control.bus);
	address_parse(&server.address, "127.0.0.1");
	fuzz_require(web_open(loop, &server, has_password ? PASSWORD_PATH : NULL));
	fuzz_require(is_served(good, strlen(good)));
	fuzz_run();
}
