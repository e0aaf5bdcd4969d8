// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/shim/settings.h"
#include "bgpd-plugin/shim/identity.h"
#include "bgpd-plugin/state/links.h"
#include "bgpd-plugin/static/ports.h"

#define NS_PER_US 1000

struct settings_message {
	Weft__Settings settings;
	Weft__Sensing sensing;
	Weft__Factor factors[WEFT_FACTOR_COUNT];
	Weft__Placement placement;
	Weft__Capture capture;
	Weft__Spray spray;
	Weft__Number dscp;
	Weft__HostWatch hosts;
};

struct subnet_message {
	Weft__HostSubnet subnet;
	Weft__Prefix prefix;
};

/* The controller moves flows in every mode. The shim has one setting for all VRFs. */
static bool forbids_reordering(void)
{
	struct listnode *node;
	struct bgp *bgp;

	for (ALL_LIST_ELEMENTS_RO(bm->bgp, node, bgp)) {
		const struct weft_config *config = weft_config_of(bgp);

		if (config->mode != WEFT_MODE_OFF && !config->dynamic.placement_force_ms)
			return true;
	}
	return false;
}

static Weft__Factor *put_factor(struct settings_message *message,
				const struct weft_sensor_config *sensor, enum weft_factor which)
{
	Weft__Factor *factor = &message->factors[which];

	weft__factor__init(factor);
	factor->weight_percent = sensor->factors[which].weight_percent;
	factor->low = sensor->factors[which].low;
	factor->high = sensor->factors[which].high;
	return factor;
}

static void put_sensing(struct settings_message *message, const struct weft_dynamic_config *config)
{
	Weft__Sensing *sensing = message->settings.sensing = &message->sensing;

	weft__sensing__init(sensing);
	sensing->sample_ms = config->sample_ms;
	sensing->half_life_ms = config->sensor.half_life_ms;
	sensing->announce_ms = config->sensor.announce_ms;
	sensing->dead_band_permille = config->sensor.dead_band_permille;
	sensing->utilization = put_factor(message, &config->sensor, WEFT_FACTOR_UTILIZATION);
	sensing->queue = put_factor(message, &config->sensor, WEFT_FACTOR_QUEUE);
	sensing->latency = put_factor(message, &config->sensor, WEFT_FACTOR_LATENCY);
	sensing->pause = put_factor(message, &config->sensor, WEFT_FACTOR_PAUSE);
	sensing->ecn = put_factor(message, &config->sensor, WEFT_FACTOR_ECN);

	if (!config->capture_threshold_us)
		return;
	weft__capture__init(message->settings.capture = &message->capture);
	message->capture.threshold_ns = (uint64_t)config->capture_threshold_us * NS_PER_US;
	message->capture.max_per_s = config->capture_per_s;
	message->capture.collector = weft_address_message(&config->collector);
	message->capture.collector_port = config->collector_port;
}

static void put_placement(struct settings_message *message,
			  const struct weft_dynamic_config *config)
{
	weft__placement__init(message->settings.placement = &message->placement);
	message->placement.force_ms = config->placement_force_ms;

	if (!config->spray)
		return;
	weft__spray__init(message->settings.spray = &message->spray);
	if (config->spray_one_dscp)
		message->spray.dscp = weft_number_message(&message->dscp, config->spray_dscp);
}

/* Returns the room for the subnets, for the caller to free. */
static void *put_hosts(struct settings_message *message)
{
	const struct weft_static_config *statics = weft_static_config();
	const struct weft_subnets subnets = weft_tenant_subnets();
	struct subnet_message *parts;

	if (!subnets.count)
		return NULL;
	parts = XMALLOC(MTYPE_TMP, subnets.count * (sizeof(*parts) + sizeof(Weft__HostSubnet *)));
	weft__host_watch__init(message->settings.hosts = &message->hosts);
	message->hosts.limit_per_port = statics->hosts_per_port;
	message->hosts.probe_s = statics->probe_s;
	message->hosts.n_subnets = subnets.count;
	message->hosts.subnets = (Weft__HostSubnet **)(parts + subnets.count);
	for (size_t i = 0; i < subnets.count; i++) {
		parts[i].prefix = weft_prefix_message(&subnets.at[i].prefix);
		weft__host_subnet__init(message->hosts.subnets[i] = &parts[i].subnet);
		parts[i].subnet.ifindex = subnets.at[i].ifindex;
		parts[i].subnet.prefix = &parts[i].prefix;
	}
	return parts;
}

static void put_speed(ifindex_t ifindex, uint64_t bytes_per_s, void *context)
{
	Weft__PortSpeed *speed = XMALLOC(MTYPE_TMP, sizeof(*speed));
	Weft__Settings *settings = context;

	weft__port_speed__init(speed);
	speed->ifindex = ifindex;
	speed->bytes_per_s = bytes_per_s;
	settings->speeds = XREALLOC(MTYPE_TMP, settings->speeds,
				    (settings->n_speeds + 1) * sizeof(Weft__PortSpeed *));
	settings->speeds[settings->n_speeds++] = speed;
}

ProtobufCBinaryData weft_settings_pack(void)
{
	struct settings_message message = { .settings = WEFT__SETTINGS__INIT };
	const struct bgp *bgp = weft_sensing_instance();
	const struct weft_config *config = weft_config_of(bgp);
	Weft__Change change = WEFT__CHANGE__INIT;
	void *subnets = put_hosts(&message);
	ProtobufCBinaryData packed;

	if (bgp) {
		message.settings.router_id = ntohl(bgp->router_id.s_addr);
		put_sensing(&message, &config->dynamic);
	}
	if (weft_config_is_active(config))
		put_placement(&message, &config->dynamic);
	message.settings.never_reorder = forbids_reordering();
	message.settings.identity = weft_identity_new();
	weft_links_each_override(put_speed, &message.settings);

	change.remove = !bgp && !subnets && !message.settings.identity;
	change.object_case = WEFT__CHANGE__OBJECT_SETTINGS;
	change.settings = &message.settings;
	packed = weft_message_pack(&change.base);
	weft_identity_free(message.settings.identity);
	for (size_t i = 0; i < message.settings.n_speeds; i++)
		XFREE(MTYPE_TMP, message.settings.speeds[i]);
	XFREE(MTYPE_TMP, message.settings.speeds);
	XFREE(MTYPE_TMP, subnets);
	return packed;
}
