// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "tools/bench/sim/shim.h"

struct shim {
	struct weft_placer placer;
	struct weft_place_port *ports;
	struct weft_place_flow **flows;
	size_t flow_count, decisions;
	uint32_t phase; /* of its counters' refresh */
};

struct tracked {
	struct weft_place_flow place;
	bool redirected;
	uint32_t spine, target;
	uint64_t due_ms;
	uint64_t bytes, counter;
};

struct shims {
	struct network *network;
	struct telemetry *telemetry;
	struct shim *shims;
	struct tracked *flows;
	struct weft_place_flow **lists;
};

static struct shim *shim_of(const struct shims *shims, size_t flow)
{
	const struct scenario *scenario = shims->network->scenario;

	return &shims->shims[scenario->pairs[scenario->flows[flow].pair].source];
}

static uint32_t draw_poisson(struct weft_random *random, double mean)
{
	uint32_t count = 0;

	while ((mean += log(1 - weft_random_unit(random))) > 0)
		count++;
	return count;
}

/* The sampling rate is fixed, so that the limit is reached when every NIC sends at line rate. */
static void sample(struct shims *shims, struct tracked *flow, double bytes)
{
	const struct options *options = &shims->network->scenario->options;
	double per_sample = LINK_BYTES_PER_S * options->flows / options->samples_per_s;

	for (uint32_t n = draw_poisson(&shims->telemetry->random, bytes / per_sample); n; n--)
		weft_meter_sample(&flow->place.meter, (uint64_t)per_sample);
}

void shims_measure(struct shims *shims)
{
	const struct scenario *scenario = shims->network->scenario;
	const struct options *options = &scenario->options;

	for (size_t i = 0; i < scenario->flow_count; i++) {
		uint64_t bytes = bytes_per_s(shims->network->rates[i]) / TICKS_PER_S;
		struct tracked *flow = &shims->flows[i];

		if (options->samples_per_s)
			sample(shims, flow, (double)bytes);
		if (!options->samples_per_s || flow->redirected) {
			flow->bytes += bytes;
			if (telemetry_is_refresh(shims->telemetry, shim_of(shims, i)->phase))
				flow->counter = flow->bytes;
			weft_meter_count(&flow->place.meter, flow->counter);
		}
		weft_meter_update(&flow->place.meter, options->counter_ms,
				  shims->telemetry->tick * TICK_MS);
		flow->place.member = shims->network->spines[i];
	}
}

/* A flow with gaps moves by the next tick, and one without when it is forced. */
static void redirect(struct shims *shims, struct tracked *flow, uint32_t spine)
{
	const struct options *options = &shims->network->scenario->options;

	if (flow->redirected && flow->target == spine)
		return;
	flow->redirected = true;
	flow->spine = flow->place.member;
	flow->target = spine;
	flow->due_ms = shims->telemetry->tick * TICK_MS;
	if (options->gapless)
		flow->due_ms = options->force_ms
				       ? flow->due_ms + weft_place_wait_ms(options->force_ms,
									   options->counter_ms)
				       : UINT64_MAX;
}

void shims_place(struct shims *shims)
{
	const struct scenario *scenario = shims->network->scenario;
	uint64_t now_ms = shims->telemetry->tick * TICK_MS;

	for (size_t leaf = 0; leaf < scenario->options.leaves; leaf++) {
		struct shim *shim = &shims->shims[leaf];

		for (size_t i = 0; i < scenario->options.spines; i++) {
			size_t link = uplink(scenario, leaf, i);
			const struct weft_sensor *sensor = &shims->telemetry->ports[link].sensor;
			struct weft_place_port *port = &shim->ports[i];

			port->speed_bytes_per_s = bytes_per_s(scenario->links[link].speed);
			port->utilization = sensor->means.measured[WEFT_FACTOR_UTILIZATION] / 100;
			port->congestion = weft_sensor_read(sensor, &weft_sensor_defaults, now_ms);
		}
		if (!weft_place(&shim->placer, shim->flows, shim->flow_count, now_ms))
			abort();
	}

	for (struct tracked *flow = shims->flows; flow < shims->flows + scenario->flow_count;
	     flow++)
		if (flow->place.held)
			redirect(shims, flow, flow->place.wanted);
		else
			flow->redirected = false;
}

double shims_rate(const struct shims *shims, size_t flow)
{
	return shims->flows[flow].place.meter.bytes_per_s / LINK_BYTES_PER_S;
}

void shims_decide(struct shims *shims, size_t flow, uint32_t spine)
{
	struct shim *shim = shim_of(shims, flow);

	if (!shims->flows[flow].redirected) {
		if (shim->decisions == shim->placer.slots)
			return;
		shim->decisions++;
	}
	redirect(shims, &shims->flows[flow], spine);
}

uint32_t shims_forward(struct shims *shims, size_t index, uint32_t hashed)
{
	struct tracked *flow = &shims->flows[index];

	if (shims->telemetry->tick * TICK_MS >= flow->due_ms)
		flow->spine = flow->target;
	return flow->redirected ? flow->spine : hashed;
}

struct shims *shims_new(struct network *network, struct telemetry *telemetry,
			struct weft_place_group *groups)
{
	const struct scenario *scenario = network->scenario;
	const struct options *options = &scenario->options;
	struct shims *shims = allocate(1, sizeof(*shims));

	*shims = (struct shims){
		.network = network,
		.telemetry = telemetry,
		.shims = allocate(options->leaves, sizeof(struct shim)),
		.flows = allocate(scenario->flow_count, sizeof(struct tracked)),
		.lists = allocate(scenario->flow_count, sizeof(struct weft_place_flow *)),
	};
	for (size_t i = 0; i < options->leaves; i++)
		shims->shims[i] = (struct shim){
			.placer = {
				.sensing = &weft_sensor_defaults,
				.slots = options->redirects,
				.counter_period_ms = options->counter_ms,
				.remote_age_ms = weft_place_remote_age_ms(&weft_sensor_defaults,
								       options->counter_ms, options->leaves - 1),
				.wait_ms = weft_place_wait_ms(options->force_ms, options->counter_ms),
				.rank = i * options->rank_step,
				.random = { weft_random_next(&telemetry->random) },
			},
			.ports = allocate(options->spines, sizeof(struct weft_place_port)),
			.phase = weft_random_below(&telemetry->random, TICKS_PER_S),
		};

	for (size_t i = 0; i < scenario->pair_count; i++)
		for (size_t spine = 0; spine < options->spines; spine++)
			groups[i].members[spine].port =
				&shims->shims[scenario->pairs[i].source].ports[spine];

	for (size_t i = 0; i < scenario->flow_count; i++) {
		struct shim *shim = shim_of(shims, i);

		shims->lists[i] = &shims->flows[i].place;
		shims->flows[i].place = (struct weft_place_flow){
			.group = &groups[scenario->flows[i].pair],
			.sender = i / options->queue_pairs,
			.sender_bytes_per_s = bytes_per_s(1),
		};
		if (!shim->flow_count++)
			shim->flows = &shims->lists[i];
	}
	return shims;
}

void shims_free(struct shims *shims)
{
	for (size_t i = 0; i < shims->network->scenario->options.leaves; i++)
		free(shims->shims[i].ports);
	free(shims->shims);
	free(shims->flows);
	free(shims->lists);
	free(shims);
}
