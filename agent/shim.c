// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent/options.h"
#include "agent/shim.h"
#include "daemon/agent_socket.h"
#include "daemon/system.h"
#include "daemon/timer.h"

#define RETRY_NS (200 * NS_PER_MS)
#define SILENT_MS 5000

static const char *on_message(Weft__AgentMessage **message);
static void on_closed(const char *why, bool broken);
static void try_to_connect(void);

struct shim_counters shim_counters;

static struct agent_socket connection = { .received = on_message, .closed = on_closed };
static struct timer retry = { .run = try_to_connect };
static struct sockaddr_un address;
static struct event_base *loop;
static void (*listener)(const Weft__Snapshot *snapshot);
static Weft__AgentMessage *latest;
static uint64_t latest_ms;
static int logged_error;

static void keep(Weft__AgentMessage *message)
{
	if (latest)
		weft__agent_message__free_unpacked(latest, NULL);
	latest = message;
	latest_ms = monotonic_ms();
}

static const char *on_message(Weft__AgentMessage **message)
{
	/* A later shim may send what we do not know. */
	if ((*message)->body_case != WEFT__AGENT_MESSAGE__BODY_SNAPSHOT)
		return NULL;
	if (!latest)
		log_line("connected to weft-shim");
	keep(*message);
	*message = NULL;
	listener(latest->snapshot);
	return NULL;
}

static void on_closed(const char *why, bool broken)
{
	/* A shim that has another agent closes every retry, which is not worth a line each time. */
	if (latest || broken)
		log_line("lost weft-shim: %s", why);
	shim_counters.malformed_messages += broken;
	keep(NULL);
	timer_once(&retry, broken ? 10 * RETRY_NS : RETRY_NS);
}

static void try_to_connect(void)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd >= 0 && !connect(fd, (struct sockaddr *)&address, sizeof(address))) {
		logged_error = 0;
		shim_counters.connections++;
		agent_socket_open(&connection, loop, fd);
		return;
	}
	if (errno != logged_error) {
		logged_error = errno;
		log_line("waiting for weft-shim at %s: %s", address.sun_path, strerror(errno));
	}
	if (fd >= 0)
		close(fd);
	timer_once(&retry, RETRY_NS);
}

bool run_dir_address(struct sockaddr_un *found, const char *name)
{
	const char *instance = options.instance;

	found->sun_family = AF_UNIX;
	return snprintf(found->sun_path, sizeof(found->sun_path), "%s/%s%s%s", FRR_RUN_DIR,
			instance, *instance ? "/" : "", name) < (int)sizeof(found->sun_path);
}

bool shim_open(struct event_base *base, void (*on_snapshot)(const Weft__Snapshot *snapshot))
{
	if (!run_dir_address(&address, WEFT_AGENT_SOCKET)) {
		log_line("the name is too long for a socket's path: %s", options.instance);
		return false;
	}
	loop = base;
	listener = on_snapshot;
	timer_once(&retry, 0);
	return true;
}

const Weft__Snapshot *shim_snapshot(void)
{
	return latest && monotonic_ms() - latest_ms < SILENT_MS ? latest->snapshot : NULL;
}

void shim_decide(const Weft__Decisions *decisions)
{
	Weft__AgentMessage message = WEFT__AGENT_MESSAGE__INIT;

	message.body_case = WEFT__AGENT_MESSAGE__BODY_DECISIONS;
	message.decisions = (Weft__Decisions *)decisions;
	shim_counters.unsent_messages += !agent_socket_send(&connection, &message);
}

void shim_advise(const Weft__Advice *advice)
{
	Weft__AgentMessage message = WEFT__AGENT_MESSAGE__INIT;

	message.body_case = WEFT__AGENT_MESSAGE__BODY_ADVICE;
	message.advice = (Weft__Advice *)advice;
	shim_counters.unsent_messages += !agent_socket_send(&connection, &message);
}
