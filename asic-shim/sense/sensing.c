// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <sys/param.h>

#include "asic-shim/backend/backend.h"
#include "asic-shim/linux/links.h"
#include "asic-shim/sense/notify.h"
#include "asic-shim/sense/sensing.h"
#include "core/meter.h"
#include "daemon/index.h"
#include "daemon/system.h"
#include "daemon/timer.h"

#define DEFAULT_SAMPLE_MS 100
#define MIN_SAMPLE_MS 10
#define MAX_SAMPLE_MS 60000
/* A sensor is not stale before it has missed this many samples. */
#define STALE_SAMPLES 3
#define PEAK_HALF_LIFE_MS 5000
#define RATE_HALF_LIFE_MS 400
#define PAUSE_READ_MS 1000
/* A driver may show the counter only once PFC is on. */
#define PAUSE_SEEK_MS 30000
/* This is assumed of a queue that does not move at all. */
#define MAX_DRAIN_NS NS_PER_S

struct port_rate {
	bool measured;
	uint64_t queue_bytes;
	struct weft_meter sent;
};

struct port_pause {
	bool counted;
	uint64_t paused_us, read_ms;
	double percent; /* between the last two readings */
};

struct sensed_port {
	uint32_t ifindex;
	uint64_t speed_bytes_per_s;
	struct weft_sensor sensor;
	struct backend_port_latency latency;
	double peak_latency_ns;
	struct port_rate rate;
	struct port_pause pause;
};

static void sample_ports(void);

struct weft_sensor_config sensing_config;

static struct index ports = { .compare = index_compare_u32 };
static struct timer timer = { .run = sample_ports };
static struct weft_random jitter;
static uint32_t sample_ms;
static uint64_t report_due_ms;
static uint64_t rest_ms, sampled_ms;

static void send_report(uint64_t now_ms)
{
	Weft__LinkReport links = WEFT__LINK_REPORT__INIT;
	Weft__Report message = WEFT__REPORT__INIT;
	const struct sensed_port *port;
	struct report report;

	report_init(&report);
	links.links = report_alloc(&report, ports.count, sizeof(*links.links));
	index_each (&ports, port) {
		Weft__LinkCongestion *link;

		if (!port->sensor.announced.present)
			continue;
		link = report_new(&report, Weft__LinkCongestion, WEFT__LINK_CONGESTION__INIT);
		link->ifindex = port->ifindex;
		link->permille = port->sensor.announced.permille;
		links.links[links.n_links++] = link;
	}
	links.reading_ms = fmax(sample_ms, backend->abilities->counter_period_ms);
	message.links = &links;
	report_due_ms = notify_zebra(&message) ? now_ms + sensing_config.announce_ms : 0;
	report_free(&report);
}

/* The mean since the last call, or 0 if no packet was timed. */
static uint64_t take_latency_ns(struct sensed_port *port)
{
	struct backend_port_latency before = port->latency;

	if (backend->port_latency)
		port->latency = backend->port_latency(port->ifindex);
	if (port->latency.packets <= before.packets || port->latency.total_ns < before.total_ns)
		return 0;
	return (port->latency.total_ns - before.total_ns) /
	       (port->latency.packets - before.packets);
}

/* The ports take turns, as a driver may ask its firmware for the counter. */
static double paused_percent(struct sensed_port *port, uint64_t now_ms)
{
	uint64_t phase_ms = (uint64_t)port->ifindex * DEFAULT_SAMPLE_MS;
	struct port_pause last = port->pause, next = { .read_ms = now_ms };
	uint64_t period_ms = last.counted ? PAUSE_READ_MS : PAUSE_SEEK_MS;

	if (!backend->port_paused_us || !sensing_config.factors[WEFT_FACTOR_PAUSE].weight_percent)
		return 0;
	if ((now_ms + phase_ms) / period_ms == (last.read_ms + phase_ms) / period_ms &&
	    last.read_ms)
		return last.percent;
	next.counted = backend->port_paused_us(port->ifindex, &next.paused_us);
	if (last.counted && next.counted && next.paused_us >= last.paused_us)
		next.percent = (double)(next.paused_us - last.paused_us) / 10 /
			       (double)(now_ms - last.read_ms);
	port->pause = next;
	return next.percent;
}

static void sample_port(struct sensed_port *port, const struct backend_port_load *load,
			uint64_t now_ms)
{
	struct weft_sample sample = {
		.speed_bytes_per_s = port->speed_bytes_per_s,
		.sent_bytes = load->sent_bytes,
		.queue_bytes = load->queue_bytes,
		.latency_ns = take_latency_ns(port),
		.paused_percent = paused_percent(port, now_ms),
		.sent_packets = load->sent_packets,
		.marked_packets = load->marked_packets,
	};

	port->peak_latency_ns =
		fmax((double)sample.latency_ns,
		     port->peak_latency_ns *
			     (1 - weft_recency(MAX(sample_ms, rest_ms), PEAK_HALF_LIFE_MS)));
	if (!links_is_up(port->ifindex)) {
		/* A port that comes back starts afresh. */
		if (port->sensor.announced.present)
			report_due_ms = 0;
		port->sensor = (struct weft_sensor){ 0 };
		return;
	}
	if (load->valid)
		weft_sensor_sample(&port->sensor, &sensing_config, &sample, now_ms);
	if (weft_sensor_announce(&port->sensor, &sensing_config, &jitter, now_ms))
		report_due_ms = 0;
}

static void read_ports(void (*take)(struct sensed_port *port, const struct backend_port_load *load,
				    uint64_t now_ms))
{
	struct backend_port_load *loads = must_calloc(ports.count, sizeof(*loads));
	struct sensed_port *port;
	size_t count = 0;
	uint64_t now_ms;

	index_each (&ports, port)
		loads[count++].ifindex = port->ifindex;
	if (backend->port_loads)
		backend->port_loads(loads, count);
	now_ms = monotonic_ms();
	for (size_t i = 0; i < count; i++)
		take(index_find(&ports, &loads[i].ifindex), &loads[i], now_ms);
	free(loads);
}

void sensing_rest(uint64_t period_ms)
{
	rest_ms = MIN(period_ms, sensing_config.stale_ms / STALE_SAMPLES);
}

static void sample_ports(void)
{
	if (monotonic_ms() + sample_ms / 2 < sampled_ms + rest_ms)
		return;
	sampled_ms = monotonic_ms();
	read_ports(sample_port);
	rest_ms = 0;
	if (monotonic_ms() >= report_due_ms)
		send_report(monotonic_ms());
}

static void measure_rate(struct sensed_port *port, const struct backend_port_load *load,
			 uint64_t now_ms)
{
	port->rate.measured = true;
	if (!load->valid)
		return;
	port->rate.queue_bytes = load->queue_bytes;
	port->rate.sent.counter_half_life_ms = RATE_HALF_LIFE_MS;
	weft_meter_count(&port->rate.sent, load->sent_bytes);
	weft_meter_update(&port->rate.sent, 0, now_ms);
}

void sensing_measure_rates(void)
{
	read_ports(measure_rate);
}

void sensing_forget_rates(void)
{
	struct sensed_port *port;

	index_each (&ports, port)
		port->rate = (struct port_rate){ 0 };
}

const char *sensing_check(const Weft__Sensing *message)
{
	const Weft__Factor *factors[] = { message->utilization, message->queue, message->latency,
					  message->pause, message->ecn };

	if (message->sample_ms &&
	    (message->sample_ms < MIN_SAMPLE_MS || message->sample_ms > MAX_SAMPLE_MS))
		return "the sampling interval must be from 10 to 60000 ms";
	for (int i = 0; i < WEFT_FACTOR_COUNT; i++)
		if (factors[i] && factors[i]->weight_percent > 100)
			return "a factor's weight is over 100%";
	return NULL;
}

static void read_config(const Weft__Sensing *message)
{
	const Weft__Factor *factors[] = { message->utilization, message->queue, message->latency,
					  message->pause, message->ecn };

	sample_ms = message->sample_ms ? message->sample_ms : DEFAULT_SAMPLE_MS;
	sensing_config.half_life_ms = message->half_life_ms;
	sensing_config.dead_band_permille = message->dead_band_permille;
	if (message->announce_ms)
		sensing_config.announce_ms = message->announce_ms;
	if (sensing_config.stale_ms < STALE_SAMPLES * sample_ms)
		sensing_config.stale_ms = STALE_SAMPLES * sample_ms;
	for (int i = 0; i < WEFT_FACTOR_COUNT; i++)
		if (factors[i])
			sensing_config.factors[i] =
				(struct weft_factor_config){ factors[i]->weight_percent,
							     factors[i]->low, factors[i]->high };
}

void sensing_configure(const Weft__Sensing *message, uint32_t router_id)
{
	bool was_on = sample_ms;
	struct sensed_port *port;

	sensing_config = weft_sensor_defaults;
	sample_ms = 0;
	jitter.state = monotonic_ns() ^ router_id;
	if (message && backend->port_loads)
		read_config(message);
	timer_repeat(&timer, sample_ms * NS_PER_MS);
	report_due_ms = 0;

	if (sample_ms || !was_on)
		return;
	index_each (&ports, port)
		port->sensor = (struct weft_sensor){ 0 };
	send_report(0);
}

void sensing_set_port(uint32_t ifindex, uint64_t speed_bytes_per_s)
{
	struct sensed_port *port = index_find_or_add(&ports, &ifindex, struct sensed_port);

	port->speed_bytes_per_s = speed_bytes_per_s;
}

void sensing_remove_port(uint32_t ifindex)
{
	struct sensed_port *port = index_find(&ports, &ifindex);

	if (!port)
		return;
	index_delete(&ports, port);
	report_due_ms = 0;
}

struct sensing_reading sensing_read(uint32_t ifindex)
{
	const struct sensed_port *port = index_find(&ports, &ifindex);

	if (!port)
		return (struct sensing_reading){ 0 };
	return (struct sensing_reading){
		.speed_bytes_per_s = port->speed_bytes_per_s,
		.congestion = weft_sensor_read(&port->sensor, &sensing_config, monotonic_ms()),
		.utilization = fmin(port->sensor.means.measured[WEFT_FACTOR_UTILIZATION] / 100, 1),
		.queue_bytes = port->sensor.means.measured[WEFT_FACTOR_QUEUE],
		.peak_latency_ns = port->peak_latency_ns,
		.has_rate = port->rate.measured,
		.sent_bytes_per_s = port->rate.sent.bytes_per_s,
		.latest_queue_bytes = port->rate.queue_bytes,
		.drain_ns = fmin((double)port->rate.queue_bytes * NS_PER_S /
					 fmax(port->rate.sent.bytes_per_s, 1),
				 MAX_DRAIN_NS),
	};
}

Weft__PortLoad *sensing_report(uint32_t ifindex, struct report *report)
{
	const struct sensed_port *port = index_find(&ports, &ifindex);
	struct weft_congestion congestion = sensing_read(ifindex).congestion;
	Weft__PortLoad *load;

	if (!congestion.present)
		return NULL;
	load = report_new(report, Weft__PortLoad, WEFT__PORT_LOAD__INIT);
	load->utilization_percent = fmin(port->sensor.means.measured[WEFT_FACTOR_UTILIZATION], 100);
	load->queue_bytes = port->sensor.means.measured[WEFT_FACTOR_QUEUE];
	load->latency_ns = port->sensor.means.measured[WEFT_FACTOR_LATENCY];
	load->paused_percent = port->sensor.means.measured[WEFT_FACTOR_PAUSE];
	load->marked_percent = port->sensor.means.measured[WEFT_FACTOR_ECN];
	load->congestion_permille = congestion.permille;
	return load;
}
