// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>

#include "tools/bench/sim/scenario.h"

void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count ? count : 1, size);

	if (!memory) {
		fputs("weft-sim: out of memory\n", stderr);
		exit(2);
	}
	return memory;
}

static void build_links(struct scenario *scenario, struct weft_random *random)
{
	const struct options *options = &scenario->options;
	size_t cables = (size_t)options->leaves * options->spines;

	scenario->link_count = 2 * cables;
	scenario->links = allocate(scenario->link_count, sizeof(struct link));
	for (size_t i = 0; i < scenario->link_count; i++)
		scenario->links[i].speed = 1;

	for (uint32_t i = 0; i < options->faults; i++) {
		size_t cable = weft_random_below(random, cables);

		scenario->links[cable].speed = (1 + weft_random_below(random, 3)) / 4.0;
		scenario->links[cables + cable].speed = scenario->links[cable].speed;
	}

	for (size_t i = 0; i < scenario->link_count; i++)
		if (weft_random_below(random, 100) < options->pinned_percent)
			scenario->links[i].pinned = 0.7 * scenario->links[i].speed;
}

/* demands is a matrix, by source and then destination. */
static void draw_mice(const struct options *options, struct weft_random *random, double *demands)
{
	size_t leaves = options->leaves;
	double busiest = 0;

	for (size_t i = 0; i < leaves * leaves; i++)
		if (i / leaves != i % leaves && weft_random_unit(random) < 0.3)
			demands[i] = weft_random_unit(random);

	for (size_t leaf = 0; leaf < leaves; leaf++) {
		double sent = 0, received = 0;

		for (size_t other = 0; other < leaves; other++) {
			sent += demands[leaf * leaves + other];
			received += demands[other * leaves + leaf];
		}
		busiest = fmax(busiest, fmax(sent, received));
	}
	for (size_t i = 0; busiest > 0 && i < leaves * leaves; i++)
		demands[i] *= options->load_percent / 100.0 * options->spines / busiest;
}

static void draw_permutation(size_t leaves, size_t nics, struct weft_random *random,
			     double *demands)
{
	uint32_t *targets = allocate(leaves * nics, sizeof(*targets));

	for (size_t i = 0; i < leaves * nics; i++) {
		size_t other = weft_random_below(random, i + 1);

		targets[i] = targets[other];
		targets[other] = i / nics;
	}
	for (size_t i = 0; i < leaves * nics; i++)
		demands[i / nics * leaves + targets[i]] += targets[i] != i / nics;
	free(targets);
}

/* Flows get the real data path's hash, so that they share a bucket as often as they really do. */
static void draw_flows(struct scenario *scenario, struct weft_random *random)
{
	const struct options *options = &scenario->options;

	scenario->flows = allocate((size_t)options->leaves * options->flows * options->queue_pairs,
				   sizeof(struct flow));
	for (size_t i = 0; i < scenario->pair_count; i++) {
		const struct pair *pair = &scenario->pairs[i];

		for (uint32_t qp = 0; qp < pair->demand * options->queue_pairs; qp++) {
			struct weft_flow flow = {
				.source.words = { pair->source },
				.destination.words = { pair->destination },
				.source_port = 49152 + weft_random_below(random, 16384),
				.dest_port = WEFT_ROCE_PORT,
				.dest_qp = qp,
			};

			scenario->flows[scenario->flow_count++] =
				(struct flow){ i, weft_flow_hash(&flow, pair->source) };
		}
	}
}

void scenario_build(struct scenario *scenario, const struct options *options)
{
	struct weft_random random = { options->seed };
	size_t leaves = options->leaves;
	double *demands = allocate(leaves * leaves, sizeof(*demands));
	uint32_t flows = options->flows ? options->flows : options->spines;

	*scenario = (struct scenario){ .options = *options };
	scenario->options.flows = flows;
	build_links(scenario, &random);

	if (options->pattern == PATTERN_MICE)
		draw_mice(options, &random, demands);
	else if (options->pattern == PATTERN_PERMUTATION)
		draw_permutation(leaves, flows, &random, demands);
	else
		demands[leaves - 1] = flows;
	if (options->pattern == PATTERN_COLLIDE)
		demands[2 * leaves - 1] = flows;

	scenario->pairs = allocate(leaves * leaves, sizeof(struct pair));
	for (size_t from = 0; from < leaves; from++)
		for (size_t to = 0; to < leaves; to++)
			if (demands[from * leaves + to] > 0)
				scenario->pairs[scenario->pair_count++] =
					(struct pair){ from, to, demands[from * leaves + to] };
	free(demands);

	if (options->pattern != PATTERN_MICE)
		draw_flows(scenario, &random);
}

void scenario_free(struct scenario *scenario)
{
	free(scenario->links);
	free(scenario->pairs);
	free(scenario->flows);
}
