// SPDX-License-Identifier: GPL-2.0-or-later
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "core/colors.h"
#include "core/flow.h"
#include "core/priority.h"
#include "protocol/fabric.h"

/* Two octets on the wire can unpack to a hundred. The largest legal message needs under half. */
#define MAX_UNPACKED_BYTES (4U << 20)
#define MAX_TERM (1ULL << 62)

const char *const fabric_outcome_names[FABRIC_OUTCOME_COUNT] = {
	"accepted", "oversized", "malformed", "repeated", "stale",
};

enum fabric_outcome fabric_outcome_of(enum weft_freshness freshness)
{
	if (freshness == WEFT_FRESH)
		return FABRIC_ACCEPTED;
	return freshness == WEFT_REPEATED ? FABRIC_REPEATED : FABRIC_STALE;
}

bool fabric_name_is_valid(const char *name)
{
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				     "0123456789-_.");

	return length && length <= FABRIC_MAX_NAME && !name[length] && name[0] != '.' &&
	       name[length - 1] != '.' && !strstr(name, "..");
}

struct weft_stamp fabric_stamp_read(const Weft__Fabric__Stamp *message)
{
	return (struct weft_stamp){ message->session, message->sequence, message->clock_ms };
}

Weft__Fabric__Stamp fabric_stamp_message(const struct weft_stamp *stamp)
{
	Weft__Fabric__Stamp message = WEFT__FABRIC__STAMP__INIT;

	message.session = stamp->session;
	message.sequence = stamp->sequence;
	message.clock_ms = stamp->clock_ms;
	return message;
}

void fabric_copy_text(char *copy, const char *text)
{
	size_t length = strnlen(text, FABRIC_MAX_TEXT);

	for (size_t i = 0; i < length; i++)
		copy[i] = text[i] < ' ' || text[i] > '~' ? '?' : text[i];
	copy[length] = '\0';
}

/* False if it is too long. An empty one may be a constant, and is not written to. */
static bool clean_text(char *text)
{
	if (strlen(text) > FABRIC_MAX_TEXT)
		return false;
	if (*text)
		fabric_copy_text(text, text);
	return true;
}

static bool is_address(ProtobufCBinaryData address, bool optional)
{
	return address.len == 4 || address.len == 16 || (optional && !address.len);
}

struct fabric_address_text fabric_address_text(ProtobufCBinaryData address)
{
	struct fabric_address_text out = { "?" };

	if (is_address(address, false))
		inet_ntop(address.len == 4 ? AF_INET : AF_INET6, address.data, out.text,
			  sizeof(out.text));
	return out;
}

ProtobufCBinaryData fabric_address_parse(const char *text, uint8_t buffer[16])
{
	if (inet_pton(AF_INET, text, buffer) == 1)
		return (ProtobufCBinaryData){ 4, buffer };
	return (ProtobufCBinaryData){ inet_pton(AF_INET6, text, buffer) == 1 ? 16 : 0, buffer };
}

bool fabric_packet_is_valid(const Weft__Fabric__Packet *packet)
{
	return packet && is_address(packet->source, false) &&
	       packet->destination.len == packet->source.len && packet->source_port <= UINT16_MAX &&
	       packet->dest_port <= UINT16_MAX && packet->dscp < 64 &&
	       packet->dest_qp <= WEFT_QP_MAX;
}

static bool is_destination(const Weft__Fabric__Destination *destination)
{
	return destination && is_address(destination->address, true);
}

static bool are_terms(uint32_t gap_us, uint32_t force_ms)
{
	return gap_us <= FABRIC_MAX_GAP_US && force_ms <= FABRIC_MAX_LEASE_MS;
}

static bool is_placer(Weft__Fabric__Placer placer)
{
	return (unsigned int)placer <= WEFT__FABRIC__PLACER__PLACER_CONTROLLER;
}

static bool check_link(Weft__Fabric__Link *link)
{
	return link->ifindex && clean_text(link->port) && clean_text(link->neighbor_name) &&
	       link->speed_bytes_per_s <= FABRIC_MAX_BYTES_PER_S &&
	       link->sent_bytes_per_s <= FABRIC_MAX_BYTES_PER_S;
}

static bool check_finding(Weft__Fabric__Finding *finding)
{
	return clean_text(finding->code) && clean_text(finding->port) &&
	       clean_text(finding->text) && clean_text(finding->remedy);
}

static bool check_class(Weft__Fabric__Class *class)
{
	for (size_t i = 0; i < class->n_demands; i++)
		if (!is_destination(class->demands[i]->destination) ||
		    class->demands[i]->bytes_per_s > FABRIC_MAX_BYTES_PER_S)
			return false;
	return class->id && clean_text(class->match) && clean_text(class->tenant) &&
	       is_placer(class->placer);
}

static bool check_flow(const Weft__Fabric__Flow *flow, size_t links)
{
	return is_address(flow->source, true) && is_destination(flow->destination) &&
	       flow->source_port <= UINT16_MAX && flow->bytes_per_s <= FABRIC_MAX_BYTES_PER_S &&
	       flow->dest_port <= UINT16_MAX && flow->protocol <= UINT8_MAX &&
	       flow->dest_qp <= WEFT_QP_MAX && flow->sender_bytes_per_s <= FABRIC_MAX_BYTES_PER_S &&
	       flow->link < links && flow->allowed_links.len <= FABRIC_MAX_LINKS / 8 &&
	       is_placer(flow->placer);
}

static int compare_classes(const void *a, const void *b)
{
	const Weft__Fabric__Class *const *x = a, *const *y = b;

	return ((*x)->id > (*y)->id) - ((*x)->id < (*y)->id);
}

static int compare_flows(const void *a, const void *b)
{
	const Weft__Fabric__Flow *const *x = a, *const *y = b;

	return ((*x)->id > (*y)->id) - ((*x)->id < (*y)->id);
}

/* Sorts an array of pointers. False if two have the same key. */
static bool sort_unique(void *array, size_t count, int (*compare)(const void *, const void *))
{
	void **items = array;

	if (count)
		qsort(items, count, sizeof(*items), compare);
	for (size_t i = 1; i < count; i++)
		if (!compare(&items[i - 1], &items[i]))
			return false;
	return true;
}

static enum fabric_outcome check_telemetry(void *message)
{
	Weft__Fabric__Telemetry *report = message;
	bool good = report->stamp && report->router_id && report->queue_us <= FABRIC_MAX_GAP_US;
	size_t demands = 0;

	if (report->hop)
		return clean_text(report->hop->port) && clean_text(report->hop->why)
			       ? FABRIC_ACCEPTED
			       : FABRIC_MALFORMED;
	for (size_t i = 0; i < report->n_classes; i++)
		demands += report->classes[i]->n_demands;
	if (report->n_links > FABRIC_MAX_LINKS || report->n_prefixes > FABRIC_MAX_PREFIXES ||
	    report->n_colors > WEFT_MAX_COLORS || report->n_classes > FABRIC_MAX_CLASSES ||
	    report->n_flows > FABRIC_MAX_FLOWS || demands > FABRIC_MAX_DEMANDS ||
	    report->n_findings > FABRIC_MAX_FINDINGS || report->n_events > FABRIC_MAX_EVENTS)
		return FABRIC_OVERSIZED;

	for (size_t i = 0; i < report->n_links; i++)
		good &= check_link(report->links[i]);
	for (size_t i = 0; i < report->n_prefixes; i++)
		good &= is_address(report->prefixes[i]->address, false) &&
			report->prefixes[i]->length <= 8 * report->prefixes[i]->address.len;
	for (size_t i = 0; i < report->n_colors; i++)
		good &= report->colors[i]->number && clean_text(report->colors[i]->name) &&
			report->colors[i]->loss_permille <= 1000;
	for (size_t i = 0; i < report->n_classes; i++)
		good &= check_class(report->classes[i]);
	for (size_t i = 0; i < report->n_flows; i++)
		good &= check_flow(report->flows[i], report->n_links);
	for (size_t i = 0; i < report->n_findings; i++)
		good &= check_finding(report->findings[i]);
	for (size_t i = 0; i < report->n_events; i++)
		good &= clean_text(report->events[i]->time) &&
			clean_text(report->events[i]->what) && clean_text(report->events[i]->why);
	good &= sort_unique(report->classes, report->n_classes, compare_classes);
	good &= sort_unique(report->flows, report->n_flows, compare_flows);
	return good ? FABRIC_ACCEPTED : FABRIC_MALFORMED;
}

static enum fabric_outcome check_decisions(void *message)
{
	Weft__Fabric__Decisions *decisions = message;
	bool good = decisions->report && decisions->lease_ms &&
		    decisions->lease_ms <= FABRIC_MAX_LEASE_MS &&
		    fabric_name_is_valid(decisions->controller);

	if (decisions->question)
		return fabric_packet_is_valid(decisions->question->packet) ? FABRIC_ACCEPTED
									   : FABRIC_MALFORMED;
	if (decisions->n_classes > FABRIC_MAX_CLASSES || decisions->n_flows > FABRIC_MAX_FLOWS)
		return FABRIC_OVERSIZED;
	for (size_t i = 0; i < decisions->n_classes; i++) {
		Weft__Fabric__ClassDecision *class = decisions->classes[i];

		good &= class->color && clean_text(class->reason) &&
			are_terms(class->gap_us, class->force_ms);
	}
	for (size_t i = 0; i < decisions->n_flows; i++) {
		Weft__Fabric__FlowDecision *flow = decisions->flows[i];

		good &= flow->ifindex && clean_text(flow->reason) &&
			are_terms(flow->gap_us, flow->force_ms);
	}
	return good ? FABRIC_ACCEPTED : FABRIC_MALFORMED;
}

static enum fabric_outcome check_heartbeat(void *message)
{
	const Weft__Fabric__Heartbeat *heartbeat = message;
	bool good = heartbeat->stamp && heartbeat->term < MAX_TERM &&
		    (unsigned int)heartbeat->role <= WEFT__FABRIC__HEARTBEAT__ROLE__LEAVING;

	return good ? FABRIC_ACCEPTED : FABRIC_MALFORMED;
}

static bool check_job(Weft__Fabric__Job *job)
{
	bool good = job && *job->id && clean_text(job->id) && clean_text(job->name) &&
		    clean_text(job->user) && job->priority <= WEFT_MAX_PRIORITY &&
		    job->n_addresses <= FABRIC_MAX_ADDRESSES;

	for (size_t i = 0; good && i < job->n_addresses; i++)
		good = clean_text(job->addresses[i]->host) &&
		       is_address(job->addresses[i]->address, false);
	return good;
}

static enum fabric_outcome check_request(void *message)
{
	Weft__Fabric__Request *request = message;
	bool good = clean_text(request->switch_name);

	if (request->command == WEFT__FABRIC__REQUEST__COMMAND__TRACE)
		good &= fabric_packet_is_valid(request->packet);
	if (request->command >= WEFT__FABRIC__REQUEST__COMMAND__JOB_SHOW &&
	    request->command <= WEFT__FABRIC__REQUEST__COMMAND__JOB_REMOVE)
		good &= check_job(request->job);
	return good ? FABRIC_ACCEPTED : FABRIC_MALFORMED;
}

static void *allocate_within_limit(void *total, size_t size)
{
	size_t *allocated = total;

	*allocated += size;
	return *allocated <= MAX_UNPACKED_BYTES ? malloc(size) : NULL;
}

static void release(void *total, void *memory)
{
	free(memory);
}

static void *parse(const ProtobufCMessageDescriptor *type, enum fabric_outcome (*check)(void *),
		   const void *data, size_t size, enum fabric_outcome *outcome)
{
	size_t allocated = 0;
	ProtobufCAllocator allocator = { allocate_within_limit, release, &allocated };
	ProtobufCMessage *message = NULL;

	if (size <= FABRIC_MAX_BYTES)
		message = protobuf_c_message_unpack(type, &allocator, size, data);
	if (message)
		*outcome = check(message);
	else if (size > FABRIC_MAX_BYTES || allocated > MAX_UNPACKED_BYTES)
		*outcome = FABRIC_OVERSIZED;
	else
		*outcome = FABRIC_MALFORMED;
	if (*outcome == FABRIC_ACCEPTED)
		return message;
	fabric_free(message);
	return NULL;
}

enum fabric_outcome fabric_parse_telemetry(const void *data, size_t size,
					   Weft__Fabric__Telemetry **message)
{
	enum fabric_outcome outcome;

	*message =
		parse(&weft__fabric__telemetry__descriptor, check_telemetry, data, size, &outcome);
	return outcome;
}

enum fabric_outcome fabric_parse_decisions(const void *data, size_t size,
					   Weft__Fabric__Decisions **message)
{
	enum fabric_outcome outcome;

	*message =
		parse(&weft__fabric__decisions__descriptor, check_decisions, data, size, &outcome);
	return outcome;
}

enum fabric_outcome fabric_parse_heartbeat(const void *data, size_t size,
					   Weft__Fabric__Heartbeat **message)
{
	enum fabric_outcome outcome;

	*message =
		parse(&weft__fabric__heartbeat__descriptor, check_heartbeat, data, size, &outcome);
	return outcome;
}

enum fabric_outcome fabric_parse_request(const void *data, size_t size,
					 Weft__Fabric__Request **message)
{
	enum fabric_outcome outcome;

	*message = parse(&weft__fabric__request__descriptor, check_request, data, size, &outcome);
	return outcome;
}

void fabric_free(void *message)
{
	if (message)
		protobuf_c_message_free_unpacked(message, NULL);
}
