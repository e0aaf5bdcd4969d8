// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "asic-shim/events.h"
#include "asic-shim/group_place.h"
#include "asic-shim/index.h"
#include "asic-shim/moves.h"
#include "asic-shim/placement.h"
#include "asic-shim/sensing.h"
#include "asic-shim/sets.h"
#include "asic-shim/system.h"
#include "asic-shim/timer.h"

#define PERIOD_NS (100 * NS_PER_MS)
/* News of a move takes up to two announcements, as the first may catch it half way, and this. */
#define TRANSIT_MS 500
#define MAX_PORTS 4096
/* What is assumed of a queue beyond the neighbour, at the least. */
#define MIN_REMOTE_QUEUE_BYTES 65536

struct port_number {
	uint32_t ifindex;
	uint32_t position; /* in the placer's ports */
};

static void place(void);
static void on_moved(const struct weft_move *move, void *user);

static const char *const reasons[] = {
	[WEFT_MOVE_LOCAL] = "its uplink is overloaded",
	[WEFT_MOVE_REMOTE] = "its path is overloaded beyond the neighbor",
	[WEFT_MOVE_TRADE] = "to make room for another large flow",
	[WEFT_MOVE_WEIGHTS] = "so that bytes follow the weights",
	[WEFT_MOVE_NO_GAP] = "called off: its traffic has no gap to move in",
	[WEFT_MOVE_SPLIT] = "split from a bucket that it shared with another large flow",
	[WEFT_MOVE_UNSPLIT] = "returned to its bucket",
};

static struct timer timer = { .run = place };
static struct weft_place_config config;
static struct weft_place_port ports[MAX_PORTS];
static struct weft_placer placer = {
	.config = &config, .sensing = &sensing_config, .ports = ports, .moved = on_moved
};
static struct index numbers = { .compare = index_compare_u32 };
static bool enabled;
static uint64_t force_ns;

/* The groups that have traffic, in this round. */
static struct weft_place_group **active;
static size_t active_count;

bool placement_is_on(void)
{
	return enabled;
}

uint64_t placement_force_ns(void)
{
	return force_ns;
}

static void forget_ports(void)
{
	struct port_number *number;

	index_each (&numbers, number) {
		index_remove(&numbers, number);
		free(number);
	}
	placer.port_count = 0;
}

/* Past the placer's ports if there is no room, which leaves the member out. */
static uint32_t position_of(uint32_t ifindex)
{
	struct port_number *number = index_find(&numbers, &ifindex);

	if (number)
		return number->position;
	if (placer.port_count == MAX_PORTS)
		return MAX_PORTS;
	number = must_calloc(1, sizeof(*number));
	*number = (struct port_number){ ifindex, placer.port_count++ };
	ports[number->position] = (struct weft_place_port){ 0 };
	index_add(&numbers, number);
	return number->position;
}

/* Returns the longest that packets have waited in any of them. */
static uint64_t read_ports(void)
{
	const struct port_number *number;
	uint64_t peak_latency_ns = 0;

	index_each (&numbers, number) {
		struct sensing_reading reading = sensing_read(number->ifindex);
		struct weft_place_port *port = &ports[number->position];

		port->speed_bytes_per_s = reading.speed_bytes_per_s;
		port->congestion = reading.congestion;
		port->sent_bytes = backend->port_counters(number->ifindex).sent_bytes;
		if (reading.peak_latency_ns > peak_latency_ns)
			peak_latency_ns = reading.peak_latency_ns;
	}
	return peak_latency_ns;
}

/*
 * A remote reading says whether there is a queue, but not how long it is. So one is taken to be as
 * long as our own have been, in proportion to the overload.
 */
static void estimate_delays(struct group *group, uint64_t peak_latency_ns)
{
	for (size_t i = 0; i < group->count; i++) {
		const struct weft_place_member *member = &group->place->members[i];
		double overload =
			weft_clamp(weft_sensor_load(&sensing_config, member->remote) - 1, 0, 1);
		double full_ns = (double)peak_latency_ns;

		if (member->port < MAX_PORTS && ports[member->port].speed_bytes_per_s)
			full_ns = fmax(full_ns,
				       MIN_REMOTE_QUEUE_BYTES * 1e9 /
					       (double)ports[member->port].speed_bytes_per_s);
		backend->member_set_delay(group->handle, i, overload * full_ns);
	}
}

static void collect(struct group *group)
{
	if (group_is_small(group) || !group_place_read(group))
		return;
	for (size_t i = 0; i < group->count; i++)
		group->place->members[i].port = position_of(group->members[i].nexthop.ifindex);
	active[active_count++] = group->place;
}

static uint32_t ifindex_of(const struct group *group, uint16_t member)
{
	return member < group->count ? group->members[member].nexthop.ifindex : 0;
}

static void on_moved(const struct weft_move *move, void *user)
{
	struct group *group = move->group->user;
	Weft__Event event = WEFT__EVENT__INIT;

	group_place_write(group, move, force_ns);
	event.path_set = group->path_set;
	event.class_id = group->class_id;
	event.bucket = move->slot;
	event.from_ifindex = ifindex_of(group, move->from);
	event.to_ifindex = ifindex_of(group, move->to);
	event.bytes_per_s = move->group->slots[move->slot].rate_bytes_per_s;
	event.reason = (char *)reasons[move->reason];
	events_add(&event);
}

static void place(void)
{
	uint64_t peak_latency_ns;

	/* Interfaces that came and went have used up the numbers. */
	if (placer.port_count == MAX_PORTS)
		forget_ports();
	active = must_calloc(group_totals.tables, sizeof(*active));
	active_count = 0;
	sets_each_group(collect);
	peak_latency_ns = read_ports();
	for (size_t i = 0; i < active_count; i++)
		estimate_delays(active[i]->user, peak_latency_ns);
	weft_place(&placer, active, active_count, monotonic_ms());
	free(active);
}

void placement_configure(const Weft__Placement *message, uint32_t router_id)
{
	bool was_enabled = enabled;

	if (!backend->group_set_splits)
		return;
	enabled = message;
	force_ns = message && message->force_ms ? message->force_ms * NS_PER_MS : MOVES_NEVER;
	config = weft_place_defaults;
	config.news_ms = fmin(2.0 * sensing_config.announce_ms + TRANSIT_MS, UINT32_MAX);
	/* A move that is to be forced must not be called off first. */
	if (force_ns != MOVES_NEVER)
		config.gap_wait_ms =
			fmin((double)config.gap_wait_ms + message->force_ms, UINT32_MAX);
	placer.identity = router_id;
	backend->set_careful_moves(enabled);
	timer_repeat(&timer, enabled ? PERIOD_NS : 0);

	if (enabled && !was_enabled)
		placer.random.state = monotonic_ns() ^ (uint64_t)router_id << 32;
	if (!enabled && was_enabled) {
		sets_each_group(group_end_placement);
		forget_ports();
	}
}
