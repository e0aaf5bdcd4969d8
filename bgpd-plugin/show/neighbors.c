// SPDX-License-Identifier: GPL-2.0-or-later
/* "show fabric neighbors" */
#include "bgpd-plugin/policy/edge.h"
#include "bgpd-plugin/policy/sessions.h"
#include "bgpd-plugin/show/show.h"
#include "bgpd-plugin/state/neighbors.h"

const char *weft_mismatch_format(const struct peer *peer)
{
	const struct weft_config *config = weft_config_of(peer->bgp);
	const struct weft_neighbor *neighbor = weft_neighbor_of(peer);
	static char text[256];
	uint32_t color;

	switch (weft_neighbor_mismatch(peer, &color)) {
	case WEFT_MISMATCH_NONE:
		return NULL;
	case WEFT_MISMATCH_IDLE:
		return "has no mode in force";
	case WEFT_MISMATCH_COMBINE:
		return "combines Path Bandwidth by the other rule";
	case WEFT_MISMATCH_MODE:
		snprintf(text, sizeof(text), "is in %s mode, and we are in %s mode",
			 weft_mode_name(neighbor->info.mode), weft_mode_name(config->mode));
		break;
	case WEFT_MISMATCH_COLOR:
		if (peer_established(peer->connection))
			snprintf(text, sizeof(text), "has color %s, and we have %s",
				 weft_color_format(config, color).text,
				 weft_color_format(config, weft_peer_color(peer)).text);
		else
			snprintf(text, sizeof(text),
				 "has strict color %s, and we have %s: the session is refused",
				 weft_color_format(config, color).text,
				 weft_color_format(config, neighbor->our_strict_color).text);
		break;
	}
	return text;
}

static void put_color(struct weft_output *out, const struct peer *peer)
{
	const struct weft_config *config = weft_config_of(peer->bgp);
	struct weft_session_color session = weft_session_color_of(peer);

	if (!config->colors.palette.count)
		return;
	weft_put_text(out, "Color", "color",
		      session.color ? weft_color_format(config, session.color).text : NULL);
	weft_put_bool(out, "Strict", "strict", session.strict);
}

static void put_neighbor(struct weft_output *out, const struct peer *peer)
{
	struct weft_bandwidth_policy policy = weft_bandwidth_policy_of(peer);
	bool established = peer_established(peer->connection);
	bool weft = established && weft_peer_speaks_weft(peer);
	const struct interface *port = weft_peer_port(peer);
	char scale[24] = "";

	weft_put_text(out, "Neighbor", "neighbor", weft_peer_name(peer));
	weft_put_text(out, "Host", "hostname", peer->hostname);
	weft_put_bool(out, "Up", "established", established);
	weft_put_text(out, "Port", "interface", port ? port->name : NULL);
	weft_put_speed(out, weft_session_speed_bytes_per_s(peer));
	weft_put_bool(out, NULL, "weft", weft);
	weft_put_text(out, "Mode", "mode",
		      weft ? weft_mode_name(weft_neighbor_of(peer)->info.mode) : NULL);
	put_color(out, peer);

	if (policy.scale > 1)
		snprintf(scale, sizeof(scale), " scale %u", policy.scale);
	if (weft_session_is_edge(peer))
		weft_put_text(out, "Bandwidth", NULL, "none, at the edge");
	else
		weft_put_format(out, "Bandwidth", NULL, "%s%s%s%s",
				weft_bandwidth_action_name(policy.action),
				policy.divide ? " divide" : "",
				policy.non_transitive ? " non-transitive" : "", scale);
	weft_put_bool(out, NULL, "edge", weft_session_is_edge(peer));
	weft_put_bool(out, "Trusted", "trusted", established && weft_session_is_trusted(peer));
	weft_put_text(out, NULL, "bandwidth", weft_bandwidth_action_name(policy.action));
	weft_put_bool(out, NULL, "divide", policy.divide);
	weft_put_bool(out, NULL, "nonTransitive", policy.non_transitive);
	weft_put_number(out, NULL, "scale", policy.scale);
	weft_put_text(out, "Drain", "drain", weft_drain_format(peer));
	weft_put_text(out, "Mismatch", "mismatch", weft_mismatch_format(peer));
}

int weft_draw_neighbors(struct weft_view *view)
{
	struct peer *peer;

	weft_open_table(&view->out, "neighbors");
	for_each_neighbor (peer, view->bgp) {
		weft_open_row(&view->out);
		put_neighbor(&view->out, peer);
	}
	weft_close_table(&view->out);
	return CMD_SUCCESS;
}
