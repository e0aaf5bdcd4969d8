// SPDX-License-Identifier: GPL-2.0-or-later
/* The load on each port, from COUNTERS_DB. */
#include <stdio.h>
#include <string.h>

#include "asic-shim/backend/sonic/sonic.h"
#include "daemon/system.h"

#define SENT_BYTES "SAI_PORT_STAT_IF_OUT_OCTETS"
/* SONiC polls this only for the queues that the PFC watchdog guards. */
#define QUEUE_BYTES "SAI_QUEUE_STAT_CURR_OCCUPANCY_BYTES"
#define DEFAULT_POLL_MS 1000
/* A counter that has stood still this long belongs to an idle port. */
#define IDLE_POLLS 2
#define REFRESHES_PER_MAP_READ 10

static uint64_t poll_ns = DEFAULT_POLL_MS * NS_PER_MS;
static bool polling, sensed, incomplete = true;
static struct problem absent;

static void copy_oid(char oid[48], const redisReply *reply)
{
	snprintf(oid, 48, "%s", sonic_text(reply) ?: "");
}

static void read_maps(struct sonic_port *port)
{
	char queues[SONIC_MAX_QUEUES][48];

	sonic_send(SONIC_COUNTERS, "HGET COUNTERS_PORT_NAME_MAP %s", port->name);
	for (int i = 0; i < SONIC_MAX_QUEUES; i++)
		sonic_send(SONIC_COUNTERS, "HGET COUNTERS_QUEUE_NAME_MAP %s:%d", port->name, i);
	copy_oid(port->counters, sonic_receive(SONIC_COUNTERS));
	for (int i = 0; i < SONIC_MAX_QUEUES; i++)
		copy_oid(queues[i], sonic_receive(SONIC_COUNTERS));

	for (int i = 0; i < SONIC_MAX_QUEUES; i++)
		sonic_send(SONIC_COUNTERS, "HEXISTS COUNTERS%s%s " QUEUE_BYTES,
			   sonic_separator(SONIC_COUNTERS), queues[i]);
	port->queue_count = 0;
	for (int i = 0; i < SONIC_MAX_QUEUES; i++)
		if (sonic_receive(SONIC_COUNTERS)->integer)
			memcpy(port->queues[port->queue_count++], queues[i], sizeof(queues[i]));
}

static void read_polling(void)
{
	const redisReply *reply;
	uint64_t poll_ms;

	sonic_send(SONIC_CONFIG, "HMGET FLEX_COUNTER_TABLE%sPORT FLEX_COUNTER_STATUS POLL_INTERVAL",
		   sonic_separator(SONIC_CONFIG));
	reply = sonic_receive(SONIC_CONFIG);
	polling = strcmp(sonic_text(sonic_element(reply, 0)) ?: "", "disable") != 0;
	if (!sonic_number(sonic_element(reply, 1), &poll_ms) || !poll_ms || poll_ms > UINT32_MAX)
		poll_ms = DEFAULT_POLL_MS;
	poll_ns = poll_ms * NS_PER_MS;
}

void sonic_counters_refresh(void)
{
	static unsigned int refreshes;
	struct sonic_port *port;

	/* Absent counters are a problem only while something reads them. */
	if (!sensed)
		problem_clear(&absent);
	sensed = false;
	read_polling();
	refreshes++;
	index_each (&sonic_ports, port)
		if (port->physical &&
		    (incomplete || !port->counters[0] || refreshes % REFRESHES_PER_MAP_READ == 0))
			read_maps(port);
	incomplete = false;
}

/* The shim samples more often than SONiC polls, and would see bursts with silence between. */
static void smooth(struct sonic_port *port, uint64_t bytes, uint64_t now_ns)
{
	uint64_t step_ns = now_ns - port->read_ns, still_ns = now_ns - port->polled_ns;
	bool is_idle = bytes == port->polled_bytes && still_ns > IDLE_POLLS * poll_ns;

	if (!port->read_ns || bytes < port->polled_bytes || is_idle) {
		port->rate_bytes_per_ns = 0;
	} else if (bytes != port->polled_bytes) {
		if (still_ns > IDLE_POLLS * poll_ns + step_ns)
			still_ns = step_ns > poll_ns ? step_ns : poll_ns;
		port->rate_bytes_per_ns = (double)(bytes - port->polled_bytes) / (double)still_ns;
	}
	if (bytes != port->polled_bytes)
		port->polled_ns = port->read_ns ? now_ns : 0;
	port->polled_bytes = bytes;
	port->smooth_bytes += port->rate_bytes_per_ns * (double)step_ns;
	port->read_ns = now_ns;
}

static void receive_load(struct sonic_port *port, struct backend_port_load *load)
{
	uint64_t sent_bytes, queue_bytes;

	load->valid = sonic_number(sonic_receive(SONIC_COUNTERS), &sent_bytes) && polling;
	for (size_t i = 0; i < port->queue_count; i++)
		if (sonic_number(sonic_receive(SONIC_COUNTERS), &queue_bytes))
			load->queue_bytes += queue_bytes;
	if (load->valid) {
		smooth(port, sent_bytes, monotonic_ns());
		load->sent_bytes = port->smooth_bytes;
		return;
	}
	port->read_ns = 0;
	incomplete = true;
	if (!sonic_is_connected())
		return;
	if (!polling)
		problem_raise(&absent, "no port is sensed: FLEX_COUNTER_TABLE|PORT is disabled");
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
		sonic_send(SONIC_COUNTERS, "HGET COUNTERS%s%s " SENT_BYTES,
			   sonic_separator(SONIC_COUNTERS), port->counters);
		for (size_t queue = 0; queue < port->queue_count; queue++)
			sonic_send(SONIC_COUNTERS, "HGET COUNTERS%s%s " QUEUE_BYTES,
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

struct backend_port_counters sonic_port_counters(uint32_t ifindex)
{
	const struct sonic_port *port = index_find(&sonic_ports, &ifindex);
	struct backend_port_counters counters = { 0 };
	const redisReply *reply;

	if (!port || !port->counters[0])
		return counters;
	sonic_send(SONIC_COUNTERS,
		   "HMGET COUNTERS%s%s SAI_PORT_STAT_IF_IN_UCAST_PKTS "
		   "SAI_PORT_STAT_IF_OUT_UCAST_PKTS " SENT_BYTES,
		   sonic_separator(SONIC_COUNTERS), port->counters);
	reply = sonic_receive(SONIC_COUNTERS);
	sonic_number(sonic_element(reply, 0), &counters.received_packets);
	sonic_number(sonic_element(reply, 1), &counters.sent_packets);
	sonic_number(sonic_element(reply, 2), &counters.sent_bytes);
	return counters;
}
