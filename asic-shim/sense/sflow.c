// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "asic-shim/sense/sflow.h"
#include "core/octets.h"

#define VERSION 5
#define ADDRESS_IPV4 1
#define HEADER_ETHERNET 1
#define FCS_BYTES 4
/* Stands for the switch itself, where a port is expected. */
#define INTERFACE_INTERNAL 0x3fffffff
/* The data source "all ports", so that one sequence covers every sample. */
#define SOURCE_ALL_PORTS 0
/* A port's root qdisc is measured as one queue. */
#define ONLY_QUEUE 0

enum format {
	FORMAT_FLOW_SAMPLE = 1,
	FORMAT_RAW_HEADER = 1,
	FORMAT_EGRESS_QUEUE = 1036,
	FORMAT_TRANSIT_DELAY = 1039,
	FORMAT_QUEUE_DEPTH = 1040,
};

static void put(uint8_t **at, uint32_t value)
{
	weft_octets_put(*at, sizeof(value), value);
	*at += sizeof(value);
}

/* Returns where the length goes, for end_record(). */
static uint8_t *begin_record(uint8_t **at, enum format format)
{
	put(at, format);
	put(at, 0);
	return *at - sizeof(uint32_t);
}

static void end_record(uint8_t *length, const uint8_t *end)
{
	put(&length, end - length - sizeof(uint32_t));
}

static void put_number_record(uint8_t **at, enum format format, uint64_t value)
{
	uint8_t *length = begin_record(at, format);

	put(at, value < UINT32_MAX ? value : UINT32_MAX);
	end_record(length, *at);
}

static void put_header_record(uint8_t **at, const struct backend_capture *capture, size_t size)
{
	size_t padded = (size + 3) & ~3U;
	uint8_t *length = begin_record(at, FORMAT_RAW_HEADER);

	put(at, HEADER_ETHERNET);
	/* sFlow counts the checksum in the frame's length, and as stripped from its header. */
	put(at, capture->length + FCS_BYTES);
	put(at, FCS_BYTES);
	put(at, size);
	memset(*at, 0, padded);
	memcpy(*at, capture->header, size);
	*at += padded;
	end_record(length, *at);
}

size_t sflow_encode(uint8_t datagram[SFLOW_MAX_DATAGRAM_BYTES], const struct sflow_context *context,
		    const struct backend_capture *capture, size_t header_size)
{
	uint8_t *at = datagram, *length;

	put(&at, VERSION);
	put(&at, ADDRESS_IPV4);
	put(&at, context->agent);
	put(&at, 0); /* sub-agent */
	put(&at, context->sequence);
	put(&at, context->uptime_ms);
	put(&at, 1); /* samples */

	length = begin_record(&at, FORMAT_FLOW_SAMPLE);
	put(&at, context->sequence);
	put(&at, SOURCE_ALL_PORTS);
	put(&at, 1); /* the sampling rate: every delayed packet */
	put(&at, context->captured);
	put(&at, context->dropped);
	put(&at, capture->in_ifindex ? capture->in_ifindex : INTERFACE_INTERNAL);
	put(&at, capture->out_ifindex);
	put(&at, 4); /* records */
	put_header_record(&at, capture, header_size);
	put_number_record(&at, FORMAT_EGRESS_QUEUE, ONLY_QUEUE);
	put_number_record(&at, FORMAT_TRANSIT_DELAY, capture->latency_ns);
	put_number_record(&at, FORMAT_QUEUE_DEPTH, capture->queue_bytes);
	end_record(length, at);
	return at - datagram;
}
