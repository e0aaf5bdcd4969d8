// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "core/pins.h"

#define WORDS (WEFT_MAX_UPLINKS / 64)

static struct weft_uplinks both(const struct weft_uplinks *a, const struct weft_uplinks *b)
{
	struct weft_uplinks result;

	for (size_t i = 0; i < WORDS; i++)
		result.words[i] = a->words[i] & b->words[i];
	return result;
}

static bool is_within(const struct weft_uplinks *a, const struct weft_uplinks *b)
{
	struct weft_uplinks common = both(a, b);

	return !memcmp(&common, a, sizeof(common));
}

static uint64_t hold_ms(uint32_t losses)
{
	uint64_t hold = losses > WEFT_PIN_FREE_LOSSES ? WEFT_PIN_FIRST_HOLD_MS : 0;

	for (uint32_t i = WEFT_PIN_FREE_LOSSES + 1; i < losses && hold < WEFT_PIN_MAX_HOLD_MS; i++)
		hold *= 2;
	return hold;
}

/* Paths that go one after another, before any comes back, are one loss. */
static void note_loss(struct weft_pinning *pinning, uint64_t now_ms)
{
	if (!pinning->recovering &&
	    now_ms - pinning->recovered_ms > WEFT_PIN_STEADY_MS + hold_ms(pinning->losses))
		pinning->losses = 0;
	if (!pinning->recovering || pinning->held_until_ms)
		pinning->losses++;
	pinning->recovering = true;
	pinning->held_until_ms = 0;
}

void weft_pinning_update(struct weft_pinning *pinning, const struct weft_uplinks *live,
			 const struct weft_uplinks *with_path, bool only_affected, uint64_t now_ms)
{
	struct weft_uplinks reachable = both(live, with_path), wanted = { 0 };

	if (only_affected || is_within(live, with_path))
		wanted = reachable;
	if (!is_within(&pinning->reachable, &reachable))
		note_loss(pinning, now_ms);
	pinning->reachable = reachable;

	if (is_within(&wanted, &pinning->pinned)) {
		pinning->held_until_ms = 0;
	} else if (pinning->recovering) {
		if (!pinning->held_until_ms)
			pinning->held_until_ms = now_ms + hold_ms(pinning->losses);
		if (now_ms < pinning->held_until_ms) {
			wanted = both(&wanted, &pinning->pinned);
		} else {
			pinning->recovering = false;
			pinning->recovered_ms = now_ms;
			pinning->held_until_ms = 0;
		}
	}

	if (memcmp(&wanted, &pinning->pinned, sizeof(wanted)) != 0)
		pinning->changed_ms = now_ms;
	pinning->pinned = wanted;
}

void weft_pinning_forgive(struct weft_pinning *pinning)
{
	pinning->losses = 0;
	pinning->held_until_ms = 0;
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(((const struct weft_downlink *)a)->name,
			  ((const struct weft_downlink *)b)->name);
}

static bool named_alike(const char *a, const char *b)
{
	size_t stem = strcspn(a, "0123456789");

	return stem == strcspn(b, "0123456789") && !strncmp(a, b, stem);
}

static bool is_cable(const struct weft_downlink *port)
{
	return !port->stacking.parent && !port->stacking.bond && !port->stacking.has_no_cable;
}

/* One level. Returns whether any port has come to serve hosts. */
static bool pass_hosts_down(struct weft_downlink *ports, size_t count)
{
	bool passed = false;

	for (const struct weft_downlink *upper = ports; upper < ports + count; upper++) {
		for (size_t i = 0; i < count && upper->serves_hosts && !is_cable(upper); i++) {
			bool is_under = ports[i].ifindex == upper->stacking.parent ||
					ports[i].stacking.bridge == upper->ifindex;

			passed |= is_under && !ports[i].serves_hosts;
			ports[i].serves_hosts |= is_under;
		}
	}
	return passed;
}

static int position_under(const struct weft_downlink *ports, size_t count, size_t at)
{
	for (int depth = 0; ports[at].stacking.parent && depth < WEFT_MAX_NESTING; depth++) {
		size_t parent = 0;

		while (parent < count && ports[parent].ifindex != ports[at].stacking.parent)
			parent++;
		if (parent == count)
			return -1;
		at = parent;
	}
	return ports[at].position;
}

void weft_downlinks_number(struct weft_downlink *ports, size_t count)
{
	int next = 0;

	qsort(ports, count, sizeof(*ports), by_name);
	while (pass_hosts_down(ports, count))
		continue;
	for (size_t i = 0; i < count; i++) {
		ports[i].position = -1;
		for (size_t j = 0; j < count && is_cable(&ports[i]) && ports[i].position < 0; j++)
			if (ports[j].serves_hosts && is_cable(&ports[j]) &&
			    named_alike(ports[i].name, ports[j].name))
				ports[i].position = next++;
	}
	for (size_t i = 0; i < count; i++)
		ports[i].position = position_under(ports, count, i);
}

static int by_port(const void *a, const void *b)
{
	return strverscmp(((const struct weft_parallel_link *)a)->name,
			  ((const struct weft_parallel_link *)b)->name);
}

static int by_router(const void *left, const void *right)
{
	const struct weft_parallel_link *a = left, *b = right;

	return a->router != b->router ? (a->router > b->router ? 1 : -1) : by_port(a, b);
}

static size_t keep_point_to_point(struct weft_parallel_link *links, size_t count)
{
	size_t kept = 0;

	qsort(links, count, sizeof(*links), by_port);
	for (size_t first = 0, end; first < count; first = end) {
		bool shared = false;

		for (end = first; end < count && links[end].ifindex == links[first].ifindex; end++)
			shared |= links[end].router != links[first].router;
		if (!shared)
			links[kept++] = links[first];
	}
	return kept;
}

size_t weft_parallel_links_number(struct weft_parallel_link *links, size_t count)
{
	size_t kept = 0;

	count = keep_point_to_point(links, count);
	qsort(links, count, sizeof(*links), by_router);
	for (size_t first = 0, end; first < count; first = end) {
		end = first + 1;
		while (end < count && links[end].router == links[first].router)
			end++;
		if (end - first == 1 || end - first > WEFT_MAX_UPLINKS)
			continue;
		for (size_t i = first; i < end; i++) {
			links[kept] = links[i];
			links[kept].position = i - first;
			links[kept++].count = end - first;
		}
	}
	return kept;
}
