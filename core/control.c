// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "core/capacity.h"
#include "core/control.h"

/* A correction is the logarithm of a factor, in whole 1/UNITs so that it comes to rest exactly. */
#define UNIT 1024.0

/* A path costs this norm of its two ends: the worse one, and the other as it comes close. */
#define NORM 16

/*
 * A correction stays while its path is off the mean by HOLD_FROM to HOLD_FROM + HOLD_WIDTH. A
 * larger one needs more, or a group with no traffic, which sees no effect, would run to its floor.
 */
#define HOLD_FROM 0.003
#define HOLD_PER_CORRECTION 0.003
#define HOLD_WIDTH 0.01

/* The leak grows each step for as long as it has no effect, once that could have been reported. */
#define LEAK 0.002
#define LEAK_GROWTH 1.5
#define LEAK_EFFECT 0.004
#define LEAK_PATIENCE_STEPS 5
#define LEAK_MAX_STEPS 20

/* Our last few steps do not show in the readings yet. Allowing for them prevents overshoot. */
#define UNSEEN_DECAY 0.6

/* Turning back soon after the last turn means that the readings are older than the gain allows. */
#define CAUTION 0.6
#define MAX_CAUTION 2
#define TURN_MEMORY_STEPS 15

/*
 * A noisy port announces only a change beyond its noise, so its reading stands while we move load.
 * An unchanged reading therefore earns only the correction that would cancel it. The clearer it
 * is the more it earns, as most of the load may be someone else's.
 */
#define CLEAR_EXCESS 0.1
/* For the same reason a leak would go unseen, so there is none near the cost that called for it. */
#define SAME_COST 0.15

const struct weft_control_config weft_control_defaults = {
	.gain_percent = 50,
	.step_percent = 40,
	.floor_percent = 2,
	.calm_permille = 250,
};

struct entry {
	struct weft_nexthop nexthop;
	int32_t correction;
	float unseen;
	float leak_advantage; /* when the leak last had an effect */
	float cost;	      /* at the last step */
	int32_t basis;	      /* the correction when that cost was new */
	float needed_at_cost; /* when the correction was last called for */
	uint8_t leaking_steps;
	uint8_t absent_steps;
	uint8_t steps_since_turn;
	uint8_t caution;
	int8_t direction;
	bool turned;
};

struct weft_control {
	size_t count;
	size_t remembered; /* lost members, which follow the present ones */
	struct entry entries[];
};

static struct entry *find(struct weft_control *control, const struct weft_nexthop *nexthop)
{
	for (size_t i = 0; i < control->count; i++)
		if (!memcmp(&control->entries[i].nexthop, nexthop, sizeof(*nexthop)))
			return &control->entries[i];
	return NULL;
}

struct weft_control *weft_control_new(const struct weft_member *members, size_t count,
				      const struct weft_control *parent)
{
	size_t inherited = parent ? parent->count + parent->remembered : 0;
	struct weft_control *control;

	if (count > WEFT_MAX_PATHS)
		return NULL;
	control = calloc(1, sizeof(*control) + (count + inherited) * sizeof(struct entry));
	if (!control)
		return NULL;

	control->count = count;
	for (size_t i = 0; i < count; i++)
		control->entries[i].nexthop = members[i].nexthop;

	for (size_t i = 0; i < inherited; i++) {
		const struct entry *old = &parent->entries[i];
		struct entry *entry = find(control, &old->nexthop);

		if (!old->correction)
			continue;
		if (entry)
			entry->correction = old->correction;
		else if (control->remembered < WEFT_MAX_PATHS)
			control->entries[count + control->remembered++] = *old;
	}
	return control;
}

void weft_control_free(struct weft_control *control)
{
	free(control);
}

/* One step's inputs, and the corrections that it proposes. */
struct step {
	struct weft_control *control;
	const struct weft_control_config *config;
	const uint64_t *capacity;
	const struct weft_reading *readings;
	double limit; /* of one step */
	double range; /* between the highest correction and the lowest */
	double next[WEFT_MAX_PATHS];
};

static double correction_of(const struct step *step, size_t i)
{
	return step->control->entries[i].correction / UNIT;
}

/* A path that says nothing is taken to be like the others, lest it attract all the traffic. */
static void usual_congestion(const struct step *step, double *local, double *remote)
{
	double locals = 0, remotes = 0;

	*local = *remote = 0;
	for (size_t i = 0; i < step->control->count; i++) {
		if (!step->capacity[i])
			continue;
		*local += weft_congestion_fraction(step->readings[i].local);
		*remote += weft_congestion_fraction(step->readings[i].remote);
		locals += step->readings[i].local.present;
		remotes += step->readings[i].remote.present;
	}
	*local /= fmax(locals, 1);
	*remote /= fmax(remotes, 1);
}

/* Returns the mean that the traffic meets, or 0 if there is no congestion to speak of. */
static double path_costs(const struct step *step, double *costs)
{
	double calm = fmax(step->config->calm_permille, 1) / 1000;
	double usual_local, usual_remote, worst = 0, sum = 0, weights = 0;

	usual_congestion(step, &usual_local, &usual_remote);
	for (size_t i = 0; i < step->control->count; i++) {
		const struct weft_reading *reading = &step->readings[i];
		double weight = (double)step->capacity[i] * exp(correction_of(step, i));
		double local = reading->local.present ? weft_congestion_fraction(reading->local)
						      : usual_local;
		double remote = reading->remote.present ? weft_congestion_fraction(reading->remote)
							: usual_remote;
		double cost = pow(pow(local, NORM) + pow(remote, NORM), 1.0 / NORM);

		/* Calm paths are all alike, except that one we avoid is wanted back. */
		costs[i] = correction_of(step, i) < 0 ? cost : fmax(cost, calm);
		worst = step->capacity[i] ? fmax(worst, cost) : worst;
		sum += weight * fmax(cost, calm);
		weights += weight;
	}
	return worst > calm / 2 ? sum / weights : 0;
}

/* How much further a correction may go on a reading that is off its hold band by `excess`. */
static double allowance(const struct step *step, size_t i, double excess)
{
	const struct entry *entry = &step->control->entries[i];
	double earned = excess * (1 + pow(excess / CLEAR_EXCESS, 2)) *
			exp(-fmin(correction_of(step, i), 0));

	return weft_clamp(earned - abs(entry->correction - entry->basis) / UNIT, 0, step->limit);
}

static double leak_of(struct entry *entry, double advantage)
{
	if (fabsf(entry->cost - entry->needed_at_cost) < SAME_COST * entry->cost)
		return 0;
	if (!entry->leaking_steps || fabs(advantage - entry->leak_advantage) > LEAK_EFFECT) {
		entry->leaking_steps = 0;
		entry->leak_advantage = (float)advantage;
	}
	if (entry->leaking_steps < LEAK_MAX_STEPS)
		entry->leaking_steps++;
	return LEAK * pow(LEAK_GROWTH, fmax(entry->leaking_steps - LEAK_PATIENCE_STEPS, 0));
}

/* The next correction of a path that is better than the mean by the fraction `advantage`. */
static double correct(const struct step *step, size_t i, double advantage)
{
	struct entry *entry = &step->control->entries[i];
	double now = correction_of(step, i),
	       gain = step->config->gain_percent / 100.0 * pow(CAUTION, entry->caution);
	double sign = copysign(1, entry->correction ? now : advantage);
	double unseen = sign * entry->unseen * exp(2 * fmin(now, 0));
	double support = sign * advantage - HOLD_FROM - HOLD_PER_CORRECTION * fabs(now);
	double retreat;

	if (support >= 0 || !entry->correction) {
		entry->leaking_steps = 0;
		entry->needed_at_cost = entry->cost;
		/* The less we still send on a path, the less the same step does to its load. */
		gain *= 1 + weft_clamp(-now, 0, 2);
		return now + sign * weft_clamp(gain * (support - HOLD_WIDTH - fmax(unseen, 0)), 0,
					       allowance(step, i, support));
	}

	retreat = fmin(gain * (fmin(unseen, 0) - support), allowance(step, i, -support));
	return now -
	       sign * fmin(fmin(fmax(leak_of(entry, advantage), retreat), step->limit), fabs(now));
}

static void step_bottleneck(struct step *step)
{
	double costs[WEFT_MAX_PATHS], mean = path_costs(step, costs);

	for (size_t i = 0; i < step->control->count; i++) {
		struct entry *entry = &step->control->entries[i];
		double now = correction_of(step, i);

		if (entry->cost != (float)costs[i])
			entry->basis = entry->correction;
		entry->cost = (float)costs[i];
		if (mean > 0 && step->capacity[i])
			step->next[i] = correct(step, i, 1 - costs[i] / mean);
		else
			step->next[i] = now - weft_clamp(now, -step->limit, step->limit);
	}
}

static void step_sum(struct step *step)
{
	double targets[WEFT_MAX_PATHS], best = 0, offset = 0, used = 0;
	size_t count = step->control->count;

	for (size_t i = 0; i < count; i++) {
		targets[i] = step->capacity[i]
				     ? step->readings[i].rating / (double)step->capacity[i]
				     : 0;
		best = fmax(best, targets[i]);
	}

	/* Only ratios matter. Keeping the mean where it is keeps lost members' corrections valid.
	 */
	for (size_t i = 0; i < count; i++) {
		targets[i] = best > 0 ? log(fmax(targets[i] / best, exp(-step->range))) : 0;
		targets[i] = round(targets[i] * UNIT) / UNIT;
		offset += step->capacity[i] ? correction_of(step, i) - targets[i] : 0;
		used += step->capacity[i] > 0;
	}
	offset = weft_clamp(round(offset / fmax(used, 1) * UNIT) / UNIT, -step->range, step->range);

	for (size_t i = 0; i < count; i++) {
		double now = correction_of(step, i);
		double gap = step->capacity[i] ? targets[i] + offset - now : 0;
		double change = fabs(gap) > HOLD_WIDTH ? gap / 2 : gap;

		step->next[i] = now + weft_clamp(change, -step->limit, step->limit);
	}
}

static void note_change(struct entry *entry, int32_t change)
{
	int direction = (change > 0) - (change < 0);

	entry->unseen = (float)(entry->unseen * UNSEEN_DECAY + change / UNIT);
	if (direction * entry->direction < 0) {
		entry->caution += entry->turned && entry->caution < MAX_CAUTION;
		entry->turned = true;
		entry->steps_since_turn = 0;
	} else if (++entry->steps_since_turn >= TURN_MEMORY_STEPS) {
		entry->caution -= entry->caution > 0;
		entry->steps_since_turn = 0;
		entry->direction = 0;
		entry->turned = false;
	}
	if (direction)
		entry->direction = direction;
}

static bool commit(struct step *step)
{
	struct weft_control *control = step->control;
	double highest = -INFINITY;
	bool changed = false;

	for (size_t i = 0; i < control->count; i++)
		if (step->capacity[i])
			highest = fmax(highest, fmin(step->next[i], step->range));

	for (size_t i = 0; i < control->count; i++) {
		double lowest = fmax(highest, -step->range) - step->range;
		int32_t next = lround(weft_clamp(step->next[i], lowest, step->range) * UNIT);

		note_change(&control->entries[i], next - control->entries[i].correction);
		changed |= step->capacity[i] && next != control->entries[i].correction;
		control->entries[i].correction = next;
	}
	return changed;
}

static void forget_lost_members(struct weft_control *control)
{
	struct entry *lost = control->entries + control->count;
	size_t kept = 0;

	for (size_t i = 0; i < control->remembered; i++)
		if (++lost[i].absent_steps <= WEFT_CONTROL_MEMORY_STEPS)
			lost[kept++] = lost[i];
	control->remembered = kept;
}

bool weft_control_step(struct weft_control *control, const struct weft_control_config *config,
		       enum weft_combine combine, const uint64_t *capacity_weights,
		       const struct weft_reading *readings)
{
	double floor_share = weft_clamp(config->floor_percent, 1, 100) / 100;
	struct step step = {
		.control = control,
		.config = config,
		.capacity = capacity_weights,
		.readings = readings,
		.limit = floor(log1p(config->step_percent / 100.0) * UNIT) / UNIT,
		.range = floor(-log(floor_share) * UNIT) / UNIT,
	};

	forget_lost_members(control);
	if (combine == WEFT_COMBINE_SUM)
		step_sum(&step);
	else
		step_bottleneck(&step);
	return commit(&step);
}

void weft_control_weights(const struct weft_control *control, const uint64_t *capacity_weights,
			  uint64_t *weights)
{
	double highest = -INFINITY, lowest = INFINITY, heaviest = 0, scale;

	for (size_t i = 0; i < control->count; i++) {
		if (!capacity_weights[i])
			continue;
		highest = fmax(highest, control->entries[i].correction);
		lowest = fmin(lowest, control->entries[i].correction);
		heaviest = fmax(heaviest, (double)capacity_weights[i]);
	}

	/* Where no speed is known the weights are 1, which leaves no room for a fraction. */
	scale = heaviest < 1e4 ? 1e4 : 1;
	for (size_t i = 0; i < control->count; i++) {
		double factor = exp((control->entries[i].correction - highest) / UNIT) * scale;

		weights[i] = capacity_weights[i];
		if (weights[i] && lowest < highest)
			weights[i] = weft_bandwidth_round((double)weights[i] * factor);
	}
}
