// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/base/events.h"

#define KEPT_CHANGES 1024
#define KEPT_MOVES 256

static struct weft_event changes[KEPT_CHANGES], moves[KEPT_MOVES];

static struct ring {
	struct weft_event *events;
	size_t size, recorded;
} rings[WEFT_EVENT_KINDS] = {
	[WEFT_EVENT_CHANGE] = { changes, KEPT_CHANGES },
	[WEFT_EVENT_MOVE] = { moves, KEPT_MOVES },
};

struct weft_event weft_event_aged(uint64_t age_ms)
{
	struct timeval now;

	gettimeofday(&now, NULL);
	return (struct weft_event){
		.at_ms = weft_now_ms() - age_ms,
		.wall_ms = (uint64_t)now.tv_sec * 1000 + now.tv_usec / 1000 - age_ms,
	};
}

static PRINTFRR(3, 0) struct weft_event *record(struct ring *ring, const char *why,
						const char *what_format, va_list arguments)
{
	struct weft_event *event = &ring->events[ring->recorded++ % ring->size];

	*event = weft_event_aged(0);
	strlcpy(event->why, why, sizeof(event->why));
	vsnprintfrr(event->what, sizeof(event->what), what_format, arguments);
	return event;
}

void weft_event_change(int priority, const char *why, const char *what_format, ...)
{
	const struct weft_event *event;
	va_list arguments;

	va_start(arguments, what_format);
	event = record(&rings[WEFT_EVENT_CHANGE], why, what_format, arguments);
	va_end(arguments);
	zlog(priority, "weft: %s: %s", event->what, event->why);
}

void weft_event_move(uint32_t path_set, const char *why, const char *what_format, ...)
{
	va_list arguments;

	va_start(arguments, what_format);
	record(&rings[WEFT_EVENT_MOVE], why, what_format, arguments)->path_set = path_set;
	va_end(arguments);
}

const struct weft_event *weft_event_at(enum weft_event_kind kind, size_t index)
{
	const struct ring *ring = &rings[kind];
	size_t kept = MIN(ring->recorded, ring->size);

	return index < kept ? &ring->events[(ring->recorded - kept + index) % ring->size] : NULL;
}
