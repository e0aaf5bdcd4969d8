// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/param.h>

#include "asic-shim/advice/advice.h"
#include "asic-shim/fib/identity.h"
#include "asic-shim/place/flows.h"
#include "asic-shim/sense/sensing.h"
#include "daemon/system.h"

/* A flow that has no place is forgotten after this long without a packet. */
#define UNPLACED_IDLE_NS (3 * NS_PER_S)
/* Most flows show in a sample or two. Each is forgotten in the time that this many more take. */
#define FORGET_AFTER_SAMPLES 2400
#define DEFAULT_LARGE_FLOW_PPM 10000
#define REPORT_HALF_LIFE_MS 300
/* A meter with fewer samples runs high, which would add up over a class's many small flows. */
#define FAIR_ERROR 0.3

struct index flows = { .compare = index_compare_u64 };
struct flow_totals flow_totals;

static uint64_t placed_idle_ns;

void flows_configure(uint64_t idle_ns)
{
	placed_idle_ns = idle_ns;
}

uint64_t flows_idle_ns(void)
{
	return placed_idle_ns;
}

struct flow *flows_add(const struct backend_flow *seen)
{
	struct flow *flow = must_calloc(1, sizeof(*flow));

	flow->seen = *seen;
	flow->is_new = flow_is_automatic(flow) && seen->key.dest_port == WEFT_ROCE_PORT &&
		       !seen->inherited;
	flow_totals.new_queue_pairs += flow->is_new;
	/* The last shim's placer may have put it there. */
	if (seen->inherited)
		flow->held_ifindex = seen->place.ifindex;
	index_add(&flows, flow);
	return flow;
}

static void take_entry(const struct backend_flow *seen)
{
	struct flow *flow = index_find(&flows, &seen->id) ?: flows_add(seen);

	flow->seen = *seen;
}

void flows_read_table(void)
{
	if (backend->flows)
		backend->flows->read(take_entry);
}

static void take_counter(const struct backend_redirect_counter *counter)
{
	struct flow *flow = index_find(&flows, &counter->id);

	if (flow)
		weft_meter_count(&flow->placed.meter, counter->bytes);
}

static void measure(struct flow *flow, uint64_t now_ms)
{
	struct weft_meter *meter = &flow->placed.meter;
	double elapsed_ms = fmax((double)(now_ms - meter->updated_ms), 1), rate;

	if (!meter->updated_ms)
		elapsed_ms = WEFT_PLACE_ROUND_MS;
	if (backend->flows)
		weft_meter_count(meter, flow->seen.bytes);
	weft_meter_update(meter, backend->abilities->counter_period_ms, now_ms);
	if (!backend->flows)
		flow->seen.last_used_ns = meter->used_ms * NS_PER_MS;

	rate = meter->error <= FAIR_ERROR ? meter->bytes_per_s
					  : (double)flow->sampled_bytes * 1000 / elapsed_ms;
	flow->sampled_bytes = 0;
	if (flow->bytes_per_s == 0 && meter->error <= FAIR_ERROR)
		flow->bytes_per_s = rate;
	flow->bytes_per_s +=
		(rate - flow->bytes_per_s) * weft_recency(elapsed_ms, REPORT_HALF_LIFE_MS);
}

static bool is_idle(const struct flow *flow, uint64_t now_ns)
{
	bool kept = flow_is_placed(flow) || (backend->flows && flow_is_automatic(flow));
	uint64_t idle_ns = flow_is_barely_sampled(flow) ? FORGET_AFTER_SAMPLES * NS_PER_S /
								  backend->abilities->samples_per_s
							: UNPLACED_IDLE_NS;

	/* One that has shown again may be pausing between bursts. */
	if (flow->placed.meter.lasting_samples > 1)
		idle_ns = MAX(idle_ns, UNPLACED_IDLE_NS);
	return now_ns >= flow->seen.last_used_ns + (kept ? placed_idle_ns : idle_ns);
}

void flows_measure(void (*forget)(struct flow *flow))
{
	struct flow *flow;
	uint64_t now_ns;

	flows_read_table();
	if (backend->redirects_read && flows.count)
		backend->redirects_read(take_counter);

	now_ns = monotonic_ns();
	index_each (&flows, flow) {
		measure(flow, now_ns / NS_PER_MS);
		if (is_idle(flow, now_ns)) {
			forget(flow);
			index_delete(&flows, flow);
		}
	}
}

/* INFINITY if the flow cannot count as large. */
static double least_large_bytes_per_s(const struct flow *flow)
{
	const Weft__Advice *advice = advice_in_force();
	uint32_t ppm =
		advice && advice->large_flow_ppm ? advice->large_flow_ppm : DEFAULT_LARGE_FLOW_PPM;
	double speed = (double)sensing_read(flow->seen.ifindex).speed_bytes_per_s;

	return flow->seen.key.protocol && speed > 0 ? speed * ppm / 1e6 : INFINITY;
}

bool flow_is_large_now(const struct flow *flow)
{
	return flow->placed.meter.error <= WEFT_METER_MAX_ERROR &&
	       flow->bytes_per_s >= least_large_bytes_per_s(flow);
}

bool flow_is_large(const struct flow *flow)
{
	const struct weft_meter *meter = &flow->placed.meter;

	return flow_is_large_now(flow) ||
	       (weft_meter_lasts_above(meter, 0) &&
		weft_meter_lasts_above(meter, least_large_bytes_per_s(flow)));
}

bool flow_is_transit(const struct flow *flow)
{
	const Weft__Neighbor *neighbor = identity_neighbor(flow->seen.in_ifindex);

	return neighbor && neighbor->speaks_weft && !flow_is_automatic(flow);
}
