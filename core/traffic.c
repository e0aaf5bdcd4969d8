// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/traffic.h"

/* Long enough to span the gaps between a collective's bursts. */
#define RATE_HALF_LIFE_MS 150
#define MAX_ELAPSED_MS 5000

/* A heavy bucket carries this many times the mean of its group. */
#define HEAVY 4

/* New flows that make up this much of a group's traffic are taken to be a new job. */
#define NEW_JOB 0.25

/* A reading that moves by this much load is taken to be the news of our own move. */
#define NEWS 0.3

struct interval {
	double seconds; /* 0 if the counters are only a new starting point */
	double recency;
	double peak_decay;
};

static double advance(uint64_t *last, uint64_t counter)
{
	uint64_t bytes = counter >= *last ? counter - *last : 0;

	*last = counter;
	return (double)bytes;
}

static void measure_slot(struct weft_place_slot *slot, double bytes,
			 const struct interval *interval)
{
	double rate = slot->rate_bytes_per_s;

	/* A new flow counts in full at once, or the load it causes would seem to be another's. */
	rate += (rate > 0 ? interval->recency : 1) * (bytes / interval->seconds - rate);
	slot->rate_bytes_per_s = rate < 1 ? 0 : (float)rate;
	rate = fmax(rate, slot->peak_bytes_per_s * interval->peak_decay);
	slot->peak_bytes_per_s = rate < 1 ? 0 : (float)rate;

	/* The latest packet is a fair sample of the bytes, so two hashes mean two large flows. */
	slot->other_hash = bytes > 0 && slot->last_hash != slot->seen_hash ? slot->seen_hash : 0;
	slot->seen_hash = bytes > 0 || rate >= 1 ? slot->last_hash : 0;
}

static void read_remote(const struct weft_placer *placer, struct weft_place_member *member)
{
	double load = weft_sensor_load(placer->sensing, member->remote);

	if (placer->now_ms >= member->assumed_until_ms ||
	    fabs(load - member->reported_load) > NEWS) {
		member->assumed_until_ms = 0;
		member->remote_load = member->reported_load = load;
	}
}

static void mark_heavy(const struct weft_placer *placer, struct weft_place_group *group,
		       double rate)
{
	double least =
		fmax(HEAVY * rate / (double)group->size, (double)placer->config->min_bytes_per_s);

	for (size_t i = 0; i < group->size + WEFT_SPLITS; i++)
		group->slots[i].heavy = group->slots[i].rate_bytes_per_s > least;
}

/* A new job brings new collisions, and all parties to those start their contests afresh. */
static void restart_contests(struct weft_place_group *group)
{
	group->contests = group->waits = 0;
	for (size_t i = 0; i < group->member_count; i++)
		group->members[i].wait_until_ms = 0;
}

static void measure_group(struct weft_placer *placer, struct weft_place_group *group,
			  const struct interval *interval)
{
	double rate = 0, new_rate = 0;

	for (size_t i = 0; i < group->member_count; i++) {
		group->members[i].rate = 0;
		read_remote(placer, &group->members[i]);
	}

	for (size_t i = 0; i < group->size + WEFT_SPLITS; i++) {
		struct weft_place_slot *slot = &group->slots[i];
		double bytes = advance(&slot->last_bytes, slot->bytes);
		bool is_new = slot->rate_bytes_per_s == 0;

		if (!group->started || interval->seconds == 0 ||
		    (bytes == 0 && slot->peak_bytes_per_s == 0))
			continue;
		measure_slot(slot, bytes, interval);
		rate += slot->rate_bytes_per_s;
		new_rate += is_new ? slot->rate_bytes_per_s : 0;
		if (weft_member_usable(placer, group, slot->current))
			placer->ports[group->members[slot->current].port].grouped_bytes += bytes;
		/* A bucket that waits for its gap already counts where it is going. */
		if (weft_member_usable(placer, group, group->table[i]))
			group->members[group->table[i]].rate += slot->rate_bytes_per_s;
	}

	for (size_t i = 0; i < group->member_count; i++) {
		struct weft_place_port *port;

		if (!weft_member_usable(placer, group, i))
			continue;
		port = &placer->ports[group->members[i].port];
		port->load += group->members[i].rate / (double)port->speed_bytes_per_s;
	}
	mark_heavy(placer, group, rate);
	if (new_rate > rate * NEW_JOB)
		restart_contests(group);
	group->started = true;
}

/* Adds what the port sends that is in none of the groups: pinned, sprayed or single-path traffic.
 */
static void measure_port(struct weft_place_port *port, const struct interval *interval)
{
	bool started = port->last_bytes > 0;
	double other = advance(&port->last_bytes, port->sent_bytes) - port->grouped_bytes;
	double speed = (double)port->speed_bytes_per_s;

	if (!started || interval->seconds == 0 || speed == 0)
		return;
	other = weft_clamp(other / interval->seconds, 0, speed);
	port->other_rate += interval->recency * (other - port->other_rate);
	port->load += port->other_rate / speed;
}

/* After the clock steps back, these would lie far in the future. */
static void clear_timers(struct weft_place_group *group)
{
	for (size_t i = 0; i < group->size + WEFT_SPLITS; i++)
		group->slots[i].hold_until_ms = 0;
	for (size_t i = 0; i < group->member_count; i++)
		group->members[i].assumed_until_ms = group->members[i].wait_until_ms = 0;
}

bool weft_traffic_measure(struct weft_placer *placer, struct weft_place_group *const *groups,
			  size_t count, uint64_t now_ms)
{
	uint64_t elapsed_ms = now_ms - placer->now_ms;
	struct interval interval = {
		.seconds = elapsed_ms <= MAX_ELAPSED_MS ? (double)elapsed_ms / 1000 : 0,
		.recency = weft_recency((double)elapsed_ms, RATE_HALF_LIFE_MS),
		.peak_decay = 1 - weft_recency((double)elapsed_ms, placer->config->news_ms),
	};

	for (size_t i = 0; now_ms < placer->now_ms && i < count; i++)
		clear_timers(groups[i]);
	placer->now_ms = now_ms;

	for (size_t i = 0; i < placer->port_count; i++)
		placer->ports[i].grouped_bytes = placer->ports[i].load = 0;
	for (size_t i = 0; i < count; i++)
		measure_group(placer, groups[i], &interval);
	for (size_t i = 0; i < placer->port_count; i++)
		measure_port(&placer->ports[i], &interval);
	return interval.seconds > 0;
}
