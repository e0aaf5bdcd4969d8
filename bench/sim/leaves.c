// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "bench/sim/leaves.h"
#include "core/capacity.h"
#include "core/control.h"
#include "core/placement.h"

/* One for each pair. */
struct set {
	uint64_t *capacity;
	struct weft_control *control;
	struct weft_place_group group;
};

struct leaf {
	struct weft_placer placer;
	struct weft_place_group **groups;
	size_t group_count;
	uint32_t phase; /* the tick of each second in which its control law steps */
};

struct leaves {
	struct network *network;
	const struct scenario *scenario;
	enum law law;
	struct telemetry telemetry;
	struct set *sets;
	struct weft_place_group **groups;
	struct leaf *leaves;
};

static void program(struct leaves *leaves, size_t pair, const uint64_t *weights)
{
	struct weft_place_group *group = &leaves->sets[pair].group;
	double buckets[WEFT_MAX_PATHS] = { 0 };

	for (size_t i = 0; i < group->member_count; i++)
		group->members[i].weight = weights[i];
	weft_place_reweight(group);
	for (size_t i = 0; i < group->size; i++)
		buckets[group->table[i]]++;
	network_share(leaves->network, pair, buckets);
}

static void set_init(struct leaves *leaves, size_t index)
{
	const struct scenario *scenario = leaves->scenario;
	const struct pair *pair = &scenario->pairs[index];
	struct weft_capacity_path paths[WEFT_MAX_PATHS];
	struct weft_member members[WEFT_MAX_PATHS];
	size_t spines = scenario->options.spines;
	size_t slots = scenario->options.buckets + WEFT_SPLITS;
	struct set *set = &leaves->sets[index];

	set->capacity = allocate(spines, sizeof(*set->capacity));
	set->group = (struct weft_place_group){
		.size = scenario->options.buckets,
		.table = memset(allocate(slots, sizeof(uint16_t)), 0xff, slots * sizeof(uint16_t)),
		.slots = allocate(slots, sizeof(struct weft_place_slot)),
		.by_ratings = leaves->law == LAW_SUM,
		.member_count = spines,
		.members = allocate(spines, sizeof(struct weft_place_member)),
	};
	for (size_t i = 0; i < spines; i++) {
		struct weft_quality_path path = telemetry_path(&leaves->telemetry, pair, i, 0);

		paths[i] = (struct weft_capacity_path){ .node = i,
							.speed_bytes_per_s = path.speed_bytes_per_s,
							.received = path.link_bandwidth };
		members[i] = (struct weft_member){ .nexthop.ifindex = i };
		set->group.members[i].port = i;
		set->group.members[i].remote_bytes_per_s = path.link_bandwidth.bytes_per_s;
	}
	weft_capacity_weigh(paths, spines, WEFT_MISSING_EQUAL);
	for (size_t i = 0; i < spines; i++)
		set->capacity[i] = paths[i].weight;
	set->control = weft_control_new(members, spines, NULL);
	if (!set->control)
		abort();

	program(leaves, index, set->capacity);
	for (size_t i = 0; i < set->group.size; i++)
		set->group.slots[i].current = set->group.table[i];
}

/* bgpd passes readings on as they come, and steps the weights once a second. */
static void run_bgpd(struct leaves *leaves, size_t pair, bool step)
{
	static struct weft_quality_path paths[WEFT_MAX_PATHS];
	struct weft_reading readings[WEFT_MAX_PATHS];
	size_t spines = leaves->scenario->options.spines;
	struct set *set = &leaves->sets[pair];
	uint64_t weights[WEFT_MAX_PATHS];

	for (size_t i = 0; i < spines; i++)
		paths[i] = telemetry_path(&leaves->telemetry, &leaves->scenario->pairs[pair], i,
					  set->capacity[i]);
	weft_quality_read(&leaves->telemetry.quality, paths, spines, readings);
	for (size_t i = 0; i < spines; i++)
		set->group.members[i].remote = readings[i].remote;

	if (step && leaves->law == LAW_UNDAMPED) {
		for (size_t i = 0; i < spines; i++)
			weights[i] = weft_bandwidth_round(
				fmin((double)paths[i].path_bandwidth.bytes_per_s,
				     (double)paths[i].speed_bytes_per_s *
					     (1 - weft_congestion_fraction(paths[i].local))));
		program(leaves, pair, weights);
	} else if (step &&
		   weft_control_step(set->control, &weft_control_defaults,
				     leaves->telemetry.quality.combine, set->capacity, readings)) {
		weft_control_weights(set->control, set->capacity, weights);
		program(leaves, pair, weights);
	}
}

static void run_shim(struct leaves *leaves, size_t index)
{
	uint64_t now_ms = leaves->telemetry.tick * TICK_MS;
	struct leaf *leaf = &leaves->leaves[index];

	for (size_t i = 0; i < leaf->placer.port_count; i++) {
		size_t link = uplink(leaves->scenario, index, i);
		const struct port *sensed = &leaves->telemetry.ports[link];
		struct weft_place_port *port = &leaf->placer.ports[i];

		port->speed_bytes_per_s = bytes_per_s(leaves->scenario->links[link].speed);
		port->sent_bytes = sensed->sent_bytes;
		port->congestion = weft_sensor_read(&sensed->sensor, &weft_sensor_defaults, now_ms);
	}
	weft_place(&leaf->placer, leaf->groups, leaf->group_count, now_ms);
}

static uint32_t slot_of(const struct leaves *leaves, const struct flow *flow)
{
	const struct weft_place_group *group = &leaves->sets[flow->pair].group;

	return weft_flow_slot(&group->splits, group->size, flow->hash);
}

/* Of the flows in one slot, any may have sent the latest packet. */
static void count_bytes(struct leaves *leaves)
{
	for (size_t i = 0; i < leaves->scenario->flow_count; i++) {
		const struct flow *flow = &leaves->scenario->flows[i];
		struct weft_place_slot *slot =
			&leaves->sets[flow->pair].group.slots[slot_of(leaves, flow)];

		slot->bytes += bytes_per_s(leaves->network->rates[i]) / TICKS_PER_S;
		if (!slot->last_hash || weft_random_below(&leaves->telemetry.random, 2))
			slot->last_hash = flow->hash;
	}
}

/* An idle slot moves at once, and a busy one by the next tick if its flows have gaps. */
static void forward(struct leaves *leaves)
{
	const struct scenario *scenario = leaves->scenario;

	for (size_t i = 0; i < scenario->flow_count; i++) {
		const struct flow *flow = &scenario->flows[i];
		struct weft_place_group *group = &leaves->sets[flow->pair].group;
		uint32_t slot = slot_of(leaves, flow);

		if (!scenario->options.gapless)
			group->slots[slot].current = group->table[slot];
		leaves->network->spines[i] = group->slots[slot].current;
	}
}

void leaves_steer(struct leaves *leaves)
{
	const struct scenario *scenario = leaves->scenario;
	bool placing = scenario->flow_count && leaves->law != LAW_UNDAMPED;

	if (leaves->law == LAW_CAPACITY)
		return;

	telemetry_tick(&leaves->telemetry);
	count_bytes(leaves);
	for (size_t i = 0; i < scenario->pair_count; i++) {
		bool step = leaves->telemetry.tick % TICKS_PER_S ==
			    leaves->leaves[scenario->pairs[i].source].phase;

		if (step || placing)
			run_bgpd(leaves, i, step);
	}
	/* Mice fill all buckets alike, so none is heavy and placement would do nothing. */
	for (size_t i = 0; placing && i < scenario->options.leaves; i++)
		run_shim(leaves, i);
	forward(leaves);
}

struct leaves *leaves_new(struct network *network, enum law law)
{
	const struct scenario *scenario = network->scenario;
	struct leaves *leaves = allocate(1, sizeof(*leaves));
	struct weft_random *random = &leaves->telemetry.random;

	*leaves = (struct leaves){
		.network = network,
		.scenario = scenario,
		.law = law,
		.sets = allocate(scenario->pair_count, sizeof(struct set)),
		.groups = allocate(scenario->pair_count, sizeof(struct weft_place_group *)),
		.leaves = allocate(scenario->options.leaves, sizeof(struct leaf)),
	};
	telemetry_init(&leaves->telemetry, network,
		       law == LAW_SUM ? WEFT_COMBINE_SUM : WEFT_COMBINE_BOTTLENECK);

	for (size_t i = 0; i < scenario->options.leaves; i++) {
		leaves->leaves[i].phase = weft_random_below(random, TICKS_PER_S);
		leaves->leaves[i].placer = (struct weft_placer){
			.config = &weft_place_defaults,
			.sensing = &weft_sensor_defaults,
			.identity = 1 + i * scenario->options.id_step,
			.random = { weft_random_next(random) },
			.ports = allocate(scenario->options.spines, sizeof(struct weft_place_port)),
			.port_count = scenario->options.spines,
		};
	}
	for (size_t i = 0; i < scenario->pair_count; i++) {
		struct leaf *leaf = &leaves->leaves[scenario->pairs[i].source];

		set_init(leaves, i);
		leaves->groups[i] = &leaves->sets[i].group;
		if (!leaf->group_count++)
			leaf->groups = &leaves->groups[i];
	}
	forward(leaves);
	for (size_t i = 0; i < scenario->options.leaves; i++)
		run_shim(leaves, i);
	return leaves;
}

uint64_t leaves_announcements(const struct leaves *leaves)
{
	return leaves->telemetry.announcements;
}

void leaves_free(struct leaves *leaves)
{
	for (size_t i = 0; i < leaves->scenario->pair_count; i++) {
		struct set *set = &leaves->sets[i];

		free(set->capacity);
		weft_control_free(set->control);
		free(set->group.table);
		free(set->group.slots);
		free(set->group.members);
	}
	for (size_t i = 0; i < leaves->scenario->options.leaves; i++)
		free(leaves->leaves[i].placer.ports);
	telemetry_free(&leaves->telemetry);
	free(leaves->sets);
	free(leaves->groups);
	free(leaves->leaves);
	free(leaves);
}
