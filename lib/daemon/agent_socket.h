// SPDX-License-Identifier: GPL-2.0-or-later
/* One end of the connection between the shim and the agent. Both daemons use it. */
#ifndef WEFT_DAEMON_AGENT_SOCKET_H
#define WEFT_DAEMON_AGENT_SOCKET_H

#include <event2/event.h>

#include "protocol/agent.pb-c.h"
#include "protocol/protocol.h"

struct agent_socket {
	/*
	 * For each message after Hello. To keep it, set *message to NULL. Returns why the
	 * connection must end, or NULL.
	 */
	const char *(*received)(Weft__AgentMessage **message);
	/* Not called for agent_socket_close(). broken is false if the other end just went away. */
	void (*closed)(const char *why, bool broken);

	/* Private */
	struct bufferevent *connection;
	bool greeted;
};

/* Takes over a connected socket, in place of any that it has, and says Hello. */
void agent_socket_open(struct agent_socket *end, struct event_base *base, int fd);
void agent_socket_close(struct agent_socket *end);

static inline bool agent_socket_is_ready(const struct agent_socket *end)
{
	return end->connection && end->greeted;
}

/* False, and nothing is sent, if the other end is not there or is behind. */
bool agent_socket_send(struct agent_socket *end, const Weft__AgentMessage *message);

#endif
