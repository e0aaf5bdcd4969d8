// SPDX-License-Identifier: GPL-2.0-or-later
/* The "show fabric" commands, each of which builds its query and names its view, and "clear". */
#include "bgpd-plugin/config/cli.h"
#include "bgpd-plugin/paths/nexthop.h"
#include "bgpd-plugin/show/show.h"
#include "bgpd-plugin/state/links.h"
#include "bgpd-plugin/state/stack.h"
#include "core/flow.h"

#include "bgpd-plugin/show/cli_clippy.c"
#include "bgpd-plugin/static/pins.h"

#define SHOW_FABRIC_HELP SHOW_STR FABRIC_STR VRF_CMD_HELP_STR

/* The views that take no arguments, and whether each has to ask zebra and the shim. */
static const struct view {
	const char *name;
	weft_view_draw *draw;
	bool needs_reply;
} views[] = {
	{ "summary", weft_draw_summary, true },	  { "neighbors", weft_draw_neighbors, false },
	{ "links", weft_draw_links, true },	  { "groups", weft_draw_groups, true },
	{ "colors", weft_draw_colors, true },	  { "pins", weft_draw_pins, false },
	{ "tenants", weft_draw_tenants, false },  { "placements", weft_draw_placements, true },
	{ "captures", weft_draw_captures, true }, { "drain", weft_draw_drain, false },
};

static ProtobufCBinaryData address_of(const union sockunion *address)
{
	return (ProtobufCBinaryData){
		.len = sockunion_get_addrlen(address),
		.data = (uint8_t *)sockunion_get_addr(address),
	};
}

/* Returns NULL if the user left the argument out. */
static Weft__Number *optional(Weft__Number *number, const char *text, long value)
{
	return text ? weft_number_message(number, value) : NULL;
}

/* Returns why no packet could look like this, or NULL. */
static const char *flaw_in(const Weft__Flow *flow)
{
	bool udp = flow->protocol == IPPROTO_UDP;

	if (flow->source.len != flow->destination.len)
		return "The source and the destination are of different address families";
	if ((flow->dest_qp || flow->source_qp) && !(udp && flow->dest_port == WEFT_ROCE_PORT))
		return "Only RoCEv2 has queue pairs, and that is UDP to port 4791";
	if (flow->vni && !(udp && flow->dest_port == WEFT_VXLAN_PORT))
		return "Only VXLAN has a VNI, and that is UDP to port 4789";
	return NULL;
}

/* A pin depends on the ingress port. Unless it is given, it is the one of the source's subnet. */
static void find_ingress(Weft__Flow *flow, const struct bgp *bgp, const union sockunion *source)
{
	struct prefix host;
	const struct interface *port =
		weft_port_of_subnet(bgp, sockunion2hostprefix(source, &host));
	uint32_t bridge = weft_stacking_of((ifindex_t)flow->ifindex).bridge;

	if (bridge) {
		flow->member = flow->ifindex;
		flow->ifindex = bridge;
	}
	if (port &&
	    (!flow->ifindex || weft_port_routes_for(port->ifindex, (ifindex_t)flow->member)))
		flow->ifindex = port->ifindex;
}

/* clang-format off */
DEFPY(show_fabric, show_fabric_cmd,
      "show fabric [vrf NAME$vrf] <summary|neighbors|links|groups|colors|pins|tenants"
      "|placements|captures|drain>$what [json$json]",
      SHOW_FABRIC_HELP
      "The mode, and the state of zebra's plugin and the shim\n"
      "Each session's link, mode and color, and what it is sent\n"
      "Each port's load and quality\n"
      "Path sets, their bucket tables and counters\n"
      "Colors, their sessions, and the classes that choose them\n"
      "The uplink of each source, and whether it is in use\n"
      "Tenants and their hosts\n"
      "What weft-agent and weft-controller have chosen, and why\n"
      "The latest packets that were delayed too long\n"
      "The links that are being drained, and whether they are quiet\n"
      JSON_STR)
{
	const struct view *view = views;
	Weft__Query query = WEFT__QUERY__INIT;

	while (!strmatch(view->name, what))
		view++;
	if (view->draw == weft_draw_groups)
		return weft_show_sets(vty, vrf, json, view->draw);
	query.snapshot = strmatch(what, "placements");
	query.captures = strmatch(what, "captures");
	return weft_show(vty, vrf, json, view->draw, view->needs_reply ? &query : NULL, NULL);
}

DEFPY(show_fabric_check, show_fabric_check_cmd,
      "show fabric [vrf NAME$vrf] check [no-audit$no_audit] [json$json]",
      SHOW_FABRIC_HELP
      "Whether everything is programmed as it should be\n"
      "Do not read the tables back, which is slow on a large switch\n"
      JSON_STR)
{
	Weft__Query query = WEFT__QUERY__INIT;

	query.audit = query.zebra_sets = query.set_digests = !no_audit;
	return weft_show(vty, vrf, json, weft_draw_check, &query,
			 &(struct weft_view){ .audited = !no_audit });
}

DEFPY(show_fabric_events, show_fabric_events_cmd,
      "show fabric [vrf NAME$vrf] events [{changes$changes|last (1-31536000)$seconds}] [json$json]",
      SHOW_FABRIC_HELP
      "What has happened lately, and why\n"
      "Only failures, returns, drains and modes, and no moves of traffic\n"
      "Only the latest\n" "Seconds\n"
      JSON_STR)
{
	struct weft_view view = { .only_changes = changes };
	Weft__Query query = WEFT__QUERY__INIT;

	if (seconds)
		view.since_ms = weft_now_ms() - MIN(weft_now_ms(), (uint64_t)seconds * 1000);
	query.events = true;
	return weft_show(vty, vrf, json, weft_draw_events, changes ? NULL : &query, &view);
}

DEFPY(show_fabric_route, show_fabric_route_cmd,
      "show fabric [vrf NAME$vrf] route"
      " <<A.B.C.D/M|X:X::X:X/M>$prefix|<A.B.C.D|X:X::X:X>$address> [json$json]",
      SHOW_FABRIC_HELP
      "A prefix's paths, their shares, and why\n"
      "IPv4 prefix\n" "IPv6 prefix\n"
      "IPv4 address, for the longest match\n" "IPv6 address, for the longest match\n"
      JSON_STR)
{
	struct weft_view view = { .bgp = weft_show_instance(vty, vrf, json), .exact = prefix_str };
	Weft__Query query = WEFT__QUERY__INIT;
	uint32_t set_id;

	if (!view.bgp)
		return WEFT_SHOW_FAILED;
	if (view.exact)
		prefix_copy(&view.prefix, prefix);
	else
		sockunion2hostprefix(address, &view.prefix);
	apply_mask(&view.prefix);

	set_id = weft_view_set_id(&view);
	query.n_set_ids = 1;
	query.set_ids = &set_id;
	return weft_show(vty, vrf, json, weft_draw_route, set_id ? &query : NULL, &view);
}

DEFPY(show_fabric_flow, show_fabric_flow_cmd,
      "show fabric [vrf NAME$vrf] flow <A.B.C.D|X:X::X:X>$source <A.B.C.D|X:X::X:X>$destination"
      " <udp$udp|tcp> (0-65535)$source_port (0-65535)$dest_port"
      " [{dscp (0-63)$dscp|qp (0-16777215)$qp|source-qp (0-16777215)$source_qp"
      "|vni (0-16777215)$vni|in IFNAME$ingress}] [json$json]",
      SHOW_FABRIC_HELP
      "The way that a packet would take now\n"
      "IPv4 source\n" "IPv6 source\n" "IPv4 destination\n" "IPv6 destination\n"
      "UDP\n" "TCP\n" "Source port\n" "Destination port\n"
      "Its DSCP\n" "DSCP (default 0)\n"
      "Its RoCEv2 destination queue pair\n" "Queue pair\n"
      "Its RoCEv2 source queue pair, which only datagrams (UD) carry\n" "Queue pair\n"
      "Its VXLAN network\n" "VNI\n"
      "The port that it comes in on\n" "Interface\n"
      JSON_STR)
{
	const struct bgp *bgp = weft_show_instance(vty, vrf, json);
	Weft__Query query = WEFT__QUERY__INIT;
	Weft__Flow flow = WEFT__FLOW__INIT;
	const struct vrf *table;
	Weft__Number numbers[3];

	if (!bgp)
		return WEFT_SHOW_FAILED;
	table = vrf_lookup_by_id(bgp->vrf_id);
	flow.table = table ? table->data.l.table_id : 0;
	flow.source = address_of(source);
	flow.destination = address_of(destination);
	flow.protocol = udp ? IPPROTO_UDP : IPPROTO_TCP;
	flow.source_port = source_port;
	flow.dest_port = dest_port;
	flow.dscp = dscp;
	flow.dest_qp = optional(&numbers[0], qp_str, qp);
	flow.source_qp = optional(&numbers[1], source_qp_str, source_qp);
	flow.vni = optional(&numbers[2], vni_str, vni);
	flow.ifindex = ingress ? ifname2ifindex(ingress, bgp->vrf_id) : 0;
	if (bgp->vrf_id == VRF_DEFAULT)
		flow.table = WEFT_MAIN_TABLE;

	if (ingress && !flow.ifindex)
		return weft_show_refuse_command(vty, json, "There is no such interface in this VRF");
	if (flaw_in(&flow))
		return weft_show_refuse_command(vty, json, flaw_in(&flow));
	find_ingress(&flow, bgp, source);
	query.flow = &flow;
	return weft_show(vty, vrf, json, weft_draw_flow, &query, NULL);
}

DEFPY(clear_fabric_dampening, clear_fabric_dampening_cmd,
      "clear fabric dampening [IFNAME$name]",
      CLEAR_STR FABRIC_STR
      "Forget that ports have flapped, and use them again\n" "Only this one\n")
{
	const struct interface *port = NULL;
	struct vrf *vrf;

	RB_FOREACH (vrf, vrf_name_head, &vrfs_by_name)
		port = name && !port ? if_lookup_by_name_vrf(name, vrf) : port;
	if (name && !port)
		return weft_show_refuse_command(vty, false, "There is no such interface");
	weft_link_forget_flaps(port);
	weft_pins_forget_flaps(port);
	return CMD_SUCCESS;
}
/* clang-format on */

void weft_show_init(void)
{
	install_element(VIEW_NODE, &show_fabric_cmd);
	install_element(VIEW_NODE, &show_fabric_check_cmd);
	install_element(VIEW_NODE, &show_fabric_events_cmd);
	install_element(VIEW_NODE, &show_fabric_route_cmd);
	install_element(VIEW_NODE, &show_fabric_flow_cmd);
	install_element(ENABLE_NODE, &clear_fabric_dampening_cmd);
}
