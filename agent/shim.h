// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The agent's view of the switch, and its hold on it. protocol/agent.proto says what the messages
 * mean. The shim may come and go: the connection is made again by itself.
 */
#ifndef WEFT_AGENT_SHIM_H
#define WEFT_AGENT_SHIM_H

#include <event2/event.h>

#include "protocol/agent.pb-c.h"
#include "protocol/protocol.h"

struct shim_listener {
	/* Every 200 ms. The snapshot is valid only during the call. */
	void (*snapshot)(const Weft__Snapshot *snapshot);

	/* Private */
	struct shim_listener *next;
};

struct shim_counters {
	uint64_t connections;
	uint64_t malformed_messages;
	uint64_t unsent_messages;
};

extern struct shim_counters shim_counters;

/* instance is FRR's -N, or "". False, after a line in the log, if no socket can have that name. */
bool shim_open(struct event_base *base, const char *instance);
void shim_close(void);

/* The listener must last until shim_close(). */
void shim_listen(struct shim_listener *listener);

/* The latest, until the event loop runs again. NULL without a shim, or if it has fallen silent. */
const Weft__Snapshot *shim_snapshot(void);

/*
 * These return false if there is no shim, or it is behind. The shim checks each choice itself, and
 * ends it when its lease runs out. The next snapshot shows what it took and what it refused.
 */
bool shim_decide(const Weft__Decisions *decisions);
bool shim_advise(const Weft__Advice *advice);

#endif
