// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The agent's connection to weft-shim. protocol/agent.proto says what the messages
 * mean. The shim may come and go: the connection is made again by itself.
 */
#ifndef WEFT_AGENT_SHIM_H
#define WEFT_AGENT_SHIM_H

#include <event2/event.h>
#include <sys/un.h>

#include "protocol/agent.pb-c.h"
#include "protocol/protocol.h"

struct shim_counters {
	uint64_t connections;
	uint64_t malformed_messages;
	uint64_t unsent_messages;
};

extern struct shim_counters shim_counters;

/*
 * on_snapshot is called every 200 ms, with a snapshot that is valid only during the call. False,
 * after a line in the log, if the name that -N gives is too long for a socket.
 */
bool shim_open(struct event_base *base, void (*on_snapshot)(const Weft__Snapshot *snapshot));

/* The latest snapshot, valid until the event loop runs. NULL if the shim is absent or silent. */
const Weft__Snapshot *shim_snapshot(void);

/*
 * These drop the message if the shim is absent or behind. The shim checks each choice itself, and
 * ends it when its lease runs out. The next snapshot shows what it took and what it refused.
 */
void shim_decide(const Weft__Decisions *decisions);
void shim_advise(const Weft__Advice *advice);

/* Of a socket in the folder of our FRR instance. False if the path is too long. */
bool run_dir_address(struct sockaddr_un *found, const char *name);

#endif
