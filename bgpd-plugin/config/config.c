// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/base/events.h"
#include "bgpd-plugin/base/schedule.h"
#include "bgpd-plugin/config/northbound.h"
#include "bgpd-plugin/config/read.h"

DEFINE_MTYPE_STATIC(WEFT, WEFT_INSTANCE, "Weft instance");

PREDECL_DLIST(instances);

struct instance {
	struct instances_item item;
	struct bgp *bgp;
	struct weft_config config;
	struct event *t_hold;
};

DECLARE_DLIST(instances, struct instance, item);

static struct instances_head instances = INIT_DLIST(instances);
static const struct weft_config off;

static struct instance *find(const struct bgp *bgp)
{
	struct instance *instance;

	frr_each (instances, &instances, instance)
		if (instance->bgp == bgp)
			break;
	return instance;
}

const struct weft_config *weft_config_of(const struct bgp *bgp)
{
	const struct instance *instance = find(bgp);

	return instance ? &instance->config : &off;
}

const struct weft_config *weft_config_of_vrf(vrf_id_t vrf_id)
{
	struct instance *instance;

	frr_each (instances, &instances, instance)
		if (instance->bgp->vrf_id == vrf_id)
			return &instance->config;
	return &off;
}

const struct weft_static_config *weft_static_config(void)
{
	const struct weft_config *config = weft_config_of_vrf(VRF_DEFAULT);

	return config->statics.pinning || weft_config_has_tenants(config) ? &config->statics
									  : &off.statics;
}

uint32_t weft_port_bandwidth_mbits(const struct interface *ifp)
{
	const struct weft_config *config = weft_config_of_vrf(ifp->vrf->vrf_id);

	for (size_t i = 0; i < config->port_count; i++)
		if (strmatch(config->ports[i].name, ifp->name))
			return config->ports[i].bandwidth_mbits;
	return 0;
}

bool weft_any_mode_is_set(void)
{
	struct instance *instance;

	frr_each (instances, &instances, instance)
		if (instance->config.mode != WEFT_MODE_OFF)
			return true;
	return false;
}

const struct bgp *weft_sensing_instance(void)
{
	struct listnode *node;
	struct bgp *bgp;

	for (ALL_LIST_ELEMENTS_RO(bm->bgp, node, bgp))
		if (weft_config_of(bgp)->mode == WEFT_MODE_DYNAMIC)
			return bgp;
	return NULL;
}

static const struct weft_neighbor_config *find_neighbor(const struct bgp *bgp, const char *name)
{
	static const struct weft_neighbor_config none;
	const struct weft_config *config = weft_config_of(bgp);
	const struct weft_neighbor_config key = { .name = name };

	if (!config->neighbor_count || !name)
		return &none;
	return bsearch(&key, config->neighbors, config->neighbor_count, sizeof(key),
		       weft_neighbor_config_compare)
		       ?: &none;
}

static const struct weft_neighbor_config *group_of(const struct peer *peer)
{
	return find_neighbor(peer->bgp, peer->group ? peer->group->name : NULL);
}

struct weft_bandwidth_policy weft_bandwidth_policy_of(const struct peer *peer)
{
	const struct weft_neighbor_config *neighbor =
		find_neighbor(peer->bgp, weft_peer_name(peer));

	if (!neighbor->has_bandwidth)
		neighbor = group_of(peer);
	return neighbor->has_bandwidth
		       ? neighbor->bandwidth
		       : (struct weft_bandwidth_policy){ .scale = 1, .is_default = true };
}

struct weft_session_color weft_session_color_of(const struct peer *peer)
{
	const struct weft_neighbor_config *neighbor =
		find_neighbor(peer->bgp, weft_peer_name(peer));

	return neighbor->color.color ? neighbor->color : group_of(peer)->color;
}

struct weft_session_marks weft_session_marks_of(const struct peer *peer)
{
	struct weft_session_marks own, group;

	/* This is asked several times for each path received. */
	if (!weft_config_of(peer->bgp)->neighbor_count)
		return (struct weft_session_marks){ 0 };
	own = find_neighbor(peer->bgp, weft_peer_name(peer))->marks;
	group = group_of(peer)->marks;
	return (struct weft_session_marks){
		.drain = own.drain || group.drain,
		.edge = own.edge || group.edge,
		.trust = own.trust || group.trust,
	};
}

const char *weft_mode_name(unsigned int mode)
{
	static const char *const names[] = { "off", "capacity", "dynamic", "static" };

	return mode < array_size(names) ? names[mode] : "unknown";
}

const char *weft_missing_bandwidth_name(enum weft_missing_bandwidth missing)
{
	static const char *const names[] = { "equal", "average", "skip" };

	return names[missing];
}

const char *weft_bandwidth_action_name(enum weft_bandwidth_action action)
{
	static const char *const names[] = { "regenerate", "keep", "remove" };

	return names[action];
}

struct weft_color_text weft_color_format(const struct weft_config *config, uint32_t color)
{
	const struct weft_palette *palette = &config->colors.palette;
	const struct weft_color *known = weft_palette_find(palette, color);
	const char *name = known ? config->colors.names[known - palette->colors] : NULL;
	struct weft_color_text result;

	if (name || !color)
		strlcpy(result.text, name ?: "none", sizeof(result.text));
	else
		snprintf(result.text, sizeof(result.text), "%u", color);
	return result;
}

uint32_t weft_color_of_class(const struct weft_config *config, uint32_t class_id)
{
	for (size_t i = 0; i < config->colors.palette.count; i++)
		if (config->colors.palette.colors[i].class_id == class_id)
			return config->colors.palette.colors[i].number;
	return 0;
}

static void put_in_force(struct instance *instance, const struct lyd_node *node)
{
	struct weft_config config = { .generation = instance->config.generation + 1 };
	char unused[1];

	/* It was read without error when it was committed. */
	if (node)
		weft_config_read(&config, node, &instance->config, unused, sizeof(unused));
	if (config.mode != instance->config.mode || config.observe != instance->config.observe)
		weft_event_change(LOG_NOTICE, "it was configured", "the mode in VRF %s is %s%s",
				  weft_vrf_name(instance->bgp), weft_mode_name(config.mode),
				  config.observe ? " observe" : "");
	weft_config_free(&instance->config);
	instance->config = config;
	weft_refresh_all();
}

static void on_hold_over(struct event *event)
{
	struct instance *instance = EVENT_ARG(event);

	put_in_force(instance, weft_running_node(instance->bgp, NULL));
}

static void restart_hold(struct instance *instance)
{
	event_cancel(&instance->t_hold);
	event_add_timer_msec(bm->master, on_hold_over, instance, WEFT_CONFIG_HOLD_MS,
			     &instance->t_hold);
}

void weft_config_hold(struct bgp *bgp)
{
	const struct weft_config *config = weft_config_of(bgp);

	if (weft_config_has_tenants(config) ||
	    (weft_config_is_active(config) && config->colors.palette.count))
		restart_hold(find(bgp));
}

void weft_config_hold_mode(struct bgp *bgp)
{
	struct instance *instance = find(bgp);
	const struct weft_config *config = weft_config_of(bgp);
	bool marked = config->drain;

	for (size_t i = 0; i < config->neighbor_count; i++)
		marked |= config->neighbors[i].marks.drain || config->neighbors[i].marks.edge;
	if (marked && weft_config_is_active(config))
		restart_hold(instance);
}

bool weft_config_is_held(const struct bgp *bgp)
{
	const struct instance *instance = find(bgp);

	return instance && instance->t_hold;
}

void weft_config_changed(struct bgp *bgp, const struct lyd_node *node)
{
	struct instance *instance = find(bgp);

	if (!instance) {
		instance = XCALLOC(MTYPE_WEFT_INSTANCE, sizeof(*instance));
		instance->bgp = bgp;
		instances_add_tail(&instances, instance);
	}
	if (instance->t_hold)
		restart_hold(instance);
	else
		put_in_force(instance, node);
}

void weft_config_forget(const struct bgp *bgp)
{
	struct instance *instance = find(bgp);

	if (!instance)
		return;
	event_cancel(&instance->t_hold);
	instances_del(&instances, instance);
	weft_config_free(&instance->config);
	XFREE(MTYPE_WEFT_INSTANCE, instance);
	weft_refresh_all();
}
