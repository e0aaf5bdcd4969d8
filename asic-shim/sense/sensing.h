// SPDX-License-Identifier: GPL-2.0-or-later
/* Samples each port's load for core/sensor.h, and tells bgpd of its congestion. */
#ifndef WEFT_SHIM_SENSE_SENSING_H
#define WEFT_SHIM_SENSE_SENSING_H

#include "core/sensor.h"
#include "daemon/report.h"

struct sensing_reading {
	uint64_t speed_bytes_per_s;
	struct weft_congestion congestion;
	double utilization; /* from 0 to 1 */
	uint64_t queue_bytes;
	/* The longest that packets have typically waited here, fading over some seconds. */
	uint64_t peak_latency_ns;

	/* These come from sensing_measure_rates(), and not from dynamic mode's sensor. */
	bool has_rate;
	uint64_t sent_bytes_per_s, latest_queue_bytes, drain_ns;
};

/* While sensing is off, this holds the defaults. */
extern struct weft_sensor_config sensing_config;

/* Returns why the message is malformed, or NULL. So do the other parts' *_check(). */
const char *sensing_check(const Weft__Sensing *message);
/* NULL switches it off, as for the other parts of the settings. */
void sensing_configure(const Weft__Sensing *message, uint32_t router_id);

/* While no link has traffic: puts the next sample off until this long after the last. */
void sensing_rest(uint64_t period_ms);

void sensing_set_port(uint32_t ifindex, uint64_t speed_bytes_per_s);
void sensing_remove_port(uint32_t ifindex);

/* The agent and "color auto" need each port's rate in every mode, and so ask for it themselves. */
void sensing_measure_rates(void);
void sensing_forget_rates(void);

/* All zero for a port that it does not have. */
struct sensing_reading sensing_read(uint32_t ifindex);
/* NULL if the port has no value. */
Weft__PortLoad *sensing_report(uint32_t ifindex, struct report *report);

#endif
