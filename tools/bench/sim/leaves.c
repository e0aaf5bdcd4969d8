// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <stdlib.h>

#include "tools/bench/sim/leaves.h"
#include "core/capacity.h"
#include "core/control.h"

static const struct weft_table_limits *profile;

/* A leaf's path set towards one other leaf. There is one for each pair. */
struct set {
	uint64_t *capacity;
	uint64_t *weights; /* under a budget, these belong to its plan */
	struct weft_control *control;
	size_t size;
	uint16_t *table;
};

struct leaves {
	struct network *network;
	const struct scenario *scenario;
	enum law law;
	struct telemetry telemetry;
	struct set *sets;
	struct weft_place_group *groups; /* one for each pair too */
	/* For each leaf, the tick of each second in which its control law steps. */
	uint32_t *phases;
	/* Under a budget, by source and destination: a leaf has a table for every other one. */
	struct weft_budget_group *plans;
	struct shims *shims;
};

void leaves_use_profile(const struct weft_table_limits *limits)
{
	profile = limits;
}

static void program(struct leaves *leaves, size_t pair)
{
	size_t spines = leaves->scenario->options.spines;
	double buckets[WEFT_MAX_PATHS] = { 0 };
	struct set *set = &leaves->sets[pair];
	uint64_t counts[WEFT_MAX_PATHS];

	if (profile)
		weft_table_counts(set->weights, spines, set->size, counts);
	weft_buckets_assign(set->table, set->size, profile ? counts : set->weights, spines, NULL);
	for (size_t i = 0; i < set->size; i++)
		buckets[set->table[i]]++;
	network_share(leaves->network, pair, buckets);
}

/* A table that grows repeats its old buckets, and one that shrinks keeps the first of them. */
static void resize(struct set *set, size_t size)
{
	uint16_t *table = allocate(size, sizeof(*table));

	for (size_t i = 0; i < size; i++)
		table[i] = set->size ? set->table[i % set->size] : WEFT_NO_MEMBER;
	free(set->table);
	set->table = table;
	set->size = size;
}

static uint64_t *capacity_weights(const struct leaves *leaves, const struct pair *pair)
{
	size_t spines = leaves->scenario->options.spines;
	uint64_t *weights = allocate(spines, sizeof(*weights));
	struct weft_capacity_path paths[WEFT_MAX_PATHS];

	for (size_t i = 0; i < spines; i++) {
		struct weft_quality_path path = telemetry_path(&leaves->telemetry, pair, i, 0);

		paths[i] = (struct weft_capacity_path){ .node = i,
							.speed_bytes_per_s = path.speed_bytes_per_s,
							.received = path.link_bandwidth };
	}
	weft_capacity_weigh(paths, spines, WEFT_MISSING_EQUAL);
	for (size_t i = 0; i < spines; i++)
		weights[i] = paths[i].weight;
	return weights;
}

static size_t others_of(const struct leaves *leaves)
{
	return leaves->scenario->options.leaves - 1;
}

static struct weft_budget_group *plan_of(const struct leaves *leaves, const struct pair *pair)
{
	return &leaves->plans[pair->source * others_of(leaves) + pair->destination -
			      (pair->destination > pair->source)];
}

static void plan_leaf(struct leaves *leaves, size_t leaf)
{
	struct weft_budget budget = weft_budget_of(profile, leaves->scenario->options.buckets);
	struct weft_budget_group *plans = &leaves->plans[leaf * others_of(leaves)];

	if (!weft_budget_plan(&budget, plans, others_of(leaves)))
		errx(2, "out of memory");
	for (size_t i = 0; i < others_of(leaves); i++) {
		if (!plans[i].planned_size)
			errx(2, "the profile has no room for a table for every leaf");
		plans[i].size = plans[i].planned_size;
		plans[i].owns_table = true;
	}
}

/* Tables start as an idle fabric leaves them. Those that stay idle keep their capacity weights. */
static void plans_init(struct leaves *leaves)
{
	const struct options *options = &leaves->scenario->options;
	struct weft_budget budget = weft_budget_of(profile, options->buckets);

	leaves->plans = allocate(options->leaves * others_of(leaves), sizeof(*leaves->plans));
	for (struct pair pair = { 0 }; pair.source < options->leaves; pair.source++) {
		size_t spare = profile->entries;

		for (pair.destination = 0; pair.destination < options->leaves; pair.destination++) {
			if (pair.destination == pair.source)
				continue;
			*plan_of(leaves, &pair) = (struct weft_budget_group){
				.weights = capacity_weights(leaves, &pair),
				.members = options->spines,
				.size = weft_budget_first_size(&budget, options->spines, 0, spare),
			};
			spare -= plan_of(leaves, &pair)->size;
		}
		plan_leaf(leaves, pair.source);
	}
}

/* Plans the sizes of a leaf's tables again, as the shim does once a second. */
static void review_budget(struct leaves *leaves, size_t leaf)
{
	const struct scenario *scenario = leaves->scenario;

	plan_leaf(leaves, leaf);
	for (size_t i = 0; i < scenario->pair_count; i++) {
		size_t size = plan_of(leaves, &scenario->pairs[i])->size;

		if (scenario->pairs[i].source != leaf || size == leaves->sets[i].size)
			continue;
		resize(&leaves->sets[i], size);
		program(leaves, i);
	}
}

static size_t first_size(const struct leaves *leaves, const struct pair *pair)
{
	const struct options *options = &leaves->scenario->options;
	size_t size = options->buckets, wide_total = 0;

	if (profile)
		return plan_of(leaves, pair)->size;
	/* The tables for the leaves before this one were made first. */
	for (size_t i = 0; !options->buckets && i <= pair->destination; i++) {
		if (i == pair->source)
			continue;
		size = weft_buckets_size(options->spines, 0, wide_total);
		wide_total += size > WEFT_NARROW_BUCKETS ? size : 0;
	}
	return size;
}

static void set_init(struct leaves *leaves, size_t index)
{
	const struct scenario *scenario = leaves->scenario;
	const struct pair *pair = &scenario->pairs[index];
	struct weft_member members[WEFT_MAX_PATHS];
	size_t spines = scenario->options.spines;
	struct weft_place_group *group = &leaves->groups[index];
	struct set *set = &leaves->sets[index];

	set->capacity = capacity_weights(leaves, pair);
	if (profile) {
		set->weights = (uint64_t *)plan_of(leaves, pair)->weights;
		plan_of(leaves, pair)->traffic = pair->demand;
	} else {
		set->weights = capacity_weights(leaves, pair);
	}
	group->count = spines;
	group->members = allocate(spines, sizeof(*group->members));

	for (size_t i = 0; i < spines; i++) {
		struct weft_quality_path path = telemetry_path(&leaves->telemetry, pair, i, 0);

		members[i] = (struct weft_member){ .nexthop.ifindex = i };
		group->members[i].remote_bytes_per_s = path.link_bandwidth.bytes_per_s;
	}
	set->control = weft_control_new(members, spines, NULL);
	if (!set->control)
		abort();

	resize(set, first_size(leaves, pair));
	program(leaves, index);
}

/* bgpd passes readings on as they come, and steps the weights once a second, or in a hurry. */
static void run_bgpd(struct leaves *leaves, size_t pair, bool step)
{
	static struct weft_quality_path paths[WEFT_MAX_PATHS];
	struct weft_reading readings[WEFT_MAX_PATHS];
	size_t spines = leaves->scenario->options.spines;
	struct set *set = &leaves->sets[pair];
	struct weft_control_config law = weft_control_defaults;

	law.reading_ms = leaves->scenario->options.counter_ms;
	for (size_t i = 0; i < spines; i++)
		paths[i] = telemetry_path(&leaves->telemetry, &leaves->scenario->pairs[pair], i,
					  set->capacity[i]);
	weft_quality_read(&leaves->telemetry.quality, paths, spines, readings);
	for (size_t i = 0; i < spines; i++)
		leaves->groups[pair].members[i].remote = readings[i].remote;

	if (step && leaves->law == LAW_UNDAMPED) {
		for (size_t i = 0; i < spines; i++)
			set->weights[i] = weft_bandwidth_round(
				fmin((double)paths[i].path_bandwidth.bytes_per_s,
				     (double)paths[i].speed_bytes_per_s *
					     (1 - weft_congestion_fraction(paths[i].local))));
		program(leaves, pair);
	} else if (leaves->law != LAW_UNDAMPED &&
		   (step || weft_control_hurries(set->control, &law, set->capacity, readings)) &&
		   weft_control_step(set->control, &law, leaves->telemetry.quality.combine,
				     set->capacity, readings)) {
		weft_control_weights(set->control, set->capacity, set->weights);
		program(leaves, pair);
	}
}

static void forward(struct leaves *leaves)
{
	const struct scenario *scenario = leaves->scenario;

	for (size_t i = 0; i < scenario->flow_count; i++) {
		const struct flow *flow = &scenario->flows[i];
		const struct set *set = &leaves->sets[flow->pair];

		leaves->network->spines[i] =
			shims_forward(leaves->shims, i, set->table[flow->hash % set->size]);
	}
}

void leaves_steer(struct leaves *leaves)
{
	const struct scenario *scenario = leaves->scenario;
	bool placing =
		scenario->flow_count && (leaves->law == LAW_SUM || leaves->law == LAW_BOTTLENECK);

	telemetry_tick(&leaves->telemetry);
	shims_measure(leaves->shims);
	for (size_t i = 0; leaves->law != LAW_CAPACITY && i < scenario->pair_count; i++) {
		bool step = leaves->telemetry.tick % TICKS_PER_S ==
			    leaves->phases[scenario->pairs[i].source];

		run_bgpd(leaves, i, step);
	}
	for (size_t i = 0; profile && i < scenario->options.leaves; i++)
		if (leaves->telemetry.tick % TICKS_PER_S == leaves->phases[i])
			review_budget(leaves, i);
	if (placing)
		shims_place(leaves->shims);
	forward(leaves);
}

struct leaves *leaves_new(struct network *network, enum law law)
{
	const struct scenario *scenario = network->scenario;
	struct leaves *leaves = allocate(1, sizeof(*leaves));

	*leaves = (struct leaves){
		.network = network,
		.scenario = scenario,
		.law = law,
		.sets = allocate(scenario->pair_count, sizeof(struct set)),
		.groups = allocate(scenario->pair_count, sizeof(struct weft_place_group)),
		.phases = allocate(scenario->options.leaves, sizeof(uint32_t)),
	};
	telemetry_init(&leaves->telemetry, network,
		       law == LAW_SUM ? WEFT_COMBINE_SUM : WEFT_COMBINE_BOTTLENECK);

	for (size_t i = 0; i < scenario->options.leaves; i++)
		leaves->phases[i] = weft_random_below(&leaves->telemetry.random, TICKS_PER_S);
	if (profile)
		plans_init(leaves);
	for (size_t i = 0; i < scenario->pair_count; i++)
		set_init(leaves, i);
	leaves->shims = shims_new(network, &leaves->telemetry, leaves->groups);
	forward(leaves);
	return leaves;
}

struct shims *leaves_shims(const struct leaves *leaves)
{
	return leaves->shims;
}

uint64_t leaves_announcements(const struct leaves *leaves)
{
	return leaves->telemetry.announcements;
}

void leaves_free(struct leaves *leaves)
{
	for (size_t i = 0; i < leaves->scenario->pair_count; i++) {
		free(leaves->sets[i].capacity);
		if (!profile)
			free(leaves->sets[i].weights);
		weft_control_free(leaves->sets[i].control);
		free(leaves->sets[i].table);
		free(leaves->groups[i].members);
	}
	for (size_t i = 0; profile && i < leaves->scenario->options.leaves * others_of(leaves); i++)
		free((void *)leaves->plans[i].weights);
	free(leaves->plans);
	shims_free(leaves->shims);
	telemetry_free(&leaves->telemetry);
	free(leaves->sets);
	free(leaves->groups);
	free(leaves->phases);
	free(leaves);
}
