// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "tools/bench/sim/baselines.h"
#include "tools/bench/sim/central.h"
#include "tools/bench/sim/leaves.h"
#include "tools/bench/sim/run.h"

const char *const scheme_names[SCHEME_COUNT] = {
	"ecmp", "flowlet", "spray", "capacity", "undamped", "sum", "bottleneck", "controller",
};

static struct leaves *start(struct network *network, enum scheme scheme)
{
	switch (scheme) {
	case SCHEME_CAPACITY:
	case SCHEME_CONTROLLER:
		return leaves_new(network, LAW_CAPACITY);
	case SCHEME_UNDAMPED:
		return leaves_new(network, LAW_UNDAMPED);
	case SCHEME_SUM:
		return leaves_new(network, LAW_SUM);
	case SCHEME_BOTTLENECK:
		return leaves_new(network, LAW_BOTTLENECK);
	default:
		network->spread |= scheme == SCHEME_SPRAY;
		return NULL;
	}
}

/* The part of all traffic that has changed its path since `before`, which is brought up to date. */
static double traffic_moved(const struct network *network, struct network *before)
{
	const struct scenario *scenario = network->scenario;
	size_t spines = scenario->options.spines;
	double moved = 0, total = 0;

	for (size_t i = 0; i < scenario->pair_count; i++) {
		const double *now = network_shares(network, i);
		double *then = network_shares(before, i);

		total += scenario->pairs[i].demand;
		for (size_t spine = 0; network->spread && spine < spines; spine++) {
			moved += fabs(now[spine] - then[spine]) / 2 * scenario->pairs[i].demand;
			then[spine] = now[spine];
		}
	}
	for (size_t i = 0; i < scenario->flow_count; i++) {
		moved += (double)(network->spines[i] != before->spines[i]) /
			 scenario->options.queue_pairs;
		before->spines[i] = network->spines[i];
	}
	return total > 0 ? moved / total : 0;
}

/* The links that ECMP loads most, so that every scheme is drawn with the same ones. */
static void choose_traced(const struct scenario *scenario, size_t traced[TRACED_LINKS])
{
	struct network ecmp;

	network_init(&ecmp, scenario);
	network_carry(&ecmp);
	for (size_t i = 0; i < TRACED_LINKS; i++) {
		traced[i] = 0;
		for (size_t link = 0; link < scenario->link_count; link++)
			if (network_load(&ecmp, link) > network_load(&ecmp, traced[i]))
				traced[i] = link;
		ecmp.links[traced[i]].offered = -1;
	}
	network_free(&ecmp);
}

struct run run_scheme(const struct scenario *scenario, enum scheme scheme)
{
	struct run run = { .scheme = scheme, .ticks = scenario->options.seconds * TICKS_PER_S };
	struct weft_random random = { scenario->options.seed + 1ULL };
	double capacity = scenario_capacity(scenario);
	struct network network, before;
	size_t traced[TRACED_LINKS];
	struct central *central = NULL;
	struct leaves *leaves;

	choose_traced(scenario, traced);
	network_init(&network, scenario);
	network_init(&before, scenario);
	leaves = start(&network, scheme);
	if (scheme == SCHEME_CONTROLLER)
		central = central_new(&network, leaves_shims(leaves));
	traffic_moved(&network, &before);

	run.moments = allocate(run.ticks, sizeof(struct moment));
	for (struct moment *moment = run.moments; moment < run.moments + run.ticks; moment++) {
		network_carry(&network);
		moment->goodput = capacity > 0 ? network.delivered / capacity : 1;
		for (size_t link = 0; link < scenario->link_count; link++)
			moment->busiest = fmax(moment->busiest, network_load(&network, link));
		for (size_t i = 0; i < TRACED_LINKS; i++)
			moment->loads[i] = network_load(&network, traced[i]);

		if (leaves) {
			uint64_t earlier = leaves_announcements(leaves);

			leaves_steer(leaves);
			moment->announcements = (double)(leaves_announcements(leaves) - earlier) /
						(double)scenario->link_count;
		} else if (scheme == SCHEME_FLOWLET) {
			flowlets_steer(&network, &random);
		}
		if (central)
			central_steer(central);
		moment->moved = traffic_moved(&network, &before);
	}

	if (scheme == SCHEME_SPRAY)
		run.reordered = spray_reordering(&network, &random);
	if (leaves)
		leaves_free(leaves);
	if (central)
		central_free(central);
	network_free(&network);
	network_free(&before);
	return run;
}
