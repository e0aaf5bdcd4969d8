// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "core/control_step.h"

/* Our last few steps do not show in the readings yet. Allowing for them prevents overshoot. */
#define UNSEEN_DECAY 0.6
/* They can explain a change in the readings for a little longer. */
#define RECENT_DECAY 0.7

/* Turning back soon after the last turn means that the readings are older than the gain allows. */
#define MAX_CAUTION 2
#define TURN_MEMORY_STEPS 15

/* Under `sum`, a gap this small is closed in one step. */
#define LAST_GAP 0.01
/* A change of this much in others' load on one path hurries so many steps: enough to undo any. */
#define SUDDEN_CHANGE 0.25
#define HURRIED_STEPS 3
/* Slower readings come so far apart that the first of them is no sign of anything. */
#define SLOWEST_READING_MS 250
/* The correction that halves a weight. */
#define AVOIDED (-0.69)
/* Regular steps pay for them, so readings that keep jumping at most double the pace. */
#define MAX_STEPS_AHEAD (3 * HURRIED_STEPS)

const struct weft_control_config weft_control_defaults = {
	.gain_percent = 50,
	.step_percent = 40,
	.floor_percent = 2,
	.calm_permille = 400,
	.full_permille = 800,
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

		if (entry) {
			*entry = *old;
			entry->absent_steps = 0;
		} else if (old->correction && control->remembered < WEFT_MAX_PATHS) {
			control->entries[count + control->remembered++] = *old;
		}
	}
	return control;
}

void weft_control_free(struct weft_control *control)
{
	free(control);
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
		double change = fabs(gap) > LAST_GAP ? gap / 2 : gap;

		step->next[i] = now + weft_clamp(change, -step->limit, step->limit);
	}
}

static void note_change(struct entry *entry, int32_t change)
{
	int direction = (change > 0) - (change < 0);

	entry->unseen = (float)(entry->unseen * UNSEEN_DECAY + change / UNIT);
	entry->recent = (float)(entry->recent * RECENT_DECAY +
				exp(entry->correction / UNIT) * expm1(change / UNIT));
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

static double foreign_load(const struct weft_reading *reading)
{
	return fmax(weft_congestion_fraction(reading->remote) -
			    weft_congestion_fraction(reading->local),
		    0);
}

static double least_foreign_load(const struct weft_control *control, const uint64_t *capacity,
				 const struct weft_reading *readings)
{
	double least = 1;

	for (size_t i = 0; i < control->count; i++)
		if (capacity[i] && readings[i].remote.present)
			least = fmin(least, foreign_load(&readings[i]));
	return least;
}

/* When a job starts or ends, all the readings change, though not at once. That is no hurry. */
static bool has_sudden_change(const struct weft_control *control,
			      const struct weft_control_config *config, const uint64_t *capacity,
			      const struct weft_reading *readings)
{
	double least = least_foreign_load(control, capacity, readings);
	bool found = false;

	for (size_t i = 0; i < control->count; i++) {
		const struct entry *entry = &control->entries[i];
		double change = foreign_load(&readings[i]) - least - entry->foreign;
		bool overloaded = weft_congestion_fraction(readings[i].remote) >
				  config->full_permille / 1000.0 + FULL_MARGIN;

		if (!capacity[i] || !readings[i].remote.present || fabs(change) < SUDDEN_CHANGE)
			continue;
		if (change > 0 ? !overloaded : entry->correction / UNIT >= AVOIDED)
			return false;
		found = true;
	}
	return found;
}

bool weft_control_hurries(struct weft_control *control, const struct weft_control_config *config,
			  const uint64_t *capacity_weights, const struct weft_reading *readings)
{
	if (config->reading_ms <= SLOWEST_READING_MS && control->hurried_steps < HURRIED_STEPS &&
	    control->steps_ahead + HURRIED_STEPS <= MAX_STEPS_AHEAD &&
	    has_sudden_change(control, config, capacity_weights, readings)) {
		control->steps_ahead += HURRIED_STEPS - control->hurried_steps;
		control->hurried_steps = HURRIED_STEPS;
	}
	return control->hurried_steps;
}

static void note_step(struct weft_control *control, const uint64_t *capacity,
		      const struct weft_reading *readings)
{
	double least = least_foreign_load(control, capacity, readings);

	for (size_t i = 0; i < control->count; i++)
		control->entries[i].foreign = (float)fmax(foreign_load(&readings[i]) - least, 0);
	if (control->hurried_steps)
		control->hurried_steps--;
	else if (control->steps_ahead)
		control->steps_ahead--;
}

/* The steps since a turn matter only while there is one to forget. */
static bool has_stood_still(const struct weft_control *control, struct entry *before)
{
	for (size_t i = 0; i < control->count; i++) {
		if (before[i].direction || before[i].caution || before[i].turned)
			return false;
		before[i].steps_since_turn = control->entries[i].steps_since_turn;
	}
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-*): a copy, bit for bit */
	return !memcmp(before, control->entries, control->count * sizeof(*before)) &&
	       !control->remembered && !control->hurried_steps && !control->steps_ahead;
}

bool weft_control_is_at_rest(const struct weft_control *control)
{
	return control->at_rest;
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
		.calm = fmax(config->calm_permille, 1) / 1000,
		.full = config->full_permille / 1000.0,
		.limit = floor(log1p(config->step_percent / 100.0) * UNIT) / UNIT,
		.range = floor(-log(floor_share) * UNIT) / UNIT,
	};
	struct entry before[WEFT_MAX_PATHS];
	bool changed;

	memcpy(before, control->entries, control->count * sizeof(*before));
	note_step(control, capacity_weights, readings);
	forget_lost_members(control);
	if (combine == WEFT_COMBINE_SUM)
		step_sum(&step);
	else
		weft_control_bottleneck(&step);
	changed = commit(&step);
	control->at_rest = has_stood_still(control, before);
	return changed;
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
