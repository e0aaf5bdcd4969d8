// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A connection to NATS for a libevent loop. libnats blocks, so a thread of our own connects and
 * writes, and the loop only ever touches two bounded queues. It reconnects for ever. Nothing is
 * kept for a connection that is down: every message here is soon replaced by a newer one.
 */
#ifndef WEFT_BUS_H
#define WEFT_BUS_H

#include <event2/event.h>

#include "bus/credentials.h"

#define BUS_DEFAULT_SERVER "tls://127.0.0.1:4222"
#define BUS_MAX_SERVERS 16
#define BUS_MAX_SUBJECTS 2

/* What it points to must outlive the bus. The functions are called on the loop. */
struct bus_config {
	const char *servers; /* [tls://]HOST[:PORT], with commas between */
	const char *vrf;     /* that they are reached through, or NULL */
	const struct credentials *credentials;
	const char *subjects[BUS_MAX_SUBJECTS];
	void (*received)(const char *subject, const void *data, size_t size, void *user);
	/* The text is for the log. It is not called twice in a row with the same text. */
	void (*changed)(bool connected, const char *text, void *user);
	void *user;
};

struct bus;

/* For --nats. Ends the process unless it is a list that bus_config.servers can take. */
const char *bus_parse_servers(const char *servers);
/* The same for --management-vrf. */
const char *bus_parse_vrf(const char *name);

/* Logs and returns NULL if it gets no descriptor or thread. The caller must ignore SIGPIPE. */
struct bus *bus_open(struct event_base *base, const struct bus_config *config);
/* Gives what is queued a second to leave. */
void bus_close(struct bus *bus);

/* The subject is prefix followed by name. Returns false if the message is dropped. */
bool bus_publish(struct bus *bus, const char *prefix, const char *name,
		 const ProtobufCMessage *message);

bool bus_is_connected(const struct bus *bus);
/* Messages that were dropped because a queue was full, in either direction. */
uint64_t bus_overflows(const struct bus *bus);

/* Sessions and terms start from this, as they must be higher after a restart. */
uint64_t bus_time_of_day_ms(void);

#endif
