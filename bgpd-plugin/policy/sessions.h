// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The export parameters say what a session is sent. bgpd builds UPDATEs once for a group of peers,
 * so the parameters are part of the group's key.
 */
#ifndef WEFT_BGPD_POLICY_SESSIONS_H
#define WEFT_BGPD_POLICY_SESSIONS_H

#include "bgpd-plugin/base/frr.h"
#include "core/community.h"

/* All zero where Weft leaves UPDATEs alone. They compare as memory, padding and all. */
struct weft_export_params {
	struct weft_peer_info info;
	struct weft_code_point code;
	bool speaks_weft;
	bool follows;	  /* it has a mode, and so listens on the channel */
	uint8_t action;	  /* enum weft_bandwidth_action */
	uint8_t encoding; /* enum weft_bandwidth_encoding */
	uint8_t non_transitive;
	bool edge;
	bool longer_path; /* for a drain */
	bool hears_path_bandwidth;
	bool withholds_tags;	 /* tenants' route targets; the one that is set under observe */
	bool misreads_bandwidth; /* a large one */
	bool has_bandwidth_line;
	bool misreads_colors;
	uint32_t scale;
	/* For "divide": the speed to this neighbour's router, and to all that share the value. */
	uint64_t share_bytes_per_s;
	uint64_t shares_bytes_per_s;
};

/* The bgp_updgrp_module_key hook. */
int weft_session_key(struct peer *peer, afi_t afi, safi_t safi, void *key, size_t size);

void weft_export_params_fill(struct weft_export_params *params, struct peer *peer, afi_t afi,
			     safi_t safi);

/* Of an update group's copy of a peer. */
struct weft_export_params weft_export_params_in(const struct peer *copy);

/* Whether the session is sent no Link Bandwidth in place of this one. */
bool weft_withholds_bandwidth(const struct weft_export_params *params, uint64_t bytes_per_s);

/* Regroups the sessions whose parameters have changed, and sends them their routes again. */
void weft_sessions_refresh(void);

uint64_t weft_session_speed_bytes_per_s(const struct peer *peer);

#endif
