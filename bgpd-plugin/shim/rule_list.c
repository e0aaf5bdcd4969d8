// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/shim/rule_list.h"
#include "bgpd-plugin/config/rules.h"
#include "bgpd-plugin/config/tenants.h"
#include "bgpd-plugin/shim/exclusive.h"
#include "bgpd-plugin/state/neighbors.h"
#include "bgpd-plugin/state/stack.h"
#include "bgpd-plugin/static/ingress.h"
#include "bgpd-plugin/static/parallel.h"
#include "bgpd-plugin/static/pins.h"
#include "bgpd-plugin/static/ports.h"

#define MAX_PORT_CLASSES 1024

struct rule_message {
	Weft__Rule rule;
	struct weft_prefix source, destination;
	Weft__Prefix source_message, destination_message;
	Weft__Number dscp, vni;
	Weft__Range ports, dest_qp, source_qp;
};

struct filter_message {
	Weft__SourceFilter filter;
	Weft__Prefix source;
};

struct list_message {
	Weft__RuleList list;
	struct weft_rule rules[WEFT_MAX_RULES];
	struct rule_message parts[WEFT_MAX_RULES];
	Weft__Rule *rule_list[WEFT_MAX_RULES];
	Weft__PortClass ports[MAX_PORT_CLASSES], *port_list[MAX_PORT_CLASSES];
	struct filter_message filters[WEFT_MAX_RULES];
	Weft__SourceFilter *filter_list[WEFT_MAX_RULES];
	uint32_t *filter_ports;
};

static Weft__Prefix *put_prefix(Weft__Prefix *message, struct weft_prefix *prefix,
				const struct weft_masked_address *pattern)
{
	*prefix = weft_masked_to_prefix(pattern);
	*message = weft_prefix_message(prefix);
	return pattern->address.family ? message : NULL;
}

static Weft__Range *put_range(Weft__Range *message, const struct weft_range *range)
{
	weft__range__init(message);
	message->low = range->low;
	message->high = range->high;
	return message;
}

static Weft__Rule *put_rule(struct rule_message *parts, const struct weft_rule *rule)
{
	Weft__Rule *message = &parts->rule;

	weft__rule__init(message);
	message->id = rule->id;
	message->table = rule->table;
	message->automatic = rule->class_id == WEFT_CLASS_AUTO;
	message->class_id = message->automatic ? WEFT_DEFAULT_CLASS : rule->class_id;
	message->source = put_prefix(&parts->source_message, &parts->source, &rule->source);
	message->destination =
		put_prefix(&parts->destination_message, &parts->destination, &rule->destination);
	if (rule->fields & WEFT_FIELD_DSCP)
		message->dscp = weft_number_message(&parts->dscp, rule->dscp);
	if (rule->fields & WEFT_FIELD_VNI)
		message->vni = weft_number_message(&parts->vni, rule->vni);
	if (rule->fields & WEFT_FIELD_UDP_PORT)
		message->udp_source_port = put_range(&parts->ports, &rule->udp_source_port);
	if (rule->fields & WEFT_FIELD_DEST_QP)
		message->dest_qp = put_range(&parts->dest_qp, &rule->dest_qp);
	if (rule->fields & WEFT_FIELD_SOURCE_QP)
		message->source_qp = put_range(&parts->source_qp, &rule->source_qp);
	return message;
}

/* A port that is added twice keeps its first class. */
static void add_port(struct list_message *message, ifindex_t ifindex, uint32_t class_id,
		     bool skip_rules)
{
	Weft__PortClass *port = &message->ports[message->list.n_ports];

	for (size_t i = 0; i < message->list.n_ports; i++)
		if (message->ports[i].ifindex == (uint32_t)ifindex)
			return;
	if (!ifindex || message->list.n_ports == MAX_PORT_CLASSES)
		return;
	weft__port_class__init(port);
	port->ifindex = ifindex;
	port->class_id = class_id;
	port->skip_rules = skip_rules;
	message->port_list[message->list.n_ports++] = port;
}

static bool routes_for_a_pinned_member(const struct interface *port)
{
	struct interface *member;

	FOR_ALL_INTERFACES (port->vrf, member)
		if (weft_port_routes_for(port->ifindex, member->ifindex) &&
		    weft_downlink_pin(member->ifindex) >= 0)
			return true;
	return false;
}

/* Any port of the default VRF but an uplink may have a host on it, which tenants must keep out. */
static bool needs_rules(const struct interface *port)
{
	if (port->vrf->vrf_id != VRF_DEFAULT || weft_port_is_uplink(port->ifindex))
		return false;
	return weft_static_config()->tenant_count || weft_downlink_pin(port->ifindex) >= 0 ||
	       routes_for_a_pinned_member(port);
}

/* A port that has been renumbered for another use no longer leads to the neighbour. */
static bool still_leads_to(const struct interface *port, const struct peer *peer)
{
	struct prefix address;

	return weft_peer_port(peer) == port ||
	       (sockunion2hostprefix(&peer->connection->su, &address) &&
		connected_lookup_prefix((struct interface *)port, &address));
}

/* Packets that arrive on a coloured session's port keep its colour. */
static void add_colored_ports(struct list_message *message, struct bgp *bgp, bool established)
{
	const struct weft_config *config = weft_config_of(bgp);
	struct listnode *node;
	struct peer *peer;

	for (ALL_LIST_ELEMENTS_RO(bgp->peer, node, peer)) {
		const struct weft_color *color =
			weft_palette_find(&config->colors.palette, weft_peer_info_for(peer).color);
		const struct interface *port = weft_peer_last_port(peer);

		if (color && port && peer_established(peer->connection) == established &&
		    still_leads_to(port, peer))
			add_port(message, port->ifindex, color->class_id, !needs_rules(port));
	}
}

static void add_static_ports(struct list_message *message, bool with_pins)
{
	const struct weft_static_config *statics = weft_static_config();
	struct interface *ifp;

	FOR_ALL_INTERFACES (vrf_lookup_by_id(VRF_DEFAULT), ifp) {
		int pin = with_pins ? weft_downlink_pin(ifp->ifindex) : -1;

		if (weft_uplink_position(statics, ifp->name) >= 0)
			add_port(message, ifp->ifindex, WEFT_DEFAULT_CLASS, true);
		else if (pin >= 0)
			add_port(message, ifp->ifindex, WEFT_CLASS_FIRST_PIN + pin, false);
		else if (with_pins && weft_parallel_class(ifp->ifindex))
			add_port(message, ifp->ifindex, weft_parallel_class(ifp->ifindex), false);
	}
}

/* Another VRF may use a tenant's addresses for something else. */
static void add_foreign_ports(struct list_message *message)
{
	struct interface *ifp;
	struct vrf *vrf;

	if (!weft_static_config()->tenant_count || vrf_is_backend_netns())
		return;
	RB_FOREACH (vrf, vrf_id_head, &vrfs_by_id)
		FOR_ALL_INTERFACES (vrf, ifp)
			if (vrf->vrf_id != VRF_DEFAULT)
				add_port(message, ifp->ifindex, WEFT_DEFAULT_CLASS, true);
}

/* Returns how many of ports it has used. */
static size_t add_filter(struct list_message *message, const struct weft_prefix *source,
			 uint32_t *ports)
{
	struct filter_message *parts = &message->filters[message->list.n_source_filters];
	const struct weft_subnets ingresses = weft_ingresses();

	weft__source_filter__init(&parts->filter);
	parts->source = weft_prefix_message(source);
	parts->filter.source = &parts->source;
	parts->filter.ifindexes = ports;
	for (size_t i = 0; i < ingresses.count; i++)
		if (!memcmp(&ingresses.at[i].prefix, source, sizeof(*source)))
			ports[parts->filter.n_ifindexes++] = ingresses.at[i].ifindex;
	message->filter_list[message->list.n_source_filters++] = &parts->filter;
	return parts->filter.n_ifindexes;
}

static void add_filters(struct list_message *message)
{
	const struct weft_static_config *statics = weft_static_config();
	uint32_t *ports = XMALLOC(MTYPE_TMP, (weft_ingresses().count + 1) * sizeof(*ports));

	message->filter_ports = ports;
	message->list.source_filters = message->filter_list;
	for (size_t i = 0; i < statics->tenant_count; i++)
		for (size_t j = 0; j < statics->tenants[i].source_count; j++)
			if (weft_source_is_outermost(&statics->tenants[i].sources[j]))
				ports +=
					add_filter(message, &statics->tenants[i].sources[j], ports);
}

/* A switch that only observes has the tenants' rules, and no class or pin. */
static void add_rules(struct list_message *message, const struct weft_config *config)
{
	static const struct weft_color_config no_classes;
	struct weft_static_config statics = *weft_static_config();
	bool active = weft_config_is_active(config);

	if (!active || !statics.pinning)
		statics.pin_count = 0;
	add_static_ports(message, active);
	add_foreign_ports(message);
	add_filters(message);
	message->list.n_rules = weft_config_rules(active ? &config->colors : &no_classes, &statics,
						  message->rules, WEFT_MAX_RULES);
}

ProtobufCBinaryData weft_rule_list_pack(void)
{
	const struct weft_config *config = weft_config_of_vrf(VRF_DEFAULT);
	struct list_message *message = XCALLOC(MTYPE_TMP, sizeof(*message));
	Weft__Change change = WEFT__CHANGE__INIT;
	Weft__RuleList *list = &message->list;
	ProtobufCBinaryData packed;
	struct listnode *node;
	struct bgp *bgp;

	weft__rule_list__init(list);
	list->rules = message->rule_list;
	list->ports = message->port_list;
	for (ALL_LIST_ELEMENTS_RO(bm->bgp, node, bgp)) {
		add_colored_ports(message, bgp, true);
		add_colored_ports(message, bgp, false);
	}
	if (weft_config_is_active(config) || weft_config_has_tenants(config))
		add_rules(message, config);
	for (size_t i = 0; i < list->n_rules; i++)
		list->rules[i] = put_rule(&message->parts[i], &message->rules[i]);

	weft_exclusive_put(list);

	change.remove = !list->n_rules && !list->n_ports;
	change.object_case = WEFT__CHANGE__OBJECT_RULES;
	change.rules = list;
	packed = weft_message_pack(&change.base);
	weft_exclusive_free(list);
	XFREE(MTYPE_TMP, message->filter_ports);
	XFREE(MTYPE_TMP, message);
	return packed;
}
