// SPDX-License-Identifier: GPL-2.0-or-later
/* Dynamic mode's views: "show fabric events" and "captures". */
#include "bgpd-plugin/base/events.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/rib/shifts.h"
#include "bgpd-plugin/show/show.h"

#define NS_PER_US 1000

static const char *const kinds[] = { [WEFT_EVENT_CHANGE] = "change", [WEFT_EVENT_MOVE] = "move" };

static void put_event(struct weft_view *view, enum weft_event_kind kind, const char *by,
		      const struct weft_event *event)
{
	struct weft_output *out = &view->out;

	if (event->at_ms < view->since_ms || (view->only_changes && kind != WEFT_EVENT_CHANGE))
		return;
	weft_open_row(out);
	weft_put_time(out, "Time", "time", event->wall_ms);
	weft_put_age(out, "Age", "ageMs", event->at_ms);
	weft_put_text(out, NULL, "kind", kinds[kind]);
	weft_put_text(out, "By", "by", by);
	weft_put_optional(out, NULL, "pathSet", event->path_set, event->path_set);
	weft_put_text(out, "What", "what", event->what);
	weft_put_text(out, "Why", "why", event->why);
}

static struct weft_event event_of_move(const Weft__Event *move)
{
	struct weft_event event = weft_event_aged(move->age_ms);

	event.path_set = move->path_set;
	if (move->what[0])
		strlcpy(event.what, move->what, sizeof(event.what));
	else
		snprintf(event.what, sizeof(event.what), "%s: %s from %s to %s",
			 weft_set_name(weft_set_find(move->path_set)).text,
			 weft_bandwidth_format(weft_bandwidth_of(move->bytes_per_s)).text,
			 weft_port_name(move->from_ifindex) ?: "-",
			 weft_port_name(move->to_ifindex) ?: "-");
	strlcpy(event.why, move->reason, sizeof(event.why));
	return event;
}

/* next has the place in each kind. At the same moment, a change comes before its moves. */
static void put_ours_until(struct weft_view *view, size_t next[WEFT_EVENT_KINDS], uint64_t at_ms)
{
	for (;;) {
		const struct weft_event *change = weft_event_at(WEFT_EVENT_CHANGE,
								next[WEFT_EVENT_CHANGE]),
					*move = weft_event_at(WEFT_EVENT_MOVE,
							      next[WEFT_EVENT_MOVE]);
		bool is_change = change && (!move || change->at_ms <= move->at_ms);
		enum weft_event_kind kind = is_change ? WEFT_EVENT_CHANGE : WEFT_EVENT_MOVE;
		const struct weft_event *event = is_change ? change : move;

		if (!event || event->at_ms > at_ms)
			return;
		put_event(view, kind, "bgpd", event);
		next[kind]++;
	}
}

/* Merges bgpd's events with the shim's, oldest first. */
int weft_draw_events(struct weft_view *view)
{
	const Weft__Reply *reply = view->reply;
	size_t next[WEFT_EVENT_KINDS] = { 0 };

	weft_open_table(&view->out, "events");
	for (size_t i = 0; i < reply->n_events; i++) {
		struct weft_event theirs = event_of_move(reply->events[i]);

		put_ours_until(view, next, theirs.at_ms);
		put_event(view, WEFT_EVENT_MOVE,
			  reply->events[i]->by[0] ? reply->events[i]->by : "shim", &theirs);
	}
	put_ours_until(view, next, UINT64_MAX);
	weft_close_table(&view->out);
	return CMD_SUCCESS;
}

static void put_addresses(struct weft_output *out, ProtobufCBinaryData frame)
{
	enum {
		TYPE_AT = 12,
		IPV4_SOURCE_AT = 14 + 12,
		IPV6_SOURCE_AT = 14 + 8
	};
	bool ipv4 = frame.len > TYPE_AT && frame.data[TYPE_AT] == ETH_P_IP >> 8;
	size_t at = ipv4 ? IPV4_SOURCE_AT : IPV6_SOURCE_AT;
	size_t size = ipv4 ? IPV4_MAX_BYTELEN : IPV6_MAX_BYTELEN;

	if (frame.len < at + 2 * size)
		at = size = 0;
	weft_put_address(out, "Source", "source", frame.data + at, size);
	weft_put_address(out, "Destination", "destination", frame.data + at + size, size);
}

int weft_draw_captures(struct weft_view *view)
{
	const Weft__ShimStatus *shim = view->reply->shim;
	struct weft_output *out = &view->out;

	if (!shim)
		return weft_show_refuse(out, weft_view_no_shim_reason(view));
	weft_put_number(out, "Captured", "capturedPackets", shim->captured_packets);
	weft_put_number(out, "Sent to the collector", "exportedPackets", shim->exported_captures);
	weft_put_number(out, "Dropped", "droppedPackets", shim->dropped_captures);
	weft_say(out, "\n");

	weft_open_table(out, "captures");
	for (size_t i = 0; i < view->reply->n_captures; i++) {
		const Weft__CapturedPacket *packet = view->reply->captures[i];

		weft_open_row(out);
		weft_put_age(out, "Age", "ageMs", weft_now_ms() - packet->age_ms);
		weft_put_text(out, "In", "ingress", weft_port_name(packet->in_ifindex));
		weft_put_text(out, "Out", "egress", weft_port_name(packet->out_ifindex));
		weft_put_format(out, "Latency", NULL, "%" PRIu64 "us",
				packet->latency_ns / NS_PER_US);
		weft_put_number(out, NULL, "latencyNs", packet->latency_ns);
		weft_put_number(out, "Bytes", "lengthBytes", packet->length);
		put_addresses(out, packet->header);
		weft_put_format(out, NULL, "headerHex", "%*pHXn", (int)packet->header.len,
				packet->header.data);
	}
	weft_close_table(out);
	return CMD_SUCCESS;
}
