// SPDX-License-Identifier: GPL-2.0-or-later
/* Static mode's part of the configuration. */
#include "bgpd-plugin/config/read.h"

#define DEFAULT_HOSTS_PER_PORT 256
#define DEFAULT_PROBE_S 10
#define TENANT_TABLES 100000000

static bool has_table(const struct weft_static_config *statics, uint32_t table)
{
	for (size_t i = 0; i < statics->tenant_count; i++)
		if (statics->tenants[i].own_table == table)
			return true;
	return false;
}

/* The table follows from the name, so that a restarted bgpd gives no tenant another's routes. */
static uint32_t table_for(const struct weft_reader *reader, const char *name)
{
	const struct weft_static_config *previous = &reader->previous->statics;
	uint32_t table = WEFT_CLOSED_TABLE + 1 + jhash(name, strlen(name), 0) % TENANT_TABLES;

	for (size_t i = 0; i < previous->tenant_count; i++)
		if (strmatch(previous->tenants[i].name, name))
			return previous->tenants[i].own_table;
	while (has_table(previous, table) || has_table(&reader->config->statics, table))
		table++;
	return table;
}

/* Such a source would take in neighbour discovery, or the BGP sessions themselves. */
static bool has_special_addresses(const struct weft_prefix *source)
{
	static const char *const special[] = { "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/4",
					       "::/127",      "fe80::/10",	"ff00::/8" };

	for (size_t i = 0; i < array_size(special); i++) {
		struct weft_prefix range;
		struct prefix parsed;

		str2prefix(special[i], &parsed);
		range = weft_prefix_from_frr(&parsed);
		if (weft_prefix_overlap(&range, source))
			return true;
	}
	return false;
}

static void read_tenant(struct weft_reader *reader, struct weft_tenant *tenant,
			const struct lyd_node *node)
{
	const char *target = weft_read_text(reader, node, "route-target");
	const struct lyd_node *source;

	tenant->name = weft_read_text(reader, node, "name");
	tenant->vrf = weft_read_text(reader, node, "vrf");
	tenant->own_table = table_for(reader, tenant->name);
	tenant->route_target_text = target;
	tenant->route_target = target ? weft_route_target_parse(target) : 0;
	if (target && !tenant->route_target)
		weft_read_fail(reader, "%s is not a route target of the form ASN:NN", target);
	if (tenant->vrf && strmatch(tenant->vrf, VRF_DEFAULT_NAME))
		weft_read_fail(reader, "A tenant cannot have the default VRF");

	tenant->sources = weft_read_array(reader, node, "source", sizeof(*tenant->sources));
	for_each_child (source, node, "source") {
		struct weft_prefix *prefix = &tenant->sources[tenant->source_count++];

		weft_read_prefix(prefix, source, NULL);
		if (has_special_addresses(prefix))
			weft_read_fail(reader, "%s has loopback, link-local or multicast addresses",
				       lyd_get_value(source));
	}
}

static void check_pair(struct weft_reader *reader, const struct weft_tenant *a,
		       const struct weft_tenant *b)
{
	if (a->route_target && a->route_target == b->route_target)
		weft_read_fail(reader, "Tenants %s and %s would have the same route target",
			       a->name, b->name);
	if (a->vrf && b->vrf && strmatch(a->vrf, b->vrf))
		weft_read_fail(reader, "Tenants %s and %s would have the same VRF", a->name,
			       b->name);

	for (size_t i = 0; i < a->source_count; i++) {
		for (size_t j = 0; j < b->source_count; j++) {
			const struct weft_prefix *common =
				weft_prefix_overlap(&a->sources[i], &b->sources[j]);
			struct prefix shown;

			if (!common)
				continue;
			shown = weft_prefix_to_frr(common);
			weft_read_fail(reader,
				       "The sources of tenants %s and %s would overlap in %pFX",
				       a->name, b->name, &shown);
		}
	}
}

static void read_tenants(struct weft_reader *reader, struct weft_static_config *statics)
{
	const struct lyd_node *node;

	statics->tenants =
		weft_read_array(reader, reader->instance, "tenant", sizeof(*statics->tenants));
	for_each_child (node, reader->instance, "tenant") {
		struct weft_tenant *tenant = &statics->tenants[statics->tenant_count++];

		read_tenant(reader, tenant, node);
		for (const struct weft_tenant *other = statics->tenants; other < tenant; other++)
			check_pair(reader, other, tenant);
	}
}

/* A file may have its pins before its uplinks, so a pin is checked only once there are uplinks. */
static void read_pins(struct weft_reader *reader, struct weft_static_config *statics)
{
	const struct lyd_node *node;

	statics->pins = weft_read_array(reader, reader->instance, "pin", sizeof(*statics->pins));
	for_each_child (node, reader->instance, "pin") {
		struct weft_pin *pin = &statics->pins[statics->pin_count++];

		weft_read_prefix(&pin->source, node, "source");
		pin->uplink = weft_read_text(reader, node, "uplink");
		if (statics->uplink_count && weft_uplink_position(statics, pin->uplink) < 0)
			weft_read_fail(reader,
				       "%s would be pinned to %s, which is not among the uplinks",
				       yang_dnode_get_string(node, "source"), pin->uplink);
	}
	qsort(statics->pins, statics->pin_count, sizeof(*statics->pins), weft_longest_prefix_first);
}

int weft_uplink_position(const struct weft_static_config *statics, const char *name)
{
	for (size_t i = 0; i < statics->uplink_count; i++)
		if (strmatch(statics->uplinks[i], name))
			return (int)i;
	return -1;
}

void weft_read_static(struct weft_reader *reader)
{
	struct weft_static_config *statics = &reader->config->statics;
	const struct lyd_node *instance = reader->instance, *node;
	const struct lyd_node *uplinks = yang_dnode_get(instance, "uplinks");

	statics->uplinks = weft_read_array(reader, uplinks, "interface", sizeof(*statics->uplinks));
	for_each_child (node, uplinks, "interface")
		statics->uplinks[statics->uplink_count++] = weft_read_text(reader, node, "name");

	statics->pinning = reader->config->mode == WEFT_MODE_STATIC;
	statics->only_affected =
		yang_dnode_exists(instance, "pin-fallback") &&
		strmatch(yang_dnode_get_string(instance, "pin-fallback"), "affected");
	statics->hosts_per_port = DEFAULT_HOSTS_PER_PORT;
	statics->probe_s = DEFAULT_PROBE_S;
	weft_read_number(&statics->hosts_per_port, instance, "hosts/limit");
	weft_read_number(&statics->probe_s, instance, "hosts/probe");

	read_tenants(reader, statics);
	read_pins(reader, statics);
}
