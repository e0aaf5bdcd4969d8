// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What each large flow would send if nothing held it back. Rates may come from a few samples, so
 * each flow's are averaged and its noise is learnt, and a link's own counter, which is exact but
 * may be a second old, settles the doubtful cases.
 */
#include <math.h>
#include <stdlib.h>

#include "core/flow_bundle.h"

/* On a lane this full, senders are taken to be held back, and to want this much more. */
#define FULL 0.9
#define HELD_FACTOR 2
/* One that still has this part of a link is taken to want all of it, or it would be moved twice. */
#define LINE_RATE_PART 0.15
/* A counter that says "full" is out of date unless the flows there now explain this much. */
#define PLAUSIBLE 0.6
/* What is kept of a flow's wanted rate at each plan, so that it lasts until a move shows. */
#define WANTED_MEMORY 0.85
/*
 * One that has run freely for a few readings has shown its own pace. When it is held back it wants
 * only a little more, unless it has outgrown that pace. The longer it is held, the less that
 * counts.
 */
#define FREE_READINGS 2
#define HEADROOM 1.3
#define OUTGROWN 1.5
#define PACE_MEMORY 0.97
/* What is kept of the count of its moves at each plan. */
#define MOVES_MEMORY 0.995

/* The weight of a new reading in the average, and in the variance. */
#define RECENCY 0.2
#define VARIANCE_RECENCY 0.1
/* A new flow's noise, as a part of its rate, and the least that counts as a change. */
#define FIRST_NOISE 0.2
/* A reading this many standard deviations from the average is a change, and not noise. */
#define SIGNIFICANT 4
/* One reading counts as noise only up to this many, or a change would hide itself. */
#define NOISE_BOUND 2.5
/* A flow has paused if its rate drops to the first part of its average, or fades to the second. */
#define PAUSED_PART 0.5
#define SILENT_PART 0.15

/* The totals of a bundle's flows, or of a lane's. */
struct sum {
	double rate, last, average, variance;
	bool takes_turns; /* it has part of a scattered bundle, counted at the bundle's rate */
};

static struct sum sum_of(const struct bundle *bundle)
{
	const struct weft_large_flow *flow;
	struct sum sum = { .takes_turns = bundle_is_scattered(bundle) };

	for_each_member (flow, bundle) {
		sum.rate += flow->rate;
		sum.last += flow->history.last;
		sum.average += flow->history.average;
		sum.variance += flow->history.variance;
	}
	return sum;
}

static void learn(struct weft_flow_history *history, double rate, bool changed)
{
	double noise = FIRST_NOISE * fmax(rate, history->average);
	double bound = fmax(NOISE_BOUND * NOISE_BOUND * history->variance, noise * noise);
	double error = rate - history->average;

	if (!history->known)
		history->variance = noise * noise;
	else
		history->variance +=
			VARIANCE_RECENCY * (fmin(error * error, bound) - history->variance);
	history->average += (changed || !history->known ? 1 : RECENCY) * error;
	history->last = rate;
	history->known = true;
}

static bool has_paused(const struct sum *sum, bool changed, bool was_paused)
{
	if (sum->rate > PAUSED_PART * sum->average)
		return false;
	return changed || was_paused ||
	       (sum->rate <= SILENT_PART * sum->average && sum->last <= PAUSED_PART * sum->average);
}

static void read_rates(const struct bundle *bundle)
{
	struct sum sum = sum_of(bundle);
	bool changed = fabs(sum.rate - sum.average) > SIGNIFICANT * sqrt(sum.variance);
	bool paused = has_paused(&sum, changed, bundle->members[0]->history.paused);
	struct weft_large_flow *flow;

	for_each_member (flow, bundle) {
		if (flow->rate_is_old && flow->history.known)
			continue;
		learn(&flow->history, flow->rate, changed || paused);
		flow->history.paused = paused;
	}
}

static void add_to_lanes(const struct weft_lanes *lanes, struct sum *sums,
			 const struct bundle *bundle)
{
	struct sum own = sum_of(bundle);

	for (size_t i = 0; i < bundle->count; i++)
		for (int end = WEFT_UP; bundle_enters_plane(bundle, i) && end <= WEFT_DOWN; end++) {
			const struct weft_large_flow *flow = bundle->members[i];
			struct sum *sum =
				&sums[flow_lane(lanes, flow, end, flow->plane) - lanes->all];

			sum->rate += own.rate;
			sum->average += own.average;
			sum->variance += own.variance;
			sum->takes_turns |= own.takes_turns;
		}
}

static bool is_full(const struct weft_lane *lane, const struct sum *sum)
{
	double room = FULL * lane->capacity - lane->load, noise = sqrt(sum->variance);

	if (lane->capacity <= 0)
		return true;
	/* Senders that take turns collide for moments, which a counter does not show. */
	if (!lane->is_counted || sum->takes_turns)
		return fmax(sum->average, sum->rate - 2 * noise) > room;
	if (lane->sent > FULL * lane->capacity)
		return lane->load + fmax(sum->average, sum->rate) > PLAUSIBLE * lane->capacity;
	/* Bursts that overflow its queue also leave a link idle in between. */
	return sum->average - 1.5 * noise > room;
}

static double wanted_rate(const struct bundle *bundle, bool held)
{
	double average = sum_of(bundle).average, max_rate = bundle->members[0]->max_rate;
	double before = 0, pace = 0, line_rate_from = LINE_RATE_PART * max_rate;
	const struct weft_large_flow *flow;

	for_each_member (flow, bundle) {
		before += flow->history.wanted;
		pace += flow->history.pace;
	}
	if (!held)
		return WANTED_MEMORY * before;
	if (average < OUTGROWN * pace)
		return fmin(HEADROOM * fmax(pace, average), max_rate);
	/* Or noise around the threshold would swing its demand to and fro. */
	if (before > WANTED_MEMORY * max_rate)
		line_rate_from /= 2;
	return average >= line_rate_from ? max_rate : HELD_FACTOR * average;
}

static void remember(struct weft_large_flow *flow, bool held, bool sure, double wanted)
{
	struct weft_flow_history *history = &flow->history;

	history->wanted = wanted;
	history->room = fmax(history->room, flow->demand);
	history->moves *= MOVES_MEMORY;
	if (held)
		history->pace *= PACE_MEMORY;
	if (held || history->paused)
		history->free_readings = 0;
	else if (!flow->rate_is_old && ++history->free_readings >= FREE_READINGS && sure)
		history->pace = history->average;
}

static void estimate(const struct weft_lanes *lanes, const struct sum *sums,
		     const struct bundle *bundle)
{
	double average = sum_of(bundle).average, fitting = 1, wanted = 0, demand = 0;
	struct weft_large_flow *flow;
	bool held = false, sure = true;

	for_each_member (flow, bundle)
		for (int end = WEFT_UP; end <= WEFT_DOWN; end++) {
			const struct weft_lane *lane = flow_lane(lanes, flow, end, flow->plane);
			const struct sum *sum = &sums[lane - lanes->all];
			double room = fmax(lane->capacity - lane->load, 0);

			/* With no counter, noise may hide a collision, so no pace is learnt. */
			sure &= lane->is_counted ||
				sum->average + 2 * sqrt(sum->variance) < FULL * room;
			/* On a lane that is not full, whatever seems not to fit is noise. */
			if (is_full(lane, sum))
				held = true;
			else if (sum->average > room)
				fitting = fmin(fitting, room / sum->average);
		}
	if (!bundle->members[0]->history.paused) {
		wanted = wanted_rate(bundle, held);
		demand = fmin(fmax(fitting * average, wanted), bundle->members[0]->max_rate);
	}
	for_each_member (flow, bundle) {
		flow->demand = demand / (double)bundle->count;
		remember(flow, held, sure, wanted / (double)bundle->count);
	}
}

bool weft_estimate_demands(const struct weft_lanes *lanes, struct weft_large_flow *flows,
			   size_t count)
{
	struct sum *sums = calloc(weft_lane_count(lanes) + 1, sizeof(*sums));
	struct bundles bundles;
	bool allocated = weft_bundles_init(&bundles, flows, count) && sums;
	const struct bundle *bundle;

	for (bundle = bundles.all; allocated && bundle < bundles.end; bundle++) {
		read_rates(bundle);
		if (!bundle->members[0]->history.paused)
			add_to_lanes(lanes, sums, bundle);
	}
	for (bundle = bundles.all; allocated && bundle < bundles.end; bundle++)
		estimate(lanes, sums, bundle);
	weft_bundles_free(&bundles);
	free(sums);
	return allocated;
}
