// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/config/read.h"
#include "bgpd-plugin/config/rules.h"

DEFINE_MTYPE_STATIC(WEFT, WEFT_CONFIG, "Weft configuration");

static void free_allocation(void *allocation)
{
	XFREE(MTYPE_WEFT_CONFIG, allocation);
}

static void *own(struct weft_reader *reader, void *allocation)
{
	listnode_add(reader->config->allocations, allocation);
	return allocation;
}

void weft_config_free(struct weft_config *config)
{
	if (config->allocations)
		list_delete(&config->allocations);
}

void weft_read_fail(struct weft_reader *reader, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (!reader->failed)
		vsnprintfrr(reader->error, reader->error_size, format, arguments);
	va_end(arguments);
	reader->failed = true;
}

void *weft_read_array(struct weft_reader *reader, const struct lyd_node *parent, const char *name,
		      size_t size)
{
	const struct lyd_node *child;
	size_t count = 1;

	for_each_child (child, parent, name)
		count++;
	return own(reader, XCALLOC(MTYPE_WEFT_CONFIG, count * size));
}

static const char *value_at(const struct lyd_node *node, const char *path)
{
	return lyd_get_value(path ? yang_dnode_get(node, path) : node);
}

const char *weft_read_text(struct weft_reader *reader, const struct lyd_node *node,
			   const char *path)
{
	const char *text = value_at(node, path);

	return text ? own(reader, XSTRDUP(MTYPE_WEFT_CONFIG, text)) : NULL;
}

bool weft_read_number(uint32_t *number, const struct lyd_node *node, const char *path)
{
	const char *text = value_at(node, path);

	if (text)
		*number = strtoul(text, NULL, 10);
	return text;
}

bool weft_read_prefix(struct weft_prefix *prefix, const struct lyd_node *node, const char *path)
{
	const char *text = value_at(node, path);
	struct prefix parsed;

	if (!text || !str2prefix(text, &parsed))
		return false;
	*prefix = weft_prefix_from_frr(&parsed);
	return true;
}

int weft_longest_prefix_first(const void *a, const void *b)
{
	const struct weft_prefix *first = a, *second = b;

	return numcmp(second->length, first->length) ?: memcmp(a, b, sizeof(*first));
}

int weft_neighbor_config_compare(const void *a, const void *b)
{
	return strcmp(((const struct weft_neighbor_config *)a)->name,
		      ((const struct weft_neighbor_config *)b)->name);
}

static void read_neighbor(struct weft_reader *reader, struct weft_neighbor_config *neighbor,
			  const struct lyd_node *node)
{
	neighbor->name = weft_read_text(reader, node, "name");
	neighbor->marks.drain = yang_dnode_get_bool(node, "drain");
	neighbor->marks.edge = yang_dnode_get_bool(node, "edge");
	neighbor->marks.trust = yang_dnode_get_bool(node, "trust");
	neighbor->has_bandwidth = yang_dnode_exists(node, "bandwidth");
	if (neighbor->has_bandwidth)
		neighbor->bandwidth = (struct weft_bandwidth_policy){
			.action = yang_dnode_get_enum(node, "bandwidth/action"),
			.divide = yang_dnode_get_bool(node, "bandwidth/divide"),
			.non_transitive = yang_dnode_get_bool(node, "bandwidth/non-transitive"),
			.scale = yang_dnode_get_uint32(node, "bandwidth/scale"),
		};
	if (yang_dnode_exists(node, "session-color"))
		neighbor->color = (struct weft_session_color){
			.color = weft_read_color(reader, value_at(node, "session-color/color")),
			.strict = yang_dnode_get_bool(node, "session-color/strict"),
		};
}

static void read_neighbors(struct weft_reader *reader)
{
	struct weft_config *config = reader->config;
	const struct lyd_node *node;

	config->neighbors =
		weft_read_array(reader, reader->instance, "neighbor", sizeof(*config->neighbors));
	for_each_child (node, reader->instance, "neighbor")
		read_neighbor(reader, &config->neighbors[config->neighbor_count++], node);
	qsort(config->neighbors, config->neighbor_count, sizeof(*config->neighbors),
	      weft_neighbor_config_compare);
}

static void read_ports(struct weft_reader *reader)
{
	struct weft_config *config = reader->config;
	const struct lyd_node *node;

	config->ports = weft_read_array(reader, reader->instance, "port", sizeof(*config->ports));
	for_each_child (node, reader->instance, "port") {
		struct weft_port_config *port = &config->ports[config->port_count++];

		port->name = weft_read_text(reader, node, "name");
		weft_read_number(&port->bandwidth_mbits, node, "bandwidth");
	}
}

/* The switch has one list of rules, and its tenants are the default table's. */
static void check_rules(struct weft_reader *reader)
{
	const struct weft_config *config = reader->config;
	size_t count = weft_config_rules(&config->colors, &config->statics, NULL, 0);

	if (!strmatch(value_at(reader->instance, "vrf"), VRF_DEFAULT_NAME) &&
	    (count || config->statics.uplink_count || config->statics.tenant_count))
		weft_read_fail(reader,
			       "Classes, tenants, uplinks and pins belong in the default VRF");
	if (count > WEFT_MAX_RULES)
		weft_read_fail(
			reader,
			"Tenant sources, classes and pins would take %zu rules, and the limit is %d",
			count, WEFT_MAX_RULES);
}

bool weft_config_read(struct weft_config *config, const struct lyd_node *instance,
		      const struct weft_config *previous, char *error, size_t error_size)
{
	struct weft_reader reader = { config, previous, instance, false, error, error_size };

	config->allocations = list_new();
	config->allocations->del = free_allocation;

	if (yang_dnode_exists(instance, "steering")) {
		config->mode = yang_dnode_get_enum(instance, "steering/mode");
		config->observe = yang_dnode_get_bool(instance, "steering/observe");
	}
	config->missing_bandwidth = yang_dnode_get_enum(instance, "missing-bandwidth");
	config->downlink_bandwidth = yang_dnode_get_bool(instance, "downlink-bandwidth");
	config->drain = yang_dnode_get_bool(instance, "drain");
	config->floor_percent = yang_dnode_get_uint32(instance, "link-health/floor");
	config->move_gap_us = yang_dnode_get_uint32(instance, "bucket-move/gap");
	config->move_force_ms = yang_dnode_get_uint32(instance, "bucket-move/force");

	weft_read_dynamic(&reader);
	weft_read_static(&reader);
	weft_read_colors(&reader);
	read_neighbors(&reader);
	read_ports(&reader);
	check_rules(&reader);
	return !reader.failed;
}
