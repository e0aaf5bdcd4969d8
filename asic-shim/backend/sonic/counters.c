// SPDX-License-Identifier: GPL-2.0-or-later
/* The load and the errors on each port, from COUNTERS_DB. */
#include <stdio.h>
#include <string.h>

#include "asic-shim/backend/sonic/sonic.h"
#include "asic-shim/sense/sensing.h"

#define SENT_BYTES "SAI_PORT_STAT_IF_OUT_OCTETS"
#define SENT_PACKETS "SAI_PORT_STAT_IF_OUT_UCAST_PKTS"
/* SONiC polls this only for the queues that the PFC watchdog guards. */
#define QUEUE_BYTES "SAI_QUEUE_STAT_CURR_OCCUPANCY_BYTES"
#define MARKED_PACKETS "SAI_QUEUE_STAT_WRED_ECN_MARKED_PACKETS"
#define PFC_PRIORITIES 8
#define STOCK_MARK_POLL_MS 10000
/* Marks that come later than this would be taken for the present load. */
#define MAX_MARK_POLL_MS 2000
#define REFRESHES_PER_MAP_READ 10

static struct sonic_polling port_polling = { true, SONIC_COUNTER_PERIOD_MS }, mark_polling;
static bool sensed, incomplete = true;
static struct problem absent, no_queues = { .is_warning = true }, no_marks = { .is_warning = true };

struct sonic_polling sonic_polling_read(const char *group, struct sonic_polling stock)
{
	const redisReply *reply;
	const char *status;
	uint64_t period_ms;

	sonic_send(SONIC_CONFIG, "HMGET FLEX_COUNTER_TABLE%s%s FLEX_COUNTER_STATUS POLL_INTERVAL",
		   sonic_separator(SONIC_CONFIG), group);
	reply = sonic_receive(SONIC_CONFIG);
	status = sonic_text(sonic_element(reply, 0));
	if (status)
		stock.enabled = strcmp(status, "disable") != 0;
	if (sonic_number(sonic_element(reply, 1), &period_ms) && period_ms &&
	    period_ms <= UINT32_MAX)
		stock.period_ms = period_ms;
	return stock;
}

static bool reads_marks(void)
{
	return mark_polling.enabled && mark_polling.period_ms <= MAX_MARK_POLL_MS;
}

static void read_maps(struct sonic_port *port)
{
	char queues[SONIC_MAX_QUEUES][SONIC_OID_SIZE];

	sonic_send(SONIC_COUNTERS, "HGET COUNTERS_PORT_NAME_MAP %s", port->name);
	for (int i = 0; i < SONIC_MAX_QUEUES; i++)
		sonic_send(SONIC_COUNTERS, "HGET COUNTERS_QUEUE_NAME_MAP %s:%d", port->name, i);
	sonic_copy_oid(port->counters, sonic_receive(SONIC_COUNTERS));
	for (int i = 0; i < SONIC_MAX_QUEUES; i++)
		sonic_copy_oid(queues[i], sonic_receive(SONIC_COUNTERS));

	for (int i = 0; i < SONIC_MAX_QUEUES; i++)
		sonic_send(SONIC_COUNTERS, "HMGET COUNTERS%s%s " QUEUE_BYTES " " MARKED_PACKETS,
			   sonic_separator(SONIC_COUNTERS), queues[i]);
	port->queue_count = 0;
	port->has_occupancy = false;
	for (int i = 0; i < SONIC_MAX_QUEUES; i++) {
		const redisReply *reply = sonic_receive(SONIC_COUNTERS);
		bool has_occupancy = sonic_text(sonic_element(reply, 0));

		port->has_occupancy |= has_occupancy;
		if (has_occupancy || (reads_marks() && sonic_text(sonic_element(reply, 1))))
			memcpy(port->queues[port->queue_count++], queues[i], sizeof(queues[i]));
	}
}

static void warn_of_factors(void)
{
	const struct weft_factor_config *factors = sensing_config.factors;
	const struct sonic_port *port;
	bool any_occupancy = false;

	index_each (&sonic_ports, port)
		any_occupancy |= port->has_occupancy;
	if (factors[WEFT_FACTOR_QUEUE].weight_percent && !any_occupancy)
		problem_raise(&no_queues, "no queue is sensed: SONiC polls them only under the PFC "
					  "watchdog, which \"pfcwd start_default\" starts");
	if (factors[WEFT_FACTOR_ECN].weight_percent && !reads_marks())
		problem_raise(&no_marks, "ECN marks are not sensed: run \"counterpoll wredqueue "
					 "enable\" and \"counterpoll wredqueue interval 1000\"");
}

void sonic_counters_refresh(void)
{
	static unsigned int refreshes;
	struct sonic_port *port;

	port_polling =
		sonic_polling_read("PORT", (struct sonic_polling){ true, SONIC_COUNTER_PERIOD_MS });
	mark_polling = sonic_polling_read("WRED_ECN_QUEUE",
					  (struct sonic_polling){ false, STOCK_MARK_POLL_MS });
	refreshes++;
	index_each (&sonic_ports, port)
		if (port->physical &&
		    (incomplete || !port->counters[0] || refreshes % REFRESHES_PER_MAP_READ == 0))
			read_maps(port);
	incomplete = false;
}

/* Absent counters matter only while something reads them. */
void sonic_counters_check(void)
{
	problem_clear(&no_queues);
	problem_clear(&no_marks);
	if (sensed && sonic_is_connected())
		warn_of_factors();
	else
		problem_clear(&absent);
	sensed = false;
}

static uint64_t smooth(struct weft_polled *counter, uint64_t value, struct sonic_polling polling)
{
	return weft_polled_read(counter, value, polling.period_ms * NS_PER_MS, monotonic_ns());
}

static uint64_t number_at(const redisReply *reply, size_t index)
{
	uint64_t number;

	return sonic_number(sonic_element(reply, index), &number) ? number : 0;
}

static void receive_load(struct sonic_port *port, struct backend_port_load *load)
{
	const redisReply *reply = sonic_receive(SONIC_COUNTERS);
	uint64_t sent_bytes, sent_packets = number_at(reply, 1), marked_packets = 0;

	load->valid = sonic_number(sonic_element(reply, 0), &sent_bytes) && port_polling.enabled;
	for (size_t i = 0; i < port->queue_count; i++) {
		reply = sonic_receive(SONIC_COUNTERS);
		load->queue_bytes += number_at(reply, 0);
		marked_packets += reads_marks() ? number_at(reply, 1) : 0;
	}
	if (load->valid) {
		/* A queue that joins the sum brings all of its past with it. */
		if (port->queue_count != port->summed_queues || !port->marked_packets.value)
			weft_polled_restart(&port->marked_packets);
		port->summed_queues = port->queue_count;
		load->sent_bytes = smooth(&port->sent_bytes, sent_bytes, port_polling);
		load->sent_packets = smooth(&port->sent_packets, sent_packets, port_polling);
		load->marked_packets = smooth(&port->marked_packets, marked_packets, mark_polling);
		return;
	}
	weft_polled_restart(&port->sent_bytes);
	weft_polled_restart(&port->sent_packets);
	weft_polled_restart(&port->marked_packets);
	incomplete = true;
	if (!sonic_is_connected())
		return;
	if (!port_polling.enabled)
		problem_raise(&absent, "no port is sensed, as FLEX_COUNTER_TABLE|PORT is disabled: "
				       "run \"counterpoll port enable\"");
	else
		problem_raise(&absent, "%s is not sensed: COUNTERS_DB has no %s for it", port->name,
			      port->counters[0] ? SENT_BYTES : "entry in COUNTERS_PORT_NAME_MAP");
}

void sonic_port_loads(struct backend_port_load *loads, size_t count)
{
	sensed = true;
	problem_clear(&absent);
	for (size_t i = 0; i < count; i++) {
		const struct sonic_port *port = index_find(&sonic_ports, &loads[i].ifindex);

		if (!port || !port->physical)
			continue;
		sonic_send(SONIC_COUNTERS, "HMGET COUNTERS%s%s " SENT_BYTES " " SENT_PACKETS,
			   sonic_separator(SONIC_COUNTERS), port->counters);
		for (size_t queue = 0; queue < port->queue_count; queue++)
			sonic_send(SONIC_COUNTERS,
				   "HMGET COUNTERS%s%s " QUEUE_BYTES " " MARKED_PACKETS,
				   sonic_separator(SONIC_COUNTERS), port->queues[queue]);
	}
	for (size_t i = 0; i < count; i++) {
		struct sonic_port *port = index_find(&sonic_ports, &loads[i].ifindex);

		if (port && port->physical)
			receive_load(port, &loads[i]);
		else if (port && port->bundle && sonic_is_next_hop_port(port->ifindex))
			problem_raise(&absent, "%s is not sensed: it is not a physical port",
				      port->name);
	}
}

/* Only the PFC watchdog polls these, and only on chips that have them. */
bool sonic_port_paused_us(uint32_t ifindex, uint64_t *paused_us)
{
	const struct sonic_port *port = index_find(&sonic_ports, &ifindex);
	bool any = false;
	uint64_t each;

	if (!port || !port->counters[0])
		return false;
	for (int i = 0; i < PFC_PRIORITIES; i++)
		sonic_send(SONIC_COUNTERS,
			   "HGET COUNTERS%s%s SAI_PORT_STAT_PFC_%d_RX_PAUSE_DURATION_US",
			   sonic_separator(SONIC_COUNTERS), port->counters, i);
	*paused_us = 0;
	for (int i = 0; i < PFC_PRIORITIES; i++)
		if (sonic_number(sonic_receive(SONIC_COUNTERS), &each)) {
			*paused_us += each;
			any = true;
		}
	return any;
}

bool sonic_port_uncorrected_blocks(uint32_t ifindex, uint64_t *blocks)
{
	const struct sonic_port *port = index_find(&sonic_ports, &ifindex);

	if (!port || !port->counters[0])
		return false;
	sonic_send(SONIC_COUNTERS,
		   "HGET COUNTERS%s%s SAI_PORT_STAT_IF_IN_FEC_NOT_CORRECTABLE_FRAMES",
		   sonic_separator(SONIC_COUNTERS), port->counters);
	return sonic_number(sonic_receive(SONIC_COUNTERS), blocks);
}

struct backend_port_counters sonic_port_counters(uint32_t ifindex)
{
	const struct sonic_port *port = index_find(&sonic_ports, &ifindex);
	const redisReply *reply;

	if (!port || !port->counters[0])
		return (struct backend_port_counters){ 0 };
	sonic_send(SONIC_COUNTERS,
		   "HMGET COUNTERS%s%s SAI_PORT_STAT_IF_IN_UCAST_PKTS " SENT_PACKETS " " SENT_BYTES,
		   sonic_separator(SONIC_COUNTERS), port->counters);
	reply = sonic_receive(SONIC_COUNTERS);
	return (struct backend_port_counters){ number_at(reply, 0), number_at(reply, 1),
					       number_at(reply, 2) };
}
