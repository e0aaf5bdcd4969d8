// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "core/selection.h"
#include "core/ucmp.h"

/* A path is drained only for one that loses this many times less, as rates are rough. */
#define CLEARLY_WORSE 2

static struct weft_bandwidth value_of(uint64_t bytes_per_s)
{
	return bytes_per_s == WEFT_NO_VALUE ? (struct weft_bandwidth){ 0 }
					    : weft_bandwidth_of(bytes_per_s);
}

static const struct weft_advertised *advert_of(const struct weft_ucmp_inputs *inputs, size_t member)
{
	return inputs->paths->signals[member].follows ? inputs->links[member].advert : NULL;
}

static bool is_down(const struct weft_ucmp_inputs *inputs, size_t member)
{
	return advert_of(inputs, member) && advert_of(inputs, member)->down;
}

static uint32_t loss_of(const struct weft_ucmp_inputs *inputs, size_t member)
{
	const struct weft_advertised *advert = advert_of(inputs, member);
	uint32_t ppm = inputs->links[member].loss_ppm + (advert ? advert->loss_ppm : 0);

	return ppm < WEFT_ALL_PPM ? ppm : WEFT_ALL_PPM;
}

static void read_inputs(struct weft_ucmp *ucmp, const struct weft_ucmp_inputs *inputs)
{
	for (size_t i = 0; i < ucmp->member_count; i++) {
		const struct weft_signal *signal = &inputs->paths->signals[i];
		const struct weft_advertised *advert = advert_of(inputs, i);
		struct weft_quality_path *member = &ucmp->members[i];

		*member = (struct weft_quality_path){
			.node = signal->node,
			.speed_bytes_per_s = inputs->links[i].speed_bytes_per_s,
			.local = inputs->links[i].congestion,
			.link_bandwidth = value_of(signal->link_bytes_per_s),
			.path_bandwidth = value_of(signal->path_bytes_per_s),
			.from_origin = signal->from_origin,
		};
		if (signal->follows == WEFT_FOLLOWS_HEARD && !advert)
			member->link_bandwidth = member->path_bandwidth =
				(struct weft_bandwidth){ 0 };
		/* A route with no value may have lost it to a policy, which the channel must not
		 * undo. */
		if (advert && !advert->down && member->link_bandwidth.present) {
			member->link_bandwidth = advert->link_bandwidth;
			if (member->path_bandwidth.present)
				member->path_bandwidth = advert->path_bandwidth;
		}
	}
}

void weft_ucmp_quality(const struct weft_ucmp *ucmp, size_t row, struct weft_quality_path *paths)
{
	for (size_t i = 0; i < ucmp->member_count; i++) {
		paths[i] = ucmp->members[i];
		paths[i].capacity_weight = weft_ucmp_weights(ucmp, row)[i];
		paths[i].speed_bytes_per_s = ucmp->parts_bytes_per_s[row * ucmp->member_count + i];
	}
}

/* The members that one class still uses. */
struct choice {
	size_t count;
	size_t members[WEFT_MAX_PATHS];
	struct weft_capacity_path paths[WEFT_MAX_PATHS];
	uint8_t *reasons; /* by member */
};

static void leave_out(struct choice *choice, size_t at, enum weft_reason reason)
{
	choice->reasons[choice->members[at]] = reason;
	choice->count--;
	choice->members[at] = choice->members[choice->count];
	choice->paths[at] = choice->paths[choice->count];
}

/* Returns whether any member leads to the origin. */
static bool leave_out_down(struct choice *choice, const struct weft_ucmp_inputs *inputs, size_t row)
{
	bool any_up = false;

	for (size_t i = 0; i < choice->count; i++)
		any_up |= !is_down(inputs, choice->members[i]);
	if (any_up || inputs->paths->classes[row].standby_id != WEFT_NO_CLASS)
		for (size_t i = choice->count; i--;)
			if (is_down(inputs, choice->members[i]))
				leave_out(choice, i, WEFT_REASON_DOWN);
	return any_up;
}

/* The choice has been weighed. Returns whether any member was drained. */
static bool drain_to_floor(struct choice *choice, const struct weft_ucmp_inputs *inputs)
{
	uint32_t least_ppm = WEFT_ALL_PPM;
	size_t count = choice->count;
	double spare = 0;

	for (size_t i = 0; i < count; i++) {
		spare += (double)choice->paths[i].weight * (100 - inputs->floor_percent);
		if (choice->paths[i].weight && loss_of(inputs, choice->members[i]) < least_ppm)
			least_ppm = loss_of(inputs, choice->members[i]);
	}
	while (choice->count) {
		size_t worst = 0;

		for (size_t i = 1; i < choice->count; i++)
			if (loss_of(inputs, choice->members[i]) >
			    loss_of(inputs, choice->members[worst]))
				worst = i;
		spare -= (double)choice->paths[worst].weight * 100;
		if (spare < 0 ||
		    loss_of(inputs, choice->members[worst]) <= CLEARLY_WORSE * least_ppm)
			break;
		leave_out(choice, worst, WEFT_REASON_LOSSY);
	}
	return choice->count < count;
}

/* A pin has one uplink, and so no floor of its own. It leaves where traffic in no class does. */
static bool drain_pin(struct choice *choice, const struct weft_ucmp *ucmp)
{
	size_t count = choice->count;

	for (size_t i = count; i--;)
		if (ucmp->reasons[choice->members[i]] == WEFT_REASON_LOSSY)
			leave_out(choice, i, WEFT_REASON_LOSSY);
	return choice->count < count;
}

static void choose(struct choice *choice, struct weft_ucmp *ucmp,
		   const struct weft_ucmp_inputs *inputs, size_t row)
{
	const uint8_t *eligible = weft_paths_eligible(inputs->paths, row);
	struct weft_advertised *advertised = &ucmp->advertised[row];
	enum weft_missing_bandwidth missing = inputs->paths->missing;

	choice->count = 0;
	choice->reasons = ucmp->reasons + row * ucmp->member_count;
	for (size_t i = 0; i < ucmp->member_count; i++) {
		if (!eligible[i] || !inputs->links[i].alive)
			continue;
		choice->members[choice->count] = i;
		choice->paths[choice->count++] = (struct weft_capacity_path){
			.node = ucmp->members[i].node,
			.port = inputs->links[i].port,
			.speed_bytes_per_s = ucmp->members[i].speed_bytes_per_s,
			.received = ucmp->members[i].link_bandwidth,
		};
	}
	advertised->down = !leave_out_down(choice, inputs, row);

	advertised->link_bandwidth = weft_capacity_weigh(choice->paths, choice->count, missing);
	if (inputs->paths->classes[row].id > WEFT_CLASS_ANY ? drain_pin(choice, ucmp)
							    : drain_to_floor(choice, inputs))
		advertised->link_bandwidth =
			weft_capacity_weigh(choice->paths, choice->count, missing);

	/* BGP is about to withdraw such a prefix. Until then it must draw nothing. */
	if (advertised->down)
		advertised->link_bandwidth = weft_bandwidth_of(0);
}

static void weigh_row(struct weft_ucmp *ucmp, const struct weft_ucmp_inputs *inputs, size_t row)
{
	struct weft_advertised *advertised = &ucmp->advertised[row];
	double weights = 0, lost = 0;
	struct choice choice;

	choose(&choice, ucmp, inputs, row);
	for (size_t i = 0; i < choice.count; i++) {
		const struct weft_capacity_path *path = &choice.paths[i];
		size_t cell = row * ucmp->member_count + choice.members[i];
		uint32_t loss_ppm = path->weight ? loss_of(inputs, choice.members[i]) : 0;

		ucmp->weights[cell] = path->weight;
		ucmp->parts_bytes_per_s[cell] = path->part_bytes_per_s;
		ucmp->reasons[cell] = loss_ppm ? WEFT_REASON_LEAST_BAD : path->reason;
		weights += (double)path->weight;
		lost += (double)path->weight * loss_ppm;
	}
	advertised->loss_ppm = lost > 0 && lost >= weights * WEFT_TOLERATED_PPM
				       ? (uint32_t)round(lost / weights)
				       : 0;

	if (inputs->quality) {
		struct weft_quality_path paths[WEFT_MAX_PATHS];

		weft_ucmp_quality(ucmp, row, paths);
		advertised->path_bandwidth = weft_quality_offer(
			inputs->quality, paths, ucmp->member_count, advertised->link_bandwidth);
	}
}

/* A bandwidth in the signal of our own prefix was set by a route-map, and wins. */
static void originate(struct weft_ucmp *ucmp, const struct weft_ucmp_inputs *inputs)
{
	const struct weft_quality_path *port = &ucmp->members[0];
	struct weft_advertised *advertised = &ucmp->advertised[0];

	advertised->link_bandwidth = port->link_bandwidth;
	if (!advertised->link_bandwidth.present && inputs->downlink_bandwidth &&
	    port->speed_bytes_per_s)
		advertised->link_bandwidth = weft_bandwidth_of(port->speed_bytes_per_s);
	if (inputs->quality)
		advertised->path_bandwidth = weft_quality_originate(
			inputs->quality, port->speed_bytes_per_s, port->local);
}

static struct weft_ucmp *ucmp_new(size_t members, size_t classes)
{
	struct weft_ucmp *ucmp = calloc(1, sizeof(*ucmp) + members * sizeof(*ucmp->members) +
						   classes * sizeof(*ucmp->advertised) +
						   members * classes * (2 * sizeof(uint64_t) + 1));

	if (!ucmp)
		return NULL;
	ucmp->member_count = members;
	ucmp->class_count = classes;
	ucmp->members = (struct weft_quality_path *)(ucmp + 1);
	ucmp->advertised = (struct weft_advertised *)(ucmp->members + members);
	ucmp->weights = (uint64_t *)(ucmp->advertised + classes);
	ucmp->parts_bytes_per_s = ucmp->weights + members * classes;
	ucmp->reasons = (uint8_t *)(ucmp->parts_bytes_per_s + members * classes);
	return ucmp;
}

struct weft_ucmp *weft_ucmp_compute(const struct weft_ucmp_inputs *inputs)
{
	const struct weft_paths *paths = inputs->paths;
	struct weft_ucmp *ucmp = paths->member_count > WEFT_MAX_PATHS
					 ? NULL
					 : ucmp_new(paths->member_count, paths->class_count);

	if (!ucmp)
		return NULL;
	read_inputs(ucmp, inputs);
	if (paths->kind != WEFT_PATHS_OWN) {
		for (size_t row = 0; row < paths->class_count; row++)
			weigh_row(ucmp, inputs, row);
	} else if (paths->member_count && paths->class_count) {
		originate(ucmp, inputs);
	}
	return ucmp;
}
