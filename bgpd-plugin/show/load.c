// SPDX-License-Identifier: GPL-2.0-or-later
/* Dynamic mode's views: "show fabric events" and "captures". */
#include "bgpd-plugin/show/show.h"
#include "bgpd-plugin/state/events.h"

#define NS_PER_US 1000

static void put_event(struct weft_output *out, const char *by, const struct weft_event *event)
{
	weft_open_row(out);
	weft_put_age(out, "Age", "ageMs", event->at_ms);
	weft_put_text(out, "By", "by", by);
	weft_put_text(out, "What", "what", event->what);
	weft_put_text(out, "Why", "why", event->why);
}

static struct weft_event event_of_move(const Weft__Event *move)
{
	struct weft_event event = { .at_ms = weft_now_ms() - move->age_ms };

	snprintf(event.what, sizeof(event.what), "path set %u: bucket %u (%s) from %s to %s",
		 move->path_set, move->bucket,
		 weft_bandwidth_format(weft_bandwidth_of(move->bytes_per_s)).text,
		 weft_port_name(move->from_ifindex) ?: "-",
		 weft_port_name(move->to_ifindex) ?: "-");
	if (move->what[0])
		strlcpy(event.what, move->what, sizeof(event.what));
	strlcpy(event.why, move->reason, sizeof(event.why));
	return event;
}

/* Merges bgpd's events with the shim's, oldest first. */
int weft_draw_events(struct weft_view *view)
{
	const Weft__Reply *reply = view->reply;
	const struct weft_event *ours;
	size_t next = 0;

	weft_open_table(&view->out, "events");
	for (size_t i = 0; i < reply->n_events; i++) {
		struct weft_event theirs = event_of_move(reply->events[i]);

		for (; (ours = weft_event_at(next)) && ours->at_ms <= theirs.at_ms; next++)
			put_event(&view->out, "bgpd", ours);
		put_event(&view->out, reply->events[i]->by[0] ? reply->events[i]->by : "shim",
			  &theirs);
	}
	for (; (ours = weft_event_at(next)); next++)
		put_event(&view->out, "bgpd", ours);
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
