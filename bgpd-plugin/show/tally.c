// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/show/tally.h"
#include "bgpd-plugin/rib/pathlists.h"
#include "bgpd-plugin/rib/routes.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/static/pins.h"

/* Whether a pin that BGP's paths allow has no member left, and one went for this reason. */
static bool is_emptied(struct weft_pathlist *pathlist, size_t uplink, enum weft_reason reason)
{
	const struct weft_ucmp *ucmp = pathlist ? weft_pathlist_ucmp(pathlist) : NULL;
	size_t row = ucmp ? weft_paths_row(&pathlist->paths, WEFT_CLASS_FIRST_PIN + uplink) : 0;
	bool found = false;

	for (size_t i = 0; ucmp && row < ucmp->class_count && i < ucmp->member_count; i++) {
		if (weft_ucmp_weights(ucmp, row)[i])
			return false;
		found |= ucmp->reasons[row * ucmp->member_count + i] == reason;
	}
	return found;
}

/* Prefixes whose pins are alike. There are few, so each source's row need not walk the table. */
struct cohort {
	struct weft_pathlist *pathlist;
	uint32_t table;
	afi_t afi;
	struct weft_uplinks pinned, reachable;
	size_t prefixes, held;
	uint64_t first_changed_ms, last_changed_ms;
};

static struct {
	struct cohort *at;
	size_t count, room;
} cohorts;

/* Those of its pathlist begin at `first`. */
static struct cohort *cohort_of(const struct weft_prefix_state *state, size_t first)
{
	const struct weft_pinning *pinning = &state->pins->pinning;
	const struct cohort wanted = {
		.pathlist = state->route.wanted,
		.table = state->tenancy.place.table,
		.afi = family2afi(bgp_dest_get_prefix(state->dest)->family),
		.pinned = pinning->pinned,
		.reachable = pinning->reachable,
		.first_changed_ms = UINT64_MAX,
	};

	for (struct cohort *each = cohorts.at + first; each < cohorts.at + cohorts.count; each++)
		if (each->table == wanted.table && each->afi == wanted.afi &&
		    !memcmp(&each->pinned, &wanted.pinned, sizeof(wanted.pinned)) &&
		    !memcmp(&each->reachable, &wanted.reachable, sizeof(wanted.reachable)))
			return each;
	if (cohorts.count == cohorts.room) {
		cohorts.room *= 2;
		cohorts.at = XREALLOC(MTYPE_TMP, cohorts.at, cohorts.room * sizeof(wanted));
	}
	cohorts.at[cohorts.count] = wanted;
	return &cohorts.at[cohorts.count++];
}

static void count_prefixes(const struct weft_pathlist *pathlist)
{
	size_t first = cohorts.count;
	struct weft_route *route;

	LIST_FOREACH (route, &pathlist->routes, pathlist_link) {
		const struct weft_prefix_state *state =
			container_of(route, struct weft_prefix_state, route);
		const struct weft_pinning *pinning = state->pins ? &state->pins->pinning : NULL;
		struct cohort *cohort;

		if (!pinning || (!state->tenancy.place.table && state->tenancy.closed))
			continue;
		cohort = cohort_of(state, first);
		cohort->prefixes++;
		cohort->held += pinning->held_until_ms != 0;
		cohort->first_changed_ms = MIN(cohort->first_changed_ms, pinning->changed_ms);
		cohort->last_changed_ms = MAX(cohort->last_changed_ms, pinning->changed_ms);
	}
}

void weft_tally_begin(void)
{
	const struct weft_pathlist *pathlist;

	cohorts.count = 0;
	cohorts.room = weft_sets.count + 1;
	cohorts.at = XMALLOC(MTYPE_TMP, cohorts.room * sizeof(*cohorts.at));
	LIST_FOREACH (pathlist, &weft_sets.all_pathlists, link)
		count_prefixes(pathlist);
}

struct weft_tally weft_tally_pins(size_t uplink, uint32_t table, afi_t afi)
{
	struct weft_tally tally = { .first_unpinned_ms = UINT64_MAX };

	for (const struct cohort *each = cohorts.at; each < cohorts.at + cohorts.count; each++) {
		bool lossy, emptied;

		if (each->table != table || each->afi != afi)
			continue;
		tally.prefixes += each->prefixes;
		lossy = is_emptied(each->pathlist, uplink, WEFT_REASON_LOSSY);
		emptied = lossy || is_emptied(each->pathlist, uplink, WEFT_REASON_DOWN);
		if (!emptied && weft_uplinks_have(&each->pinned, uplink)) {
			tally.last_pinned_ms = MAX(tally.last_pinned_ms, each->last_changed_ms);
			continue;
		}
		tally.unpinned += each->prefixes;
		tally.held += each->held;
		if (lossy)
			tally.lossy += each->prefixes;
		if (emptied || !weft_uplinks_have(&each->reachable, uplink))
			tally.without_path += each->prefixes;
		if (!emptied)
			tally.first_unpinned_ms =
				MIN(tally.first_unpinned_ms, each->first_changed_ms);
	}
	return tally;
}

void weft_tally_end(void)
{
	XFREE(MTYPE_TMP, cohorts.at);
}
