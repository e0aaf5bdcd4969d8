// SPDX-License-Identifier: GPL-2.0-or-later
/* The configuration in force, as C structs. read.h makes them from the YANG tree. */
#ifndef WEFT_CONFIG_H
#define WEFT_CONFIG_H

#include "bgpd-plugin/base/frr.h"
#include "core/capacity.h"
#include "core/control.h"
#include "core/rules.h"
#include "core/selection.h"
#include "core/sensor.h"

/* The values of these enums, and of those in core/ that weft.yang has too, must match the model. */
enum weft_mode {
	WEFT_MODE_OFF,
	WEFT_MODE_CAPACITY,
	WEFT_MODE_DYNAMIC,
	WEFT_MODE_STATIC,
};

enum weft_bandwidth_action {
	WEFT_BANDWIDTH_REGENERATE,
	WEFT_BANDWIDTH_KEEP,
	WEFT_BANDWIDTH_REMOVE,
};

/* Colours have the classes from 1 up. WEFT_CLASS_ANY lies between these two. */
#define WEFT_CLASS_AUTO 0x7ffffffeU /* only in rules */
#define WEFT_CLASS_FIRST_PIN 0x80000000U
#define WEFT_CLASS_FIRST_PARALLEL 0x80010000U /* see static/parallel.h */

/* Kernel tables, far from any that an operator would choose. Tenants have the ones that follow. */
#define WEFT_CLOSED_TABLE 2000000000U

struct weft_bandwidth_policy {
	enum weft_bandwidth_action action;
	bool divide;
	bool non_transitive;
	uint32_t scale;
	bool is_default; /* neither the neighbour nor its group has a fabric-bandwidth line */
};

struct weft_session_color {
	uint32_t color;
	bool strict;
};

struct weft_session_marks {
	bool drain;
	bool edge;
	bool trust;
};

struct weft_neighbor_config {
	const char *name;
	bool has_bandwidth;
	struct weft_bandwidth_policy bandwidth;
	struct weft_session_color color;
	struct weft_session_marks marks;
};

struct weft_port_config {
	const char *name;
	uint32_t bandwidth_mbits;
};

struct weft_dynamic_config {
	struct weft_quality_config quality;
	struct weft_code_point code;
	struct weft_sensor_config sensor;
	uint32_t sample_ms;
	struct weft_control_config control;
	uint32_t placement_force_ms; /* 0 for never */
	bool spray, spray_one_dscp;
	uint32_t spray_dscp;
	uint32_t capture_threshold_us, capture_per_s;
	struct weft_address collector;
	uint32_t collector_port;
};

struct weft_tenant {
	const char *name;
	const char *vrf;       /* or NULL */
	uint64_t route_target; /* or 0 */
	const char *route_target_text;
	uint32_t own_table; /* used while it has no VRF */
	size_t source_count;
	struct weft_prefix *sources;
};

struct weft_pin {
	struct weft_prefix source;
	const char *uplink;
};

struct weft_static_config {
	size_t uplink_count, tenant_count, pin_count;
	const char **uplinks;
	struct weft_tenant *tenants;
	struct weft_pin *pins; /* longest prefix first */
	bool pinning;	       /* the mode is static */
	bool only_affected;
	uint32_t hosts_per_port, probe_s;
};

struct weft_advertise {
	struct weft_prefix prefix;
	struct weft_origin_colors colors;
};

struct weft_color_config {
	struct weft_palette palette;
	const char *names[WEFT_MAX_COLORS]; /* beside the palette; NULL for none */
	uint8_t capability;
	size_t advertise_count, class_count;
	struct weft_advertise *advertise; /* longest prefix first */
	struct weft_rule *classes;	  /* in order; id is the sequence number */
};

struct weft_config {
	uint32_t generation; /* differs after each change */
	enum weft_mode mode;
	bool observe;
	enum weft_missing_bandwidth missing_bandwidth;
	bool downlink_bandwidth;
	bool drain;
	uint32_t floor_percent; /* of a class's capacity, below which no lossy link is drained */
	uint32_t move_gap_us;
	uint32_t move_force_ms;

	size_t port_count, neighbor_count;
	struct weft_port_config *ports;
	struct weft_neighbor_config *neighbors; /* sorted by name */

	struct weft_dynamic_config dynamic;
	struct weft_static_config statics;
	struct weft_color_config colors;

	struct list *allocations; /* owns what the pointers above point to */
};

static inline struct bgp *weft_bgp_named(const char *vrf)
{
	return strmatch(vrf, VRF_DEFAULT_NAME) ? bgp_get_default() : bgp_lookup_by_name(vrf);
}

/* Never NULL: an instance without configuration is off. Valid until bgpd's next event. */
const struct weft_config *weft_config_of(const struct bgp *bgp);
const struct weft_config *weft_config_of_vrf(vrf_id_t vrf_id);

/* Whether Weft changes forwarding and UPDATEs. */
static inline bool weft_config_is_active(const struct weft_config *config)
{
	return config->mode != WEFT_MODE_OFF && !config->observe;
}

static inline bool weft_config_has_colors(const struct weft_config *config)
{
	return config->mode != WEFT_MODE_OFF && config->colors.palette.count;
}

/* Tenants are kept apart in every mode, and while it only observes. */
static inline bool weft_config_has_tenants(const struct weft_config *config)
{
	return config->mode != WEFT_MODE_OFF && config->statics.tenant_count;
}

/* The default instance's. This is empty unless that has tenants, or is in static mode. */
const struct weft_static_config *weft_static_config(void);

/* Returns the interface's index in the list of uplinks, or -1. */
int weft_uplink_position(const struct weft_static_config *statics, const char *name);

/* Returns what "bgp fabric port" gives it, or 0. */
uint32_t weft_port_bandwidth_mbits(const struct interface *ifp);

bool weft_any_mode_is_set(void);

/* Returns the first dynamic instance, which configures the switch's one set of sensors, or NULL. */
const struct bgp *weft_sensing_instance(void);

/* These return the neighbour's own setting, else its peer group's, else the default. */
struct weft_bandwidth_policy weft_bandwidth_policy_of(const struct peer *peer);
struct weft_session_color weft_session_color_of(const struct peer *peer);
/* A mark counts if either the neighbour or its peer group has it. */
struct weft_session_marks weft_session_marks_of(const struct peer *peer);

const char *weft_mode_name(unsigned int mode);
const char *weft_missing_bandwidth_name(enum weft_missing_bandwidth missing);
const char *weft_bandwidth_action_name(enum weft_bandwidth_action action);

struct weft_color_text {
	char text[64];
};

/* Returns a colour's name if it has one, else its number. */
struct weft_color_text weft_color_format(const struct weft_config *config, uint32_t color);
/* Returns 0 if no colour has that class. */
uint32_t weft_color_of_class(const struct weft_config *config, uint32_t class_id);

/*
 * frr-reload changes a line by removing it and adding it again, in separate runs of vtysh. In
 * between, colours and tenants would leak into each other. So where there are any, a removal and
 * whatever follows it take effect together, once the configuration has been quiet this long.
 */
#define WEFT_CONFIG_HOLD_MS 3000

void weft_config_hold(struct bgp *bgp);
/* Holds the removal of the mode too, if a drain or an edge would lapse without it. */
void weft_config_hold_mode(struct bgp *bgp);
bool weft_config_is_held(const struct bgp *bgp);

/* Puts the instance's new configuration in force, now or when the hold ends. */
void weft_config_changed(struct bgp *bgp, const struct lyd_node *node);
void weft_config_forget(const struct bgp *bgp);

#endif
