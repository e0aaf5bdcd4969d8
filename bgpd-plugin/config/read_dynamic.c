// SPDX-License-Identifier: GPL-2.0-or-later
/* Dynamic mode's part of the configuration. The defaults are core's. */
#include "bgpd-plugin/config/read.h"

#define DEFAULT_SAMPLE_MS 100
#define DEFAULT_CAPTURE_PER_S 100
#define DEFAULT_FORCE_MS 500
#define SFLOW_PORT 6343
#define STALE_SAMPLES 3

static void read_factor(struct weft_reader *reader, const struct lyd_node *node)
{
	struct weft_factor_config *factor =
		&reader->config->dynamic.sensor.factors[yang_dnode_get_enum(node, "name")];
	uint32_t low = 0, high = 0;

	weft_read_number(&factor->weight_percent, node, "weight");
	weft_read_number(&low, node, "low");
	if (weft_read_number(&high, node, "high") && high <= low)
		weft_read_fail(reader, "The high threshold must be above the low one");
	factor->low = low;
	factor->high = high;
}

static void read_sensing(struct weft_reader *reader)
{
	struct weft_dynamic_config *dynamic = &reader->config->dynamic;
	const struct lyd_node *instance = reader->instance, *node;

	dynamic->sensor = weft_sensor_defaults;
	dynamic->sample_ms = DEFAULT_SAMPLE_MS;
	weft_read_number(&dynamic->sample_ms, instance, "sensing/sample");
	weft_read_number(&dynamic->sensor.half_life_ms, instance, "sensing/half-life");
	weft_read_number(&dynamic->sensor.announce_ms, instance, "sensing/announce");
	weft_read_number(&dynamic->sensor.dead_band_permille, instance, "sensing/dead-band");
	dynamic->sensor.stale_ms =
		MAX(dynamic->sensor.stale_ms,
		    STALE_SAMPLES * (MAX(dynamic->sample_ms, dynamic->sensor.announce_ms)));
	for_each_child (node, instance, "factor")
		read_factor(reader, node);
}

static void read_code_point(struct weft_reader *reader)
{
	struct weft_code_point *code = &reader->config->dynamic.code;

	*code = WEFT_PATH_BANDWIDTH_DEFAULT;
	if (!yang_dnode_exists(reader->instance, "path-bandwidth"))
		return;
	code->type = yang_dnode_get_uint8(reader->instance, "path-bandwidth/type");
	code->subtype = yang_dnode_get_uint8(reader->instance, "path-bandwidth/sub-type");
	if (weft_code_point_is_taken(*code))
		weft_read_fail(reader, "That code point is another community's");
}

static void read_capture(struct weft_dynamic_config *dynamic, const struct lyd_node *instance)
{
	struct weft_prefix collector;

	dynamic->capture_per_s = DEFAULT_CAPTURE_PER_S;
	dynamic->collector_port = SFLOW_PORT;
	weft_read_number(&dynamic->capture_threshold_us, instance, "capture/threshold");
	weft_read_number(&dynamic->capture_per_s, instance, "capture/rate");
	if (weft_read_prefix(&collector, instance, "collector/address"))
		dynamic->collector = collector.address;
	weft_read_number(&dynamic->collector_port, instance, "collector/port");
}

void weft_read_dynamic(struct weft_reader *reader)
{
	struct weft_dynamic_config *dynamic = &reader->config->dynamic;
	const struct lyd_node *instance = reader->instance;

	dynamic->quality = weft_quality_defaults;
	if (yang_dnode_exists(instance, "combine"))
		dynamic->quality.combine = yang_dnode_get_enum(instance, "combine");
	weft_read_number(&dynamic->quality.uplink_weight, instance, "link-weight/uplink");
	weft_read_number(&dynamic->quality.downlink_weight, instance, "link-weight/downlink");

	dynamic->control = weft_control_defaults;
	weft_read_number(&dynamic->control.gain_percent, instance, "control/gain");
	weft_read_number(&dynamic->control.step_percent, instance, "control/step");
	weft_read_number(&dynamic->control.floor_percent, instance, "control/floor");
	weft_read_number(&dynamic->control.calm_permille, instance, "control/calm");

	/* "never" reads as 0. */
	dynamic->placement_force_ms = DEFAULT_FORCE_MS;
	weft_read_number(&dynamic->placement_force_ms, instance, "placement/force");
	dynamic->spray = yang_dnode_exists(instance, "spray");
	dynamic->spray_one_dscp = weft_read_number(&dynamic->spray_dscp, instance, "spray/dscp");

	read_sensing(reader);
	read_code_point(reader);
	read_capture(dynamic, instance);
}
