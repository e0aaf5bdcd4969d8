// SPDX-License-Identifier: GPL-2.0-or-later
/* The running configuration as C structs, read from the YANG tree after each commit. */
#ifndef WEFT_CONFIG_H
#define WEFT_CONFIG_H

#include "bgpd-plugin/frr.h"
#include "core/capacity.h"

/* These enums, and enum weft_missing_bandwidth, have the values that the YANG model gives. */
enum weft_mode {
	WEFT_MODE_OFF,
	WEFT_MODE_CAPACITY,
};

enum weft_bandwidth_action {
	WEFT_BANDWIDTH_REGENERATE,
	WEFT_BANDWIDTH_KEEP,
	WEFT_BANDWIDTH_REMOVE,
};

struct weft_bandwidth_policy {
	enum weft_bandwidth_action action;
	bool divide;
	bool non_transitive;
	uint32_t scale;
};

struct weft_neighbor_config {
	char *name;
	bool has_bandwidth;
	struct weft_bandwidth_policy bandwidth;
};

PREDECL_DLIST(weft_configs);

struct weft_config {
	struct weft_configs_item item;
	const struct bgp *bgp;

	enum weft_mode mode;
	bool observe;
	enum weft_missing_bandwidth missing_bandwidth;
	bool downlink_bandwidth;
	uint32_t move_gap_us;
	uint32_t move_force_ms;

	size_t neighbor_count;
	struct weft_neighbor_config *neighbors; /* sorted by name */
};

/* Never NULL: an instance without configuration is off. Valid until the next commit. */
const struct weft_config *weft_config_of(const struct bgp *bgp);

/* Whether Weft changes forwarding and UPDATEs. */
static inline bool weft_config_is_active(const struct weft_config *config)
{
	return config->mode != WEFT_MODE_OFF && !config->observe;
}

bool weft_any_mode_is_set(void);

/* The neighbour's own, else its peer group's, else the default. */
struct weft_bandwidth_policy weft_bandwidth_policy_of(const struct peer *peer);

const char *weft_mode_name(enum weft_mode mode);
const char *weft_missing_bandwidth_name(enum weft_missing_bandwidth missing);
const char *weft_bandwidth_action_name(enum weft_bandwidth_action action);

void weft_config_read(const struct bgp *bgp, const struct lyd_node *instance);
void weft_config_forget(const struct bgp *bgp);

#endif
