// SPDX-License-Identifier: GPL-2.0-or-later
/* "show fabric colors" */
#include "bgpd-plugin/show/show.h"

#include "bgpd-plugin/config/rules.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/state/neighbors.h"

static void put_sessions(struct weft_view *view, uint32_t color)
{
	size_t sessions = 0, established = 0, mismatched = 0;
	struct peer *peer;
	uint32_t theirs;

	for_each_neighbor (peer, view->bgp) {
		if (weft_session_color_of(peer).color != color)
			continue;
		sessions++;
		established += peer_established(peer->connection);
		mismatched += weft_neighbor_mismatch(peer, &theirs) == WEFT_MISMATCH_COLOR;
	}
	weft_put_number(&view->out, "Sessions", "sessions", sessions);
	weft_put_number(&view->out, "Up", "establishedSessions", established);
	weft_put_number(&view->out, "Mismatched", "mismatchedSessions", mismatched);
}

static void put_routes(struct weft_view *view, uint32_t class_id)
{
	size_t with_path = 0, without = 0;
	const struct weft_set *set;

	TAILQ_FOREACH (set, &weft_sets.all, link) {
		size_t row = weft_paths_row(set->paths, class_id);

		if (row == set->paths->class_count || set->paths->vrf_id != view->bgp->vrf_id)
			continue;
		if (weft_paths_serve(set->paths, row))
			with_path += set->route_count;
		else
			without += set->route_count;
	}
	weft_put_number(&view->out, "Routes", "routes", with_path);
	weft_put_number(&view->out, "Without a path", "routesWithoutPath", without);
}

static void put_color(struct weft_view *view, const struct weft_config *config, size_t index)
{
	const struct weft_color *color = &config->colors.palette.colors[index];
	struct weft_color_text other = weft_color_format(config, color->fallback_color);
	const char *const fallbacks[] = { "any", "drop", other.text };

	weft_open_row(&view->out);
	weft_put_number(&view->out, "Color", "color", color->number);
	weft_put_text(&view->out, "Name", "name", config->colors.names[index]);
	weft_put_bool(&view->out, "Exclusive", "exclusive", color->exclusive);
	weft_put_text(&view->out, "Fallback", "fallback", fallbacks[color->fallback]);
	put_sessions(view, color->number);
	put_routes(view, color->class_id);
}

/* A class has a rule of its own for each tenant source. */
static void put_class(struct weft_view *view, const struct weft_config *config,
		      const struct weft_rule *class)
{
	const Weft__ShimStatus *shim = view->reply->shim;
	uint64_t packets = 0;

	weft_open_row(&view->out);
	weft_put_number(&view->out, "Class", "sequence", class->id);
	weft_put_text(&view->out, "Matches", "matches", weft_matches_format(class));
	weft_put_text(&view->out, "Color", "color",
		      weft_class_format(config, class->class_id).text);
	for (size_t i = 0; shim && i < shim->n_rule_states; i++)
		if (weft_rule_choice(shim->rule_states[i]->id) == class->id)
			packets += shim->rule_states[i]->packets;
	if (shim)
		weft_put_number(&view->out, "Packets", "packets", packets);
}

int weft_draw_colors(struct weft_view *view)
{
	const struct weft_config *config = weft_config_of(view->bgp);

	weft_open_table(&view->out, "colors");
	for (size_t i = 0; i < config->colors.palette.count; i++)
		put_color(view, config, i);
	weft_close_table(&view->out);
	weft_say(&view->out, "\n");

	weft_open_table(&view->out, "classes");
	for (size_t i = 0; i < config->colors.class_count; i++)
		put_class(view, config, &config->colors.classes[i]);
	weft_close_table(&view->out);
	return CMD_SUCCESS;
}
