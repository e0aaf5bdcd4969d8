// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/edge.h"
#include "bgpd-plugin/communities.h"
#include "bgpd-plugin/config/config.h"

/* For steers(), which as a filter can take no argument. */
static struct weft_code_point path_bandwidth_code;

bool weft_session_is_edge(const struct peer *peer)
{
	return weft_session_marks_of(peer).edge && weft_config_is_active(weft_config_of(peer->bgp));
}

static bool steers(const uint8_t *community, size_t size)
{
	return weft_community_steers(community, size, path_bandwidth_code);
}

void weft_edge_strip(struct attr *attr, struct weft_code_point path_bandwidth)
{
	path_bandwidth_code = path_bandwidth;
	weft_attr_replace(attr, steers, NULL, 0);
	weft_attr_forget_bandwidth(attr);
}
