// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/policy/export_colors.h"
#include "bgpd-plugin/base/communities.h"
#include "bgpd-plugin/state/neighbors.h"

static bool is_in_palette(const uint8_t *community, size_t size, const void *palette)
{
	return weft_palette_find(palette, weft_color_decode(community, size));
}

void weft_export_put_color(const struct weft_config *config, struct attr *attr, uint32_t color)
{
	uint8_t community[WEFT_COMMUNITY_SIZE];

	weft_color_encode(community, color, 0);
	weft_attr_rewrite(attr, is_in_palette, &config->colors.palette, community,
			  color ? sizeof(community) : 0);
}

static const struct weft_origin_colors *advertised_as(const struct weft_config *config,
						      const struct prefix *own)
{
	struct weft_prefix prefix = weft_prefix_from_frr(own);

	for (size_t i = 0; i < config->colors.advertise_count; i++)
		if (weft_prefix_covers(&config->colors.advertise[i].prefix, &prefix))
			return &config->colors.advertise[i].colors;
	return NULL;
}

static bool color_own_prefix(const struct weft_config *config, const struct prefix *prefix,
			     struct attr *attr, uint32_t session_color)
{
	const struct weft_origin_colors *choice = advertised_as(config, prefix);
	struct weft_copy copy;

	if (!choice)
		return true;
	copy = weft_origin_copy(&config->colors.palette, choice, session_color);
	weft_export_put_color(config, attr, copy.color);
	if (copy.aigp)
		bgp_attr_set_aigp_metric(attr, 0);
	return copy.send;
}

static void color_learned_path(const struct weft_config *config, const struct bgp_path_info *path,
			       struct attr *attr, bool via_us)
{
	struct weft_communities list = weft_attr_communities(attr);
	uint32_t came_over = weft_peer_color(path->peer);
	uint64_t received = bgp_attr_get_aigp_metric(path->attr);

	if (came_over && !weft_route_color(&list))
		weft_export_put_color(config, attr, came_over);
	/* bgpd adds the IGP's metric, which is zero to a direct neighbour. RFC 7311 wants more. */
	if (via_us && weft_path_has_aigp(path) && bgp_attr_get_aigp_metric(attr) == received &&
	    received < UINT64_MAX - 1)
		bgp_attr_set_aigp_metric(attr, received + 1);
}

bool weft_export_colors(const struct weft_config *config, const struct prefix *prefix,
			struct bgp_path_info *path, struct attr *attr, uint32_t session_color,
			bool via_us)
{
	struct weft_communities list;

	if (path && weft_path_is_learned(path))
		color_learned_path(config, path, attr, via_us);
	else if (!color_own_prefix(config, prefix, attr, session_color))
		return false;

	/* By what is really going out, which a route-map may have changed. */
	list = weft_attr_communities(attr);
	if (!session_color)
		return !weft_path_coloring(&config->colors.palette, &list, 0).exclusive;
	return weft_color_allows(&list, session_color);
}
