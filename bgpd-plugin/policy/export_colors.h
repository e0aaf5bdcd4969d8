// SPDX-License-Identifier: GPL-2.0-or-later
/* What colours do to a route that goes out on a session of some colour, or of none. */
#ifndef WEFT_BGPD_POLICY_EXPORT_COLORS_H
#define WEFT_BGPD_POLICY_EXPORT_COLORS_H

#include "bgpd-plugin/config/config.h"

/* Returns false if nothing may be sent. path is NULL for a route of ours that is in no table. */
bool weft_export_colors(const struct weft_config *config, const struct prefix *prefix,
			struct bgp_path_info *path, struct attr *attr, uint32_t session_color,
			bool via_us);

/* Replaces the fabric's colours with this one, or with none for 0. A colour for SR-TE stays. */
void weft_export_put_color(const struct weft_config *config, struct attr *attr, uint32_t color);

#endif
