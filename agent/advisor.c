// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdio.h>

#include "agent/advisor.h"
#include "agent/names.h"
#include "agent/options.h"
#include "agent/prober.h"
#include "agent/shim.h"
#include "daemon/report.h"
#include "daemon/system.h"
#include "core/ranking.h"

/* Long enough for the agent to be restarted in, with no flow released. */
#define LEASE_MS 5000
#define FULL_WEIGHT 1000000
#define MAX_WARNINGS 3

struct ranking {
	size_t count;
	uint32_t colors[MAX_COLORS];
	struct weft_candidate candidates[MAX_COLORS];
};

static void rank(struct ranking *ranking, const Weft__LeafState *state)
{
	const struct leaf *leaf = leaf_of_origin(state->origin);

	ranking->count = 0;
	for (size_t i = 0; i < state->n_colors && ranking->count < MAX_COLORS; i++) {
		const Weft__ColorPaths *color = state->colors[i];

		if (!(color->capacity_share > 0 && color->capacity_share <= 1))
			continue;
		ranking->colors[ranking->count] = color->color;
		ranking->candidates[ranking->count++] = (struct weft_candidate){
			.capacity_share = color->capacity_share,
			.quality = path_quality(leaf_path(leaf, color->color)),
		};
	}
	weft_rank(ranking->candidates, ranking->count, options.tolerance_us * NS_PER_US);
}

/* The offer's reason, which names the colour that has lost the largest part of its share. */
static char *explain(const struct ranking *ranking, const Weft__Snapshot *snapshot,
		     struct report *memory)
{
	const struct weft_candidate *worst = NULL, *end = ranking->candidates + ranking->count;
	size_t unmeasured = 0;
	struct name name;

	for (const struct weft_candidate *each = ranking->candidates; each < end; each++) {
		unmeasured += each->standing == WEFT_STANDING_UNMEASURED;
		if (each->standing > WEFT_STANDING_GOOD &&
		    (!worst ||
		     each->share / each->capacity_share < worst->share / worst->capacity_share))
			worst = each;
	}
	if (!worst)
		return unmeasured ? "spread by capacity, for want of measurements"
				  : "spread by capacity, as the colors measure alike";

	name = color_name(snapshot, ranking->colors[worst - ranking->candidates]);
	if (worst->standing == WEFT_STANDING_LOSSY)
		return report_text(memory, "%s lost %u of %u probes", name.text,
				   worst->quality.lost, worst->quality.probes);
	return report_text(memory, "%s is slower by %.2f ms", name.text,
			   (double)worst->extra_delay_ns / NS_PER_MS);
}

static Weft__Offer *make_offer(const struct ranking *ranking, struct report *memory)
{
	Weft__Offer *offer = report_new(memory, Weft__Offer, WEFT__OFFER__INIT);

	offer->n_colors = ranking->count;
	offer->colors = report_alloc(memory, ranking->count, sizeof(*offer->colors));
	for (size_t i = 0; i < ranking->count; i++) {
		const struct weft_candidate *candidate = &ranking->candidates[i];

		offer->colors[i] = report_new(memory, Weft__ColorWeight, WEFT__COLOR_WEIGHT__INIT);
		offer->colors[i]->color = ranking->colors[i];
		offer->colors[i]->weight = lround(candidate->share * FULL_WEIGHT);
		if (candidate->extra_delay_ns / NS_PER_US > offer->spread_us)
			offer->spread_us = candidate->extra_delay_ns / NS_PER_US;
	}
	return offer;
}

static bool lacks_reflector(const struct leaf *leaf)
{
	return !leaf->path_count;
}

static void warn_of_leaves(Weft__Advice *advice, const Weft__Snapshot *snapshot,
			   struct report *memory, bool (*affects)(const struct leaf *leaf),
			   const char *trouble)
{
	const Weft__LeafState *first = NULL;
	size_t count = 0;

	for (size_t i = 0; i < snapshot->n_leaves; i++) {
		const struct leaf *leaf = leaf_of_origin(snapshot->leaves[i]->origin);

		if (leaf && leaf->active && affects(leaf) && !count++)
			first = snapshot->leaves[i];
	}
	if (first)
		advice->warnings[advice->n_warnings++] = report_text(
			memory, "%s%s: %s", leaf_name(first).text,
			count > 1 ? report_text(memory, " and %zu more", count - 1) : "", trouble);
}

static bool is_out_of_reach(const struct leaf *leaf)
{
	return leaf->path_count && leaf->paths[0]->hop.ifindex && !hop_is_usable();
}

static void warn(Weft__Advice *advice, const Weft__Snapshot *snapshot, struct report *memory)
{
	advice->warnings = report_alloc(memory, MAX_WARNINGS, sizeof(*advice->warnings));
	if (!advice->probing) {
		advice->warnings[advice->n_warnings++] =
			"no color is measured until --stamp names an address of this switch";
		return;
	}
	warn_of_leaves(advice, snapshot, memory, lacks_reflector,
		       "no address to probe; advertise its loopback, or use --reflector");
	warn_of_leaves(advice, snapshot, memory, leaf_is_silent, "no answer to probes");
	warn_of_leaves(advice, snapshot, memory, is_out_of_reach,
		       "on this back end, probes need CAP_NET_RAW and one address in --stamp");
}

static bool has_automatic_class(const Weft__Snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->n_classes; i++)
		if (!snapshot->classes[i]->color)
			return true;
	return false;
}

static void add_offers(Weft__Advice *advice, const Weft__Snapshot *snapshot, struct report *memory)
{
	struct ranking ranking;

	advice->offers = report_alloc(memory, MAX_LEAVES, sizeof(*advice->offers));
	for (size_t i = 0; i < snapshot->n_leaves && i < MAX_LEAVES; i++) {
		Weft__Offer *offer;

		rank(&ranking, snapshot->leaves[i]);
		if (!ranking.count)
			continue;
		offer = advice->offers[advice->n_offers++] = make_offer(&ranking, memory);
		offer->origin = snapshot->leaves[i]->origin;
		offer->reason = explain(&ranking, snapshot, memory);
	}
}

void advisor_answer(const Weft__Snapshot *snapshot)
{
	Weft__Advice advice = WEFT__ADVICE__INIT;
	struct report memory;

	if (!snapshot->table)
		return;

	report_init(&memory);
	advice.lease_ms = LEASE_MS;
	advice.large_flow_ppm = options.large_flow_ppm;
	advice.probing = prober_describe();
	if (has_automatic_class(snapshot)) {
		add_offers(&advice, snapshot, &memory);
		warn(&advice, snapshot, &memory);
	}
	shim_advise(&advice);
	report_free(&memory);
}
