// SPDX-License-Identifier: GPL-2.0-or-later
/* The fabric's edge: sessions that none of the communities that steer it may cross. */
#ifndef WEFT_EDGE_H
#define WEFT_EDGE_H

#include "bgpd-plugin/frr.h"
#include "core/community.h"

bool weft_session_is_edge(const struct peer *peer);

void weft_edge_strip(struct attr *attr, struct weft_code_point path_bandwidth);

#endif
