// SPDX-License-Identifier: GPL-2.0-or-later
/* "show fabric route" */
#include "bgpd-plugin/base/communities.h"
#include "bgpd-plugin/paths/snapshot.h"
#include "bgpd-plugin/policy/import.h"
#include "bgpd-plugin/rib/pathlists.h"
#include "bgpd-plugin/rib/routes.h"
#include "bgpd-plugin/rib/sets.h"
#include "bgpd-plugin/show/show.h"
#include "bgpd-plugin/state/drain.h"
#include "bgpd-plugin/state/heard.h"
#include "bgpd-plugin/state/neighbors.h"

struct subject {
	struct weft_view *view;
	const struct weft_config *config;
	struct bgp_dest *dest;
	const struct weft_path_snapshot *snapshot;
	const struct weft_ucmp *ucmp;
	const struct weft_set *set; /* NULL unless it forwards by these very members */
};

static const char *const reasons[] = {
	[WEFT_REASON_CAPACITY] = "by its capacity",
	[WEFT_REASON_LINK_SPEED] = "held down by our link's speed",
	[WEFT_REASON_NONE_KNOWN] = "none received, by link speed",
	[WEFT_REASON_SOME_MISSING] = "a path has no capacity, so all go by link speed",
	[WEFT_REASON_ALL_ZERO] = "all are zero, so by link speed",
	[WEFT_REASON_AVERAGED] = "none received, using the average",
	[WEFT_REASON_SKIPPED] = "none received, skipped",
	[WEFT_REASON_ZERO] = "advertises zero",
	[WEFT_REASON_LEAST] = "none received, given the least weight",
	[WEFT_REASON_UNWEIGHTED] = "equal, by \"bgp bestpath bandwidth ignore\"",
	[WEFT_REASON_DOWN] = "the neighbor has lost the origin",
	[WEFT_REASON_LOSSY] = "drained, as it is lossy or flapping",
	[WEFT_REASON_LEAST_BAD] = "lossy or flapping, but kept for the floor",
};

/* The result is not locked: a destination that has a path lasts until bgpd's next event. */
static struct bgp_dest *find_dest(const struct weft_view *view)
{
	struct bgp_table *table = view->bgp->rib[family2afi(view->prefix.family)][SAFI_UNICAST];
	struct bgp_dest *dest = view->exact ? bgp_node_lookup(table, &view->prefix)
					    : bgp_node_match(table, &view->prefix);

	return dest ? bgp_dest_unlock_node(dest) : NULL;
}

static const struct weft_set *set_of(const struct bgp_dest *dest)
{
	const struct weft_prefix_state *state = dest ? weft_prefix_state_of(dest) : NULL;

	return state ? state->route.set : NULL;
}

uint32_t weft_view_set_id(const struct weft_view *view)
{
	const struct weft_set *set = set_of(find_dest(view));

	return set ? set->id : 0;
}

static void put_source(const struct subject *subject, struct bgp_path_info *path)
{
	const struct peer *peer = bgp_get_imported_bpi_ultimate(path)->peer;
	struct weft_communities list = weft_attr_communities(path->attr);
	uint32_t color = weft_route_color(&list), session_color = weft_peer_color(path->peer);
	struct weft_output *out = &subject->view->out;

	weft_put_text(out, NULL, "neighbor", weft_peer_name(peer));
	weft_put_text(out, NULL, "hostname", peer->hostname);
	weft_put_text(out, "Neighbor", NULL, peer->hostname ?: weft_peer_name(peer));
	if (!weft_config_has_colors(subject->config))
		return;
	if (session_color && weft_color_allows(&list, session_color))
		color = session_color;
	weft_put_text(out, "Color", "color",
		      color ? weft_color_format(subject->config, color).text : NULL);
	weft_put_bool(out, NULL, "primary", weft_path_has_aigp(path));
}

static void put_load(const struct subject *subject, size_t member,
		     const struct weft_reading *reading)
{
	const struct weft_paths *paths = &subject->snapshot->paths;
	uint64_t since_ms =
		paths->signals[member].follows == WEFT_FOLLOWS_HEARD
			? weft_heard_of(paths->members[member].nexthop.ifindex, paths->origin)
				  ->heard_ms
			: (uint64_t)subject->snapshot->entries[member].path->uptime * 1000;
	struct weft_output *out = &subject->view->out;

	weft_put_bandwidth(out, "Quality", "pathBandwidthBitsPerSec",
			   subject->ucmp->members[member].path_bandwidth);
	weft_put_congestion(out, "Link load", "localCongestionPercent", reading->local);
	weft_put_congestion(out, "Path load", "remoteCongestionPercent", reading->remote);
	weft_put_age(out, "Age", "ageMs", since_ms);
}

static const char *reason_for(const struct subject *subject, size_t row, size_t member,
			      double share, double capacity_share)
{
	const struct weft_paths *paths = &subject->snapshot->paths;
	struct bgp_path_info *path = subject->snapshot->entries[member].path;

	if (weft_path_is_drained(path))
		return weft_paths_eligible(paths, row)[member]
			       ? "drained, but there is no other path"
			       : "drained";
	if (!weft_paths_eligible(paths, row)[member])
		return weft_candidate_of(subject->config, path).coloring.exclusive
			       ? "only for its exclusive color"
			       : "backup";
	if (share < capacity_share - 0.005)
		return "more congested than the others";
	if (share > capacity_share + 0.005)
		return "less congested than the others";
	return reasons[subject->ucmp->reasons[row * paths->member_count + member]];
}

static double sum(const uint64_t *weights, size_t count)
{
	double total = 0;

	while (count--)
		total += (double)weights[count];
	return total;
}

/* The default class (row 0) lists every path. Any other lists only those that it may use. */
static void put_paths(const struct subject *subject, size_t row)
{
	const struct weft_paths *paths = &subject->snapshot->paths;
	const uint64_t *capacity = weft_ucmp_weights(subject->ucmp, row);
	size_t count = paths->kind == WEFT_PATHS_OWN ? 0 : paths->member_count;
	const struct weft_set *set = subject->set;
	uint32_t class_id = paths->classes[row].id;
	struct weft_quality_path inputs[WEFT_SNAPSHOT_MAX];
	struct weft_reading readings[WEFT_SNAPSHOT_MAX];
	struct weft_output *out = &subject->view->out;
	uint64_t wanted[WEFT_SNAPSHOT_MAX];
	double total, capacity_total = sum(capacity, count);
	/* The shim may still hold the set from before, but no observed route uses it. */
	uint32_t set_id = set && !subject->config->observe ? set->id : 0;

	memcpy(wanted, capacity, count * sizeof(*wanted));
	if (set && subject->config->mode == WEFT_MODE_DYNAMIC &&
	    weft_paths_row(set->paths, class_id) < set->paths->class_count)
		weft_set_weights(set, weft_paths_row(set->paths, class_id), wanted);
	total = sum(wanted, count);
	weft_ucmp_quality(subject->ucmp, row, inputs);
	weft_quality_read(&subject->config->dynamic.quality, inputs, count, readings);

	weft_open_table(out, "paths");
	for (size_t i = 0; i < count; i++) {
		if (!subject->snapshot->entries[i].path ||
		    (row && !weft_paths_eligible(paths, row)[i]))
			continue;
		weft_open_row(out);
		weft_put_nexthop(out, &paths->members[i].nexthop);
		put_source(subject, subject->snapshot->entries[i].path);
		weft_put_speed(out, subject->ucmp->members[i].speed_bytes_per_s);
		weft_put_bandwidth(out, "Capacity", "capacityBitsPerSec", inputs[i].link_bandwidth);
		weft_put_bool(out, NULL, "byChannel",
			      paths->signals[i].follows == WEFT_FOLLOWS_HEARD);
		if (subject->config->mode == WEFT_MODE_DYNAMIC)
			put_load(subject, i, &readings[i]);
		weft_put_percent(out, "Wanted", "wantedPercent", (double)wanted[i], total);
		weft_put_shares(
			out,
			weft_reply_group(weft_reply_set(subject->view->reply, set_id), class_id),
			&paths->members[i].nexthop);
		weft_put_text(out, "Why", "why",
			      reason_for(subject, row, i, (double)wanted[i] / fmax(total, 1),
					 (double)capacity[i] / fmax(capacity_total, 1)));
	}
	weft_close_table(out);
}

static void put_colors(const struct subject *subject)
{
	const struct weft_paths *paths = &subject->snapshot->paths;
	struct weft_output *out = &subject->view->out;

	weft_open_list(out, "colors");
	for (size_t row = 1; row < paths->class_count; row++) {
		const struct weft_class *class = &paths->classes[row];

		if (class->id >= WEFT_CLASS_ANY)
			continue;
		weft_say(out, "\n");
		weft_open_object(out, NULL);
		weft_put_text(out, "Color", "color",
			      weft_class_format(subject->config, class->id).text);
		if (!weft_paths_serve(paths, row))
			weft_put_text(
				out, "No path, so fallback", "fallback",
				class->standby_id == WEFT_NO_CLASS
					? "drop"
					: weft_class_format(subject->config, class->standby_id)
						  .text);
		put_paths(subject, row);
		weft_close(out);
	}
	weft_close(out);
}

static void put_hidden(const struct subject *subject)
{
	struct weft_output *out = &subject->view->out;
	struct bgp_path_info *path;
	size_t count = 0;

	weft_open_table(out, "hidden");
	for_each_path (path, subject->dest) {
		if (!CHECK_FLAG(path->flags, BGP_PATH_HIDDEN))
			continue;
		if (!count++)
			weft_say(out, "\nHidden\n");
		weft_open_row(out);
		put_source(subject, path);
		weft_put_text(out, "Why", "why", weft_hidden_because(path));
	}
	weft_close_table(out);
}

static void put_decision(struct subject *subject, struct bgp_path_info *best)
{
	const struct weft_set *set = set_of(subject->dest);
	const struct weft_path_snapshot *snapshot =
		weft_path_snapshot_take(subject->dest, best, set ? set->paths : NULL);
	const struct weft_tenant *tenant =
		weft_tenant_of_table(weft_tenancy_of(subject->dest, best).place.table);
	struct weft_ucmp *ucmp = weft_ucmp_of(&snapshot->paths);
	struct weft_output *out = &subject->view->out;

	if (!ucmp)
		return;
	subject->snapshot = snapshot;
	subject->ucmp = ucmp;
	subject->set =
		set && !weft_paths_compare_identity(set->paths, &snapshot->paths) ? set : NULL;

	if (snapshot->paths.kind != WEFT_PATHS_OWN && snapshot->paths.member_count)
		weft_put_origin(out, "Origin", snapshot->paths.origin);
	if (tenant)
		weft_put_text(out, "Tenant", "tenant", tenant->name);
	if (set)
		weft_put_number(out, "Path set", "pathSet", set->id);
	else
		weft_put_text(out, "No path set, because", "noPathSetBecause",
			      snapshot->unshared_reason ?: "there is no room for one");
	weft_put_bandwidth(out, "We can carry", "offeredBitsPerSec",
			   ucmp->advertised[0].link_bandwidth);
	if (subject->config->mode == WEFT_MODE_DYNAMIC)
		weft_put_bandwidth(out, "Our quality", "offeredPathBandwidthBitsPerSec",
				   ucmp->advertised[0].path_bandwidth);
	if (subject->config->observe)
		weft_say(out,
			 "Only observing: none of these weights is programmed or advertised.\n");
	weft_say(out, "\n");
	put_paths(subject, 0);
	if (weft_config_has_colors(subject->config))
		put_colors(subject);
	free(ucmp);
}

int weft_draw_route(struct weft_view *view)
{
	struct subject subject = { .view = view, .dest = find_dest(view) };
	struct bgp_path_info *best = subject.dest ? weft_best_path(subject.dest) : NULL;
	const struct bgp_path_info *first =
		subject.dest ? bgp_dest_get_bgp_path_info(subject.dest) : NULL;

	if (!best && !(first && CHECK_FLAG(first->flags, BGP_PATH_HIDDEN)))
		return weft_show_refuse(&view->out, "BGP has no path for that");
	subject.config = weft_config_of(best ? weft_owning_instance(view->bgp, best) : view->bgp);
	if (subject.config->mode == WEFT_MODE_OFF)
		return weft_show_refuse(&view->out, "No \"bgp fabric mode\" is set");

	weft_put_format(&view->out, "Prefix", "prefix", "%pFX", bgp_dest_get_prefix(subject.dest));
	weft_put_text(&view->out, NULL, "vrf", weft_vrf_name(view->bgp));
	if (best) {
		put_decision(&subject, best);
	} else {
		weft_open_list(&view->out, "paths");
		weft_close(&view->out);
	}
	if (weft_config_has_colors(subject.config) || subject.config->statics.tenant_count)
		put_hidden(&subject);
	return CMD_SUCCESS;
}
