// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/rib/corrections.h"
#include "bgpd-plugin/paths/snapshot.h"
#include "bgpd-plugin/rib/pathlists.h"
#include "bgpd-plugin/rib/shifts.h"
#include "bgpd-plugin/state/links.h"

/* A smaller change of a share is not worth an event. */
#define NOTABLE_PERCENT 1.0

DEFINE_MTYPE_STATIC(WEFT, WEFT_CORRECTIONS, "Weft corrections");

struct weft_corrections {
	struct weft_corrections *next;
	uint32_t class_id;
	struct weft_control *control;
};

static struct weft_control *control_of(const struct weft_corrections *corrections,
				       uint32_t class_id)
{
	while (corrections && corrections->class_id != class_id)
		corrections = corrections->next;
	return corrections ? corrections->control : NULL;
}

static struct weft_control *add(struct weft_corrections **corrections,
				const struct weft_paths *paths, uint32_t class_id,
				const struct weft_control *parent)
{
	struct weft_control *control =
		weft_control_new(paths->members, paths->member_count, parent);
	struct weft_corrections *added;

	if (!control)
		return NULL;
	added = XMALLOC(MTYPE_WEFT_CORRECTIONS, sizeof(*added));
	*added = (struct weft_corrections){ *corrections, class_id, control };
	*corrections = added;
	return control;
}

struct weft_corrections *weft_corrections_inherit(const struct weft_set *set,
						  const struct weft_corrections *parent)
{
	struct weft_corrections *corrections = NULL;

	for (; parent; parent = parent->next)
		add(&corrections, set->paths, parent->class_id, parent->control);
	return corrections;
}

static void remove_first(struct weft_corrections **corrections)
{
	struct weft_corrections *first = *corrections;

	*corrections = first->next;
	weft_control_free(first->control);
	XFREE(MTYPE_WEFT_CORRECTIONS, first);
}

void weft_corrections_free(struct weft_corrections **corrections)
{
	while (*corrections)
		remove_first(corrections);
}

bool weft_corrections_read(struct weft_pathlist *pathlist, size_t row,
			   struct weft_reading *readings)
{
	const struct weft_config *config = weft_config_of_vrf(pathlist->paths.vrf_id);
	const struct weft_ucmp *ucmp = weft_pathlist_ucmp(pathlist);
	struct weft_quality_path paths[WEFT_SNAPSHOT_MAX];

	if (config->mode != WEFT_MODE_DYNAMIC || !ucmp)
		return false;
	weft_ucmp_quality(ucmp, row, paths);
	weft_quality_read(&config->dynamic.quality, paths, ucmp->member_count, readings);
	return true;
}

void weft_corrections_weights(const struct weft_corrections *corrections,
			      const struct weft_set *set, size_t row, uint64_t *weights)
{
	const struct weft_control *control = control_of(corrections, set->paths->classes[row].id);
	const struct weft_ucmp *ucmp = weft_pathlist_ucmp(set->pathlist);

	for (size_t i = 0; i < set->paths->member_count; i++)
		weights[i] = ucmp ? weft_ucmp_weights(ucmp, row)[i]
				  : weft_paths_eligible(set->paths, row)[i];
	if (control && ucmp)
		weft_control_weights(control, weft_ucmp_weights(ucmp, row), weights);
}

static void record(const struct weft_set *set, const uint64_t *before, const uint64_t *after,
		   const struct weft_reading *readings)
{
	struct weft_shift shift = weft_largest_shift(before, after, set->paths->member_count);
	const struct weft_reading *reading = &readings[shift.member];

	if (fabs(shift.to_percent - shift.from_percent) >= NOTABLE_PERCENT)
		weft_event_shift(set, shift, "congestion is %.0f%% on its link and %.0f%% beyond",
				 100 * weft_congestion_fraction(reading->local),
				 100 * weft_congestion_fraction(reading->remote));
}

static struct weft_control_config control_config(const struct weft_dynamic_config *config)
{
	uint32_t full = 10 * config->sensor.factors[WEFT_FACTOR_UTILIZATION].weight_percent;
	struct weft_control_config control = config->control;

	/* Where utilisation counts for little, no reading says that a link is just full. */
	control.full_permille = full > control.calm_permille ? full : 1000;
	control.reading_ms = weft_links_reading_ms();
	return control;
}

static bool step_class(struct weft_corrections **corrections, struct weft_set *set, size_t row,
		       bool *hurried)
{
	const struct weft_dynamic_config *config = &weft_config_of_vrf(set->paths->vrf_id)->dynamic;
	uint64_t before[WEFT_SNAPSHOT_MAX], after[WEFT_SNAPSHOT_MAX];
	uint32_t class_id = set->paths->classes[row].id;
	struct weft_reading readings[WEFT_SNAPSHOT_MAX];
	struct weft_control_config law = control_config(config);
	struct weft_control *control;
	const uint64_t *capacity;

	if (!weft_corrections_read(set->pathlist, row, readings))
		return false;
	capacity = weft_ucmp_weights(weft_pathlist_ucmp(set->pathlist), row);
	control =
		control_of(*corrections, class_id) ?: add(corrections, set->paths, class_id, NULL);
	if (!control || (hurried && !weft_control_hurries(control, &law, capacity, readings)))
		return false;
	if (hurried)
		*hurried = true;

	weft_corrections_weights(*corrections, set, row, before);
	if (!weft_control_step(control, &law, config->quality.combine, capacity, readings))
		return false;
	weft_corrections_weights(*corrections, set, row, after);
	if (class_id != WEFT_CLASS_ANY)
		record(set, before, after, readings);
	return true;
}

bool weft_corrections_step(struct weft_corrections **corrections, struct weft_set *set,
			   bool *hurried)
{
	bool changed = false;

	for (struct weft_corrections **at = corrections; *at;) {
		if (weft_paths_row(set->paths, (*at)->class_id) == set->paths->class_count)
			remove_first(at);
		else
			at = &(*at)->next;
	}
	for (size_t row = 0; row < set->paths->class_count; row++)
		changed |= step_class(corrections, set, row, hurried);
	return changed;
}

bool weft_corrections_are_at_rest(const struct weft_corrections *corrections)
{
	for (const struct weft_corrections *each = corrections; each; each = each->next)
		if (!weft_control_is_at_rest(each->control))
			return false;
	return corrections;
}
