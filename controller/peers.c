// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "controller/peers.h"

struct peers peers;

static struct weft_stamp stamp;

void peers_start(const char *own_name, uint32_t takeover_ms)
{
	uint64_t *rank = &peers.election.self.rank;

	peers.own_name = own_name;
	peers.election.takeover_ms = takeover_ms;
	stamp.session = bus_time_of_day_ms();
	if (getrandom(rank, sizeof(*rank), 0) < 0)
		*rank = stamp.session;
}

/* Two controllers that were given the same credentials still differ in rank. */
static struct peer *find_or_add(const char *name, uint64_t rank)
{
	struct peer *peer;

	for (peer = peers.all; peer < peers.all + peers.count; peer++)
		if (!strcmp(peer->name, name) && peer->heartbeat.rank == rank)
			return peer;
	if (peers.count == MAX_PEERS)
		return NULL;
	*peer = (struct peer){ .heartbeat.rank = rank };
	snprintf(peer->name, sizeof(peer->name), "%s", name);
	peers.count++;
	return peer;
}

void peers_receive(const char *name, const void *data, size_t size, uint64_t now_ms)
{
	enum fabric_outcome outcome = FABRIC_MALFORMED;
	Weft__Fabric__Heartbeat *message = NULL;
	struct peer *peer;

	if (fabric_name_is_valid(name))
		outcome = fabric_parse_heartbeat(data, size, &message);
	if (message) {
		struct weft_stamp theirs = fabric_stamp_read(message->stamp);

		peer = find_or_add(name, message->rank);
		outcome =
			peer ? fabric_outcome_of(weft_sender_admit(&peer->sender, &theirs, now_ms))
			     : FABRIC_OVERSIZED;
		if (outcome == FABRIC_ACCEPTED) {
			peer->heartbeat.role = (enum weft_role)message->role;
			peer->heartbeat.term = message->term;
			weft_election_hear(&peers.election, &peer->heartbeat, now_ms);
		}
	}
	peers.outcomes[outcome]++;
	fabric_free(message);
}

static void send_heartbeat(struct bus *bus, uint64_t now_ms)
{
	Weft__Fabric__Heartbeat message = WEFT__FABRIC__HEARTBEAT__INIT;
	Weft__Fabric__Stamp stamp_message;

	stamp.sequence++;
	stamp.clock_ms = now_ms;
	stamp_message = fabric_stamp_message(&stamp);
	message.stamp = &stamp_message;
	message.role = (Weft__Fabric__Heartbeat__Role)peers.election.self.role;
	message.term = peers.election.self.term;
	message.rank = peers.election.self.rank;
	bus_publish(bus, FABRIC_HEARTBEATS, peers.own_name, &message.base);
}

void peers_beat(struct bus *bus, uint64_t now_ms)
{
	for (size_t i = peers.count; i--;)
		if (now_ms - peers.all[i].sender.heard_ms > WEFT_FORGET_MS)
			peers.all[i] = peers.all[--peers.count];
	weft_election_tick(&peers.election, bus_is_connected(bus), bus_time_of_day_ms(), now_ms);
	send_heartbeat(bus, now_ms);
}

void peers_leave(struct bus *bus, uint64_t now_ms)
{
	if (!we_are_active())
		return;
	peers.election.self.role = WEFT_ROLE_LEAVING;
	send_heartbeat(bus, now_ms);
}
