// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/config.h"

#include "lib/northbound.h"

DEFINE_MTYPE_STATIC(WEFT, WEFT_CONFIG, "Weft configuration");

DECLARE_DLIST(weft_configs, struct weft_config, item);

static struct weft_configs_head configs = INIT_DLIST(configs);

static struct weft_config *find(const struct bgp *bgp)
{
	struct weft_config *config;

	frr_each (weft_configs, &configs, config)
		if (config->bgp == bgp)
			break;
	return config;
}

const struct weft_config *weft_config_of(const struct bgp *bgp)
{
	static const struct weft_config off;

	return find(bgp) ?: &off;
}

bool weft_any_mode_is_set(void)
{
	struct weft_config *config;

	frr_each (weft_configs, &configs, config)
		if (config->mode != WEFT_MODE_OFF)
			return true;
	return false;
}

static int neighbor_compare(const void *a, const void *b)
{
	return strcmp(((const struct weft_neighbor_config *)a)->name,
		      ((const struct weft_neighbor_config *)b)->name);
}

static const struct weft_neighbor_config *find_neighbor(const struct bgp *bgp, const char *name)
{
	const struct weft_config *config = weft_config_of(bgp);
	const struct weft_neighbor_config key = { .name = (char *)name };

	if (!config->neighbor_count || !name)
		return NULL;
	return bsearch(&key, config->neighbors, config->neighbor_count, sizeof(key),
		       neighbor_compare);
}

struct weft_bandwidth_policy weft_bandwidth_policy_of(const struct peer *peer)
{
	const char *names[] = { weft_peer_name(peer), peer->group ? peer->group->name : NULL };

	for (size_t i = 0; i < array_size(names); i++) {
		const struct weft_neighbor_config *neighbor = find_neighbor(peer->bgp, names[i]);

		if (neighbor && neighbor->has_bandwidth)
			return neighbor->bandwidth;
	}
	return (struct weft_bandwidth_policy){ .scale = 1 };
}

const char *weft_mode_name(enum weft_mode mode)
{
	static const char *const names[] = { "off", "capacity" };

	return names[mode];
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

static int read_neighbor(const struct lyd_node *node, void *argument)
{
	struct weft_config *config = argument;
	struct weft_neighbor_config *neighbor = &config->neighbors[config->neighbor_count++];

	neighbor->name = XSTRDUP(MTYPE_WEFT_CONFIG, yang_dnode_get_string(node, "name"));
	neighbor->has_bandwidth = yang_dnode_exists(node, "bandwidth");
	if (neighbor->has_bandwidth)
		neighbor->bandwidth = (struct weft_bandwidth_policy){
			.action = yang_dnode_get_enum(node, "bandwidth/action"),
			.divide = yang_dnode_get_bool(node, "bandwidth/divide"),
			.non_transitive = yang_dnode_get_bool(node, "bandwidth/non-transitive"),
			.scale = yang_dnode_get_uint32(node, "bandwidth/scale"),
		};
	return YANG_ITER_CONTINUE;
}

static void read_neighbors(struct weft_config *config, const struct lyd_node *instance)
{
	size_t count = yang_dnode_count(instance, "neighbor");

	if (!count)
		return;
	config->neighbors = XCALLOC(MTYPE_WEFT_CONFIG, count * sizeof(*config->neighbors));
	yang_dnode_iterate(read_neighbor, config, instance, "neighbor");
	qsort(config->neighbors, config->neighbor_count, sizeof(*config->neighbors),
	      neighbor_compare);
}

void weft_config_read(const struct bgp *bgp, const struct lyd_node *instance)
{
	struct weft_config *config = XCALLOC(MTYPE_WEFT_CONFIG, sizeof(*config));

	config->bgp = bgp;
	if (yang_dnode_exists(instance, "steering")) {
		config->mode = yang_dnode_get_enum(instance, "steering/mode");
		config->observe = yang_dnode_get_bool(instance, "steering/observe");
	}
	config->missing_bandwidth = yang_dnode_get_enum(instance, "missing-bandwidth");
	config->downlink_bandwidth = yang_dnode_get_bool(instance, "downlink-bandwidth");
	config->move_gap_us = yang_dnode_get_uint32(instance, "bucket-move/gap");
	config->move_force_ms = yang_dnode_get_uint32(instance, "bucket-move/force");
	read_neighbors(config, instance);

	weft_config_forget(bgp);
	weft_configs_add_tail(&configs, config);
}

void weft_config_forget(const struct bgp *bgp)
{
	struct weft_config *config = find(bgp);

	if (!config)
		return;
	weft_configs_del(&configs, config);
	for (size_t i = 0; i < config->neighbor_count; i++)
		XFREE(MTYPE_WEFT_CONFIG, config->neighbors[i].name);
	XFREE(MTYPE_WEFT_CONFIG, config->neighbors);
	XFREE(MTYPE_WEFT_CONFIG, config);
}
