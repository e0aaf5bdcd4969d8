// SPDX-License-Identifier: GPL-2.0-or-later
/* Heartbeats to and from the fabric's other controllers, and our own role among them. */
#ifndef WEFT_CONTROLLER_PEERS_H
#define WEFT_CONTROLLER_PEERS_H

#include "bus/bus.h"
#include "core/election.h"

#define MAX_PEERS 16

struct peer {
	char name[FABRIC_MAX_NAME + 1];
	struct weft_sender sender;
	struct weft_heartbeat heartbeat;
};

struct peers {
	const char *own_name;
	struct weft_election election;
	struct peer all[MAX_PEERS];
	size_t count;
	uint64_t outcomes[FABRIC_OUTCOME_COUNT];
};

extern struct peers peers;

static inline bool we_are_active(void)
{
	return peers.election.self.role == WEFT_ROLE_ACTIVE;
}

void peers_start(const char *own_name, uint32_t takeover_ms);
void peers_receive(const char *name, const void *data, size_t size, uint64_t now_ms);
/* Call every WEFT_HEARTBEAT_MS. */
void peers_beat(struct bus *bus, uint64_t now_ms);
/* So that a standby need not wait for our silence. */
void peers_leave(struct bus *bus, uint64_t now_ms);

#endif
