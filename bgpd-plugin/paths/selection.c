// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/paths/selection.h"

#include "bgpd/bgp_community.h"

#include "bgpd-plugin/base/communities.h"
#include "bgpd-plugin/state/drain.h"
#include "bgpd-plugin/state/neighbors.h"

struct weft_candidate weft_candidate_of(const struct weft_config *config,
					const struct bgp_path_info *path)
{
	struct weft_communities list = weft_attr_communities(path->attr);
	struct community *standard = bgp_attr_get_community(path->attr);
	uint32_t session_color = weft_peer_color(path->peer);

	return (struct weft_candidate){
		.coloring = weft_path_coloring(&config->colors.palette, &list, session_color),
		.weight = path->attr->weight,
		.local_pref = CHECK_FLAG(path->attr->flag, ATTR_FLAG_BIT(BGP_ATTR_LOCAL_PREF))
				      ? path->attr->local_pref
				      : bgp_dest_table(path->net)->bgp->default_local_pref,
		.long_stale = standard && community_include(standard, COMMUNITY_LLGR_STALE),
		.drained = weft_path_is_drained(path),
		.has_aigp = weft_path_has_aigp(path),
		.over_colored_session = session_color,
	};
}

/* This goes by flags, as the paths are out of order while the prefix waits for selection. */
static void gather(struct weft_selection *selection, struct bgp_dest *dest,
		   struct bgp_path_info *best, bool only_multipath)
{
	struct bgp_path_info *path;

	selection->path_count = 0;
	if (weft_path_is_usable(best))
		selection->paths[selection->path_count++] = best;
	for_each_path (path, dest)
		if (path != best && selection->path_count < WEFT_MAX_PATHS &&
		    (!only_multipath || CHECK_FLAG(path->flags, BGP_PATH_MULTIPATH)) &&
		    weft_path_is_usable(path) && weft_path_is_learned(path))
			selection->paths[selection->path_count++] = path;
}

/* Narrows candidates down to the first, and the ones that bgpd finds as good. */
static void keep_multipath(const struct weft_selection *selection, bool *candidates, void *dest)
{
	const struct bgp_table *table = bgp_dest_table(dest);
	struct bgp_maxpaths_cfg *limits = &table->bgp->maxpaths[table->afi][table->safi];
	struct bgp_path_info *first = NULL;
	unsigned int room = 0;

	for (size_t i = 0; i < selection->path_count; i++) {
		enum bgp_path_selection_reason reason;
		char unused[PREFIX2STR_BUFFER] = "";
		int equal = 1;

		if (!candidates[i])
			continue;
		if (first) {
			bgp_path_info_cmp(table->bgp, selection->paths[i], first, &equal, limits,
					  false, unused, table->afi, table->safi, &reason);
		} else {
			first = selection->paths[i];
			room = first->peer->sort == BGP_PEER_IBGP ? limits->maxpaths_ibgp
								  : limits->maxpaths_ebgp;
		}
		candidates[i] = equal && room;
		room -= candidates[i];
	}
}

void weft_select(struct weft_selection *selection, const struct weft_config *config,
		 struct bgp_dest *dest, struct bgp_path_info *best)
{
	struct weft_candidate candidates[WEFT_MAX_PATHS];

	gather(selection, dest, best, !weft_config_has_colors(config));
	if (!weft_config_has_colors(config)) {
		weft_select_all(selection);
		return;
	}
	for (size_t i = 0; i < selection->path_count; i++)
		candidates[i] = weft_candidate_of(config, selection->paths[i]);
	weft_select_colors(selection, &config->colors.palette, candidates, keep_multipath, dest);
}

static void consider(struct weft_export_choice *choice, const struct weft_config *config,
		     struct bgp_path_info *path)
{
	struct weft_communities list = weft_attr_communities(path->attr);
	struct weft_candidate candidate = weft_candidate_of(config, path);

	weft_export_consider(choice, &config->colors.palette, &candidate, &list, path);
}

struct bgp_path_info *weft_path_for_color(const struct weft_config *config, struct bgp_dest *dest,
					  struct bgp_path_info *best, uint32_t color)
{
	struct weft_export_choice choice = { .color = color };
	struct bgp_path_info *path;

	consider(&choice, config, best);
	for_each_path (path, dest)
		if (weft_path_is_usable(path) && weft_path_is_learned(path))
			consider(&choice, config, path);
	return choice.path;
}
