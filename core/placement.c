// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/capacity.h"
#include "core/elephant.h"

/* A move must gain this part of the bucket's own size, so that noise moves nothing. */
#define MARGIN 0.3
/* Below this load the weights alone decide. The control law does not steer there. */
#define LOAD_CALM 0.25
/* A flow this small hardly changes the ratings of the path that it is on. */
#define SMALL_FLOW 0.1
/* A link is not overloaded before this: measured rates are not exact. */
#define LOAD_FULL 1.1

/* How many contests in a row are decided by the identity, and how many may be sat out. */
#define IDENTITY_BITS 2
#define MAX_WAITS 3
/* In a busy fabric several leaves want each free path, so fewer than half may go. */
#define CONTEST_CHANCE 0.3

/* The chance at each call, so that leaves which see the same weights do not move together. */
#define WEIGHTS_CHANCE 0.3

const struct weft_place_config weft_place_defaults = {
	.news_ms = 3000,
	.gap_wait_ms = 1000,
	.min_bytes_per_s = 12500,
};

struct herd {
	struct weft_elephant elephants[WEFT_MAX_ELEPHANTS];
	size_t count;
};

/* The best move found so far. */
struct choice {
	double cost;
	uint16_t member;
	const struct weft_elephant *partner;
	uint16_t partner_member;
};

static const struct choice no_choice = { .cost = INFINITY, .member = WEFT_NO_MEMBER };

/* Leaves with the same readings should not all pick the same one of several good paths. */
static void consider(struct weft_placer *placer, struct choice *best, struct choice choice)
{
	choice.cost += 0.5 * weft_random_unit(&placer->random);
	if (choice.cost < best->cost)
		*best = choice;
}

static bool is_free(const struct weft_elephant *elephant)
{
	return elephant->placer->now_ms >= elephant->slot->hold_until_ms;
}

static bool is_option(const struct weft_elephant *elephant, size_t member)
{
	return member != weft_elephant_member(elephant) &&
	       weft_member_usable(elephant->placer, elephant->group, member);
}

static struct weft_outlook outlook_here(const struct weft_elephant *elephant)
{
	return weft_elephant_outlook(elephant, weft_elephant_member(elephant));
}

static bool gains(double load_here, double load_there, double size)
{
	return load_there + size * (1 + MARGIN) < load_here;
}

static bool has_room(double load, double size)
{
	return load + size / 2 < 1;
}

/* A load above 1 that comes from a sensor is only a guess, so the other link must have room. */
static bool relieves(double load_here, double load_there, double size)
{
	return gains(load_here, load_there, size) && has_room(load_there, size);
}

/* With `clean`, only to a path that has room all the way. */
static void relieve_uplink(const struct weft_elephant *elephant, bool clean)
{
	struct weft_outlook here = outlook_here(elephant);
	double tolerable = clean ? LOAD_FULL : fmax(fmax(here.local, here.remote), 1) * LOAD_FULL;
	struct choice best = no_choice;

	for (size_t i = 0; here.local >= WEFT_LOAD_BUSY && i < elephant->group->member_count; i++) {
		struct weft_outlook there;

		if (!is_option(elephant, i))
			continue;
		there = weft_elephant_outlook(elephant, i);
		if (there.remote + there.remote_size > tolerable ||
		    !(gains(here.counted, there.local, there.size) ||
		      relieves(here.local, there.local, there.size)))
			continue;
		consider(elephant->placer, &best,
			 (struct choice){ .cost = there.local + there.remote, .member = i });
	}
	if (best.member != WEFT_NO_MEMBER)
		weft_elephant_move(elephant, best.member, WEFT_MOVE_LOCAL);
}

static uint16_t member_on_port(const struct weft_elephant *elephant, uint32_t port)
{
	for (size_t i = 0; i < elephant->group->member_count; i++)
		if (elephant->group->members[i].port == port && is_option(elephant, i))
			return i;
	return WEFT_NO_MEMBER;
}

/* Only trades that leave the partner well off: passing an overload on keeps a fabric in turmoil. */
static void consider_trades(const struct herd *herd, const struct weft_elephant *elephant,
			    uint16_t member, struct choice *best)
{
	struct weft_outlook here = outlook_here(elephant);
	struct weft_outlook there = weft_elephant_outlook(elephant, member);
	double tolerable = fmax(fmax(here.counted, there.counted), 1) * LOAD_FULL;

	for (size_t i = 0; i < herd->count; i++) {
		const struct weft_elephant *partner = &herd->elephants[i];
		struct choice choice = { .member = member, .partner = partner };
		struct weft_outlook from, to;

		if (partner->group->members[weft_elephant_member(partner)].port != there.port ||
		    partner->group == elephant->group || !is_free(partner))
			continue;
		choice.partner_member = member_on_port(partner, here.port);
		if (choice.partner_member == WEFT_NO_MEMBER)
			continue;
		from = outlook_here(partner);
		to = weft_elephant_outlook(partner, choice.partner_member);
		if (there.counted - from.size + there.size > tolerable ||
		    here.counted - here.size + to.size > tolerable ||
		    !has_room(to.remote, to.remote_size))
			continue;
		choice.cost = there.remote + to.remote - (from.remote > LOAD_FULL);
		consider(elephant->placer, best, choice);
	}
}

/* Whether we move this time, or give the leaf that we collide with the time to. */
static bool wins_contest(const struct weft_elephant *elephant)
{
	struct weft_placer *placer = elephant->placer;
	struct weft_place_group *group = elephant->group;
	bool wins;

	/* Collisions that are reported together are most likely with the same leaf. */
	if (group->contests && placer->now_ms - group->contest_ms < placer->config->news_ms / 3)
		return !group->waits;
	if (placer->now_ms - group->contest_ms > 2 * (uint64_t)placer->config->news_ms)
		group->contests = group->waits = 0;
	group->contest_ms = placer->now_ms;

	if (group->contests < IDENTITY_BITS)
		wins = placer->identity >> group->contests++ & 1;
	else
		wins = group->waits >= MAX_WAITS ||
		       weft_random_unit(&placer->random) < CONTEST_CHANCE;
	group->waits = wins ? 0 : group->waits + 1;
	return wins;
}

static void relieve_remote(const struct herd *herd, const struct weft_elephant *elephant)
{
	struct weft_placer *placer = elephant->placer;
	struct weft_place_member *member =
		&elephant->group->members[weft_elephant_member(elephant)];
	struct weft_outlook here = outlook_here(elephant);
	struct choice best = no_choice;

	/* An overload that is only our own estimate would put our contests out of step. */
	if (here.remote < WEFT_LOAD_BUSY || placer->now_ms < member->wait_until_ms ||
	    member->assumed_until_ms)
		return;

	for (size_t i = 0; i < elephant->group->member_count; i++) {
		struct weft_outlook there;
		double unleashed;

		if (!is_option(elephant, i))
			continue;
		there = weft_elephant_outlook(elephant, i);
		if (!relieves(here.remote, there.remote, there.remote_size))
			continue;
		/* A sender that congestion has slowed down will speed up again. */
		unleashed = fmin(there.size * fmax(here.remote, 1), 1);
		if (there.port == here.port ||
		    there.local + unleashed <= fmax(here.local, LOAD_FULL))
			consider(placer, &best,
				 (struct choice){ .cost = there.remote, .member = i });
		else
			consider_trades(herd, elephant, i, &best);
	}
	if (best.member == WEFT_NO_MEMBER)
		return;

	if (!wins_contest(elephant)) {
		member->wait_until_ms = placer->now_ms + placer->config->news_ms;
		return;
	}
	weft_elephant_move(elephant, best.member, WEFT_MOVE_REMOTE);
	if (best.partner)
		weft_elephant_move(best.partner, best.partner_member, WEFT_MOVE_TRADE);
}

static void follow_weights(const struct weft_elephant *elephant)
{
	const struct weft_place_group *group = elephant->group;
	const struct weft_place_member *member = &group->members[weft_elephant_member(elephant)];
	double rate = elephant->slot->rate_bytes_per_s;
	double lowest = member->rate / (double)member->weight;
	struct weft_outlook here = outlook_here(elephant);
	double load = weft_clamp(fmax(here.local, here.remote), 0, 1);
	double harmless = group->by_ratings && here.size < SMALL_FLOW ? WEFT_LOAD_BUSY : LOAD_CALM;
	uint16_t best = WEFT_NO_MEMBER;

	for (size_t i = 0; i < group->member_count; i++) {
		struct weft_outlook there;
		double fill;

		if (!is_option(elephant, i))
			continue;
		fill = (group->members[i].rate + rate * 1.5) / (double)group->members[i].weight;
		if (fill >= lowest)
			continue;
		there = weft_elephant_outlook(elephant, i);
		if (fmax(there.local + there.size, there.remote + there.remote_size) < harmless ||
		    (gains(load, there.local, there.size) &&
		     gains(load, there.remote, there.remote_size))) {
			lowest = fill;
			best = i;
		}
	}
	if (best != WEFT_NO_MEMBER)
		weft_elephant_move(elephant, best, WEFT_MOVE_WEIGHTS);
}

void weft_place(struct weft_placer *placer, struct weft_place_group *const *groups, size_t count,
		uint64_t now_ms)
{
	struct weft_elephant *elephant;
	struct herd herd;

	if (!weft_traffic_measure(placer, groups, count, now_ms))
		return;
	herd.count = weft_elephants_find(placer, groups, count, herd.elephants);

	for (elephant = herd.elephants; elephant < herd.elephants + herd.count; elephant++)
		relieve_uplink(elephant, true);
	for (elephant = herd.elephants; elephant < herd.elephants + herd.count; elephant++) {
		if (is_free(elephant))
			relieve_uplink(elephant, false);
		if (is_free(elephant))
			relieve_remote(&herd, elephant);
		if (is_free(elephant) && weft_random_unit(&placer->random) < WEIGHTS_CHANCE)
			follow_weights(elephant);
	}
}

size_t weft_place_reweight(struct weft_place_group *group)
{
	uint64_t weights[WEFT_MAX_PATHS], costs[WEFT_MAX_BUCKETS];
	size_t changed;

	if (!group->size || group->size > WEFT_MAX_BUCKETS || group->member_count > WEFT_MAX_PATHS)
		return 0;

	for (size_t i = 0; i < group->member_count; i++)
		weights[i] = group->members[i].weight;
	/* If the lightest of the others went first, buckets would follow the weights and bytes not.
	 */
	for (size_t i = 0; i < group->size; i++)
		costs[i] = group->slots[i].heavy
				   ? weft_bandwidth_round(group->slots[i].rate_bytes_per_s)
				   : 0;
	changed =
		weft_buckets_assign(group->table, group->size, weights, group->member_count, costs);

	/* A split flow that has lost its member follows its bucket. */
	for (size_t i = 0; i < WEFT_SPLITS; i++) {
		uint16_t *member = &group->table[group->size + i];
		uint32_t hash = group->splits.hashes[i];

		if (hash && (*member >= group->member_count || !weights[*member])) {
			changed += *member != group->table[hash % group->size];
			*member = group->table[hash % group->size];
		}
	}

	/* Leaving a member with no weight is no longer a matter of choice. */
	for (size_t i = 0; i < group->size + WEFT_SPLITS; i++)
		if (group->slots[i].current >= group->member_count ||
		    !weights[group->slots[i].current])
			group->slots[i].placed = false;
	return changed;
}
