// SPDX-License-Identifier: GPL-2.0-or-later
/* One step of the control law under `bottleneck`. control.h gives the design. */
#include <stdlib.h>

#include "core/control_step.h"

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

/* Each degree of caution leaves this much of the gain. */
#define CAUTION 0.6

/*
 * A noisy port announces only a change beyond its noise, so its reading stands while we move load.
 * An unchanged reading therefore earns only the correction that would cancel it. The clearer it
 * is the more it earns, as most of the load may be someone else's.
 */
#define CLEAR_EXCESS 0.1
/* For the same reason a leak would go unseen, so there is none near the cost that called for it. */
#define SAME_COST 0.15

/*
 * A correction goes only a probe's length beyond what the path's reading has proven. The probe
 * grows with the square of the congestion above calm, and is 1 at PROBE_SCALE.
 */
#define SHORTEST_PROBE 0.1
#define LONGEST_PROBE 1.5
#define RELIEF_PROBE 0.4 /* upwards, beside an overloaded path */
#define PROBE_SCALE 0.2
#define PROOF_PER_COST 30
/* A probe is given up if it stands for this long, and the reading has never moved by this much. */
#define PROBE_PATIENCE_STEPS 5
#define LEAST_ANSWER 0.01

/* A reading that moves this much further than our recent steps explain has another cause. */
#define CLEAR_CHANGE 0.1
/* The correction is then undone, for as long as the path is no further above the mean than this. */
#define NEAR_MEAN 0.03

/* A brisk step counts a path's excess so many times, up to this. */
#define BRISKNESS 4
#define BRISK_EXCESS 0.4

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

static void read_paths(struct step *step)
{
	double usual_local, usual_remote;

	usual_congestion(step, &usual_local, &usual_remote);
	step->least = (struct path){ .load = 1, .foreign = 1 };
	for (size_t i = 0; i < step->control->count; i++) {
		const struct weft_reading *reading = &step->readings[i];
		double local = reading->local.present ? weft_congestion_fraction(reading->local)
						      : usual_local;
		double remote = reading->remote.present ? weft_congestion_fraction(reading->remote)
							: usual_remote;
		struct path *path = &step->paths[i];

		path->load = fmax(local, remote);
		path->foreign = path->load - local;
		path->cost = pow(pow(local, NORM) + pow(remote, NORM), 1.0 / NORM);
		if (!step->capacity[i])
			continue;
		step->any_overloaded |= path->load > step->full + FULL_MARGIN;
		step->any_busy |=
			path->load >= step->calm && path->load <= step->full + FULL_MARGIN;
		step->least.load = fmin(step->least.load, path->load);
		step->least.foreign = fmin(step->least.foreign, path->foreign);
	}
}

/* Returns the mean that the traffic meets, or 0 if there is no congestion to speak of. */
static double mean_cost(const struct step *step)
{
	double worst = 0, sum = 0, weights = 0;

	for (size_t i = 0; i < step->control->count; i++) {
		double weight = (double)step->capacity[i] * exp(correction_of(step, i));

		if (!step->capacity[i] || step->control->entries[i].futile_at_cost > 0)
			continue;
		worst = fmax(worst, step->paths[i].cost);
		sum += weight * fmax(step->paths[i].cost, step->calm);
		weights += weight;
	}
	return worst > step->calm / 2 ? sum / weights : 0;
}

static bool has_room(const struct step *step)
{
	return step->least.load < step->full - FULL_MARGIN;
}

static bool is_overloaded(const struct step *step, size_t i)
{
	return step->paths[i].load > step->full + FULL_MARGIN;
}

/* The correction that would weigh two paths by the square of their room. */
static double depth_by_room(double least, double congestion)
{
	return 2 * log(fmax(1 - least, 1e-3) / fmax(1 - congestion, 1e-3));
}

/*
 * How far a path may be lowered with no proof at all. An overloaded link's sensor cannot answer,
 * and others' load is worth avoiding even before we send anything.
 */
static double evident_depth(const struct step *step, size_t i)
{
	const struct path *path = &step->paths[i];

	if (is_overloaded(step, i))
		return depth_by_room(step->least.load, path->load);
	return depth_by_room(step->least.foreign, path->foreign);
}

static double probe_length(const struct step *step, size_t i)
{
	double shortage = fmax(step->paths[i].load - step->calm, 0);

	return weft_clamp(pow(shortage / PROBE_SCALE, 2), SHORTEST_PROBE, LONGEST_PROBE);
}

/* How much further a correction may go that way before it needs more proof. */
static double reach(const struct step *step, size_t i, double sign)
{
	const struct entry *entry = &step->control->entries[i];
	double beyond = step->any_overloaded ? RELIEF_PROBE : SHORTEST_PROBE;

	if (!has_room(step))
		return 0;
	/* The less we still send on a path, the longer a probe must be to show. */
	if (sign < 0)
		beyond = fmax(probe_length(step, i) * exp((double)entry->proven),
			      evident_depth(step, i));
	return fmax(entry->proven + beyond - fabs(correction_of(step, i)), 0);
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
		return now +
		       sign * weft_clamp(gain * (support - HOLD_WIDTH - fmax(unseen, 0)), 0,
					 fmin(allowance(step, i, support), reach(step, i, sign)));
	}

	retreat = fmin(gain * (fmin(unseen, 0) - support), allowance(step, i, -support));
	return now -
	       sign * fmin(fmin(fmax(leak_of(entry, advantage), retreat), step->limit), fabs(now));
}

/* Weighs the change in a path's cost against what our own steps can have done to it. */
static void note_cost(struct step *step, size_t i)
{
	struct entry *entry = &step->control->entries[i];
	double sign = entry->correction < 0 ? -1 : 1, ours = fmax(sign * entry->recent, 0);
	/* Calm paths are all alike, except that one we avoid is wanted back. */
	double cost = fmax(step->paths[i].cost, sign < 0 ? 0 : step->calm);
	double change = sign * (cost - entry->cost);
	/* An overload may end because a large flow was moved, so that proves nothing. */
	double seen = sign * (fmin(cost, step->full) - fmin(entry->cost, step->full));

	if (change > ours * cost + CLEAR_CHANGE) {
		entry->released = true;
		seen = fmin(seen, 0);
	}
	seen = fmin(seen, ours);
	entry->proven = (float)weft_clamp(entry->proven + PROOF_PER_COST * seen, 0,
					  fabs(correction_of(step, i)));
	entry->answered = entry->correction && (entry->answered || seen >= LEAST_ANSWER);
	if (entry->cost != (float)cost)
		entry->basis = entry->correction;
	entry->cost = (float)cost;
}

/* A probe that is given up is not tried again until the path's load is another. */
static void note_futility(struct step *step, size_t i)
{
	struct entry *entry = &step->control->entries[i];
	bool is_guess = !is_overloaded(step, i) && evident_depth(step, i) < probe_length(step, i);

	if (!is_guess || fabsf(entry->cost - entry->futile_at_cost) > SAME_COST * entry->cost)
		entry->futile_at_cost = 0;
	if (!is_guess || entry->correction >= 0 || entry->answered ||
	    reach(step, i, -1) > SHORTEST_PROBE)
		entry->probing_steps = 0;
	else if (++entry->probing_steps == PROBE_PATIENCE_STEPS)
		entry->futile_at_cost = entry->cost;
}

/* A step back to the capacity weight. From below it adds, so that even the floor is near. */
static double undo(const struct step *step, size_t i)
{
	double now = correction_of(step, i);

	if (now > 0)
		return fmax(now - step->limit, 0);
	return fmin(log(exp(now) + expm1(step->limit)), 0);
}

/*
 * Beside calm paths, one that is just above calm is only a little off the mean. If that is all
 * others' load, we may as well leave it briskly until its reading answers.
 */
static double advantage_of(const struct step *step, size_t i, double mean)
{
	const struct entry *entry = &step->control->entries[i];
	double advantage = 1 - entry->cost / mean;

	/* An overload reads as less than it is, and if the rest are calm they can surely take it.
	 */
	if (step->any_overloaded && !step->any_busy && step->least.load < step->calm)
		return 2 * advantage;
	if (entry->answered || mean > step->calm * (1 + SAME_COST) ||
	    step->paths[i].foreign - step->least.foreign < step->calm)
		return advantage;
	return fmin(advantage, fmax(BRISKNESS * advantage, -BRISK_EXCESS));
}

/* Whether a path's correction has lost its cause, or has been found to gain nothing. */
static bool is_needless(const struct step *step, size_t i)
{
	const struct entry *entry = &step->control->entries[i];

	return entry->released || entry->futile_at_cost > 0 ||
	       (!has_room(step) && !entry->answered && !is_overloaded(step, i));
}

void weft_control_bottleneck(struct step *step)
{
	struct entry *entries = step->control->entries;
	size_t count = step->control->count;
	bool any_returning = false;
	double mean;

	read_paths(step);
	for (size_t i = 0; i < count; i++) {
		note_cost(step, i);
		note_futility(step, i);
	}
	mean = mean_cost(step);
	for (size_t i = 0; i < count; i++) {
		bool is_lowered = step->capacity[i] && entries[i].correction < 0;

		entries[i].released &= is_lowered && entries[i].cost <= mean + NEAR_MEAN;
		any_returning |= is_lowered && is_needless(step, i);
	}
	/* What the others gained from a path goes back with it. */
	for (size_t i = 0; i < count; i++) {
		if (mean == 0 || !step->capacity[i] || is_needless(step, i) ||
		    (any_returning && entries[i].correction > 0))
			step->next[i] = undo(step, i);
		else
			step->next[i] = correct(step, i, advantage_of(step, i, mean));
	}
}
