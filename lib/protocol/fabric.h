// SPDX-License-Identifier: GPL-2.0-or-later
/* The subjects and limits of fabric.proto, and parsers that let nothing past those limits. */
#ifndef WEFT_PROTOCOL_FABRIC_H
#define WEFT_PROTOCOL_FABRIC_H

#include <netinet/in.h>

#include "core/freshness.h"
#include "core/lanes.h"
#include "protocol/fabric.pb-c.h"

/* Each is followed by the name of a switch, or of a controller. */
#define FABRIC_TELEMETRY "weft.telemetry."
#define FABRIC_DECISIONS "weft.decisions."
#define FABRIC_HEARTBEATS "weft.controllers."
/*
 * These are followed by an operator's name. They lie inside subjects that only controllers may
 * otherwise use, and no name has an @.
 */
#define FABRIC_REQUESTS FABRIC_HEARTBEATS "@."
#define FABRIC_REPLIES FABRIC_DECISIONS "@."

#define FABRIC_MAX_BYTES (512U << 10)
#define FABRIC_MAX_NAME 63
#define FABRIC_MAX_TEXT 255
#define FABRIC_MAX_LINKS WEFT_MAX_PLANES
#define FABRIC_MAX_PREFIXES 1024
#define FABRIC_MAX_CLASSES 256
#define FABRIC_MAX_DEMANDS 4096 /* of all classes together */
#define FABRIC_MAX_FLOWS 1024
#define FABRIC_MAX_FINDINGS 64
#define FABRIC_MAX_EVENTS 256
#define FABRIC_MAX_ADDRESSES 1024 /* in one request */
#define FABRIC_MAX_BYTES_PER_S (1ULL << 44)
#define FABRIC_MAX_LEASE_MS 60000
#define FABRIC_MAX_GAP_US 1000000

/* What became of a message. All but the first are dropped. */
enum fabric_outcome {
	FABRIC_ACCEPTED,
	FABRIC_OVERSIZED,
	FABRIC_MALFORMED,
	FABRIC_REPEATED,
	FABRIC_STALE,
	FABRIC_OUTCOME_COUNT,
};

extern const char *const fabric_outcome_names[FABRIC_OUTCOME_COUNT];

enum fabric_outcome fabric_outcome_of(enum weft_freshness freshness);

/* Letters, digits, - and _, in parts joined by dots. */
bool fabric_name_is_valid(const char *name);

/* Cuts it to length, and puts ? for any octet that is not printable ASCII. */
void fabric_copy_text(char *copy, const char *text);

/*
 * Each sets *message, for fabric_free(), or to NULL if it is dropped. Its texts are printable
 * ASCII. Telemetry's classes and flows are sorted by id.
 */
enum fabric_outcome fabric_parse_telemetry(const void *data, size_t size,
					   Weft__Fabric__Telemetry **message);
enum fabric_outcome fabric_parse_decisions(const void *data, size_t size,
					   Weft__Fabric__Decisions **message);
enum fabric_outcome fabric_parse_heartbeat(const void *data, size_t size,
					   Weft__Fabric__Heartbeat **message);
enum fabric_outcome fabric_parse_request(const void *data, size_t size,
					 Weft__Fabric__Request **message);
void fabric_free(void *message);

/* Whether a switch could be asked about it. */
bool fabric_packet_is_valid(const Weft__Fabric__Packet *packet);

/* By value, so that it can be used within an expression. It is "?" for no address. */
struct fabric_address_text {
	char text[INET6_ADDRSTRLEN];
} fabric_address_text(ProtobufCBinaryData address);

/* Puts it in the buffer, which the result points to. The result is empty unless it is one. */
ProtobufCBinaryData fabric_address_parse(const char *text, uint8_t buffer[16]);

struct weft_stamp fabric_stamp_read(const Weft__Fabric__Stamp *message);
Weft__Fabric__Stamp fabric_stamp_message(const struct weft_stamp *stamp);

static inline bool fabric_flow_may_use(const Weft__Fabric__Flow *flow, size_t link)
{
	return link / 8 < flow->allowed_links.len &&
	       flow->allowed_links.data[link / 8] >> link % 8 & 1;
}

#endif
