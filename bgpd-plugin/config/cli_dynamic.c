// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands of dynamic mode. */
#include "bgpd-plugin/config/cli.h"

#include "bgpd-plugin/config/cli_dynamic_clippy.c"

/* clang-format off */
DEFPY_YANG(fabric_combine, fabric_combine_cmd,
	   "[no] bgp fabric combine ![<bottleneck|sum>$rule]",
	   NO_STR BGP_FABRIC_STR
	   "How Path Bandwidth is built along a path\n"
	   "A path is as good as its worst link (default)\n"
	   "Each link adds its weighted quality\n")
{
	return weft_edit_leaf(vty, no, NULL, "combine", rule);
}

DEFPY_YANG(fabric_link_weight, fabric_link_weight_cmd,
	   "[no] bgp fabric link-weight <uplink|downlink>$link ![(0-100)$weight]",
	   NO_STR BGP_FABRIC_STR
	   "What a link's quality is multiplied by, under \"combine sum\"\n"
	   "In our own forwarding\n"
	   "In what we advertise\n"
	   "Weight (default 1)\n")
{
	return weft_edit_leaf(vty, no, "link-weight", link, weight_str);
}

DEFPY_YANG(fabric_path_bandwidth, fabric_path_bandwidth_cmd,
	   "[no] bgp fabric path-bandwidth ![type (0-255)$type sub-type (0-255)$subtype]",
	   NO_STR BGP_FABRIC_STR
	   "The code point of the Path Bandwidth community\n"
	   "Its first octet\n" "Type (default 132, which is 0x84)\n"
	   "Its second octet\n" "Sub-type (default 1)\n")
{
	struct weft_edit edit = weft_edit_begin(vty, no);

	weft_edit_remove(&edit, "path-bandwidth");
	weft_edit_set(&edit, "path-bandwidth/type", type_str);
	weft_edit_set(&edit, "path-bandwidth/sub-type", subtype_str);
	return weft_edit_commit(&edit);
}

DEFPY_YANG(fabric_sensing, fabric_sensing_cmd,
	   "[no] bgp fabric sensing <sample$what ![(10-10000)$value]|half-life$what ![(0-60000)$value]"
	   "|announce$what ![(100-60000)$value]|dead-band$what ![(0-500)$value]>",
	   NO_STR BGP_FABRIC_STR
	   "How ports are measured\n"
	   "The time between samples\n" "Milliseconds\n"
	   "The age at which a sample counts half\n" "Milliseconds\n"
	   "The least time between announcements\n" "Milliseconds\n"
	   "A smaller change of congestion is not announced\n" "Permille\n")
{
	return weft_edit_leaf(vty, no, "sensing", what, value_str);
}

DEFPY_YANG(fabric_factor, fabric_factor_cmd,
	   "[no] bgp fabric factor <utilization|queue|latency|pause|ecn>$factor"
	   " ![weight (0-100)$weight [low (0-4294967295)$low high (0-4294967295)$high]]",
	   NO_STR BGP_FABRIC_STR
	   "One of the measures that make up congestion\n"
	   "In percent of the port's speed\n" "In bytes\n" "In nanoseconds\n"
	   "PFC, in percent of the time\n" "Marks, in percent of the packets\n"
	   "The most that it takes from a link's quality\n" "Percent\n"
	   "Up to here it takes nothing\n" "Threshold, in the factor's unit\n"
	   "From here on it takes all that it can\n" "Threshold, in the factor's unit\n")
{
	struct weft_edit edit = weft_edit_begin(vty, no);

	weft_edit_enter(&edit, "factor", "name", factor);
	weft_edit_set(&edit, "weight", weight_str);
	weft_edit_set(&edit, "low", low_str);
	weft_edit_set(&edit, "high", high_str);
	return weft_edit_commit(&edit);
}

DEFPY_YANG(fabric_control, fabric_control_cmd,
	   "[no] bgp fabric control <gain$what ![(1-100)$value]|step$what ![(1-100)$value]"
	   "|floor$what ![(1-100)$value]|calm$what ![(0-1000)$value]>",
	   NO_STR BGP_FABRIC_STR
	   "How weights are corrected, once a second\n"
	   "How much of a path's excess load one step removes\n" "Percent\n"
	   "The most that one step changes a weight by\n" "Percent\n"
	   "The part of its capacity share that a path keeps\n" "Percent\n"
	   "Congestion up to this is no reason to steer\n" "Permille\n")
{
	return weft_edit_leaf(vty, no, "control", what, value_str);
}

DEFPY_YANG(fabric_placement, fabric_placement_cmd,
	   "[no] bgp fabric placement force ![<(1-3600000)$force|never$never>]",
	   NO_STR BGP_FABRIC_STR
	   "Moving large flows\n"
	   "Move one that leaves no gap, although that may reorder its packets\n"
	   "After this many milliseconds (default 500)\n"
	   "Never reorder: move flows only in their gaps\n")
{
	return weft_edit_leaf(vty, no, "placement", "force", never ?: force_str);
}

DEFPY_YANG(fabric_spray, fabric_spray_cmd,
	   "[no] bgp fabric spray [dscp (0-63)$dscp]",
	   NO_STR BGP_FABRIC_STR
	   "Spread packet by packet, by the weights, for NICs that tolerate reordering\n"
	   "Only packets with one DSCP\n" "DSCP\n")
{
	struct weft_edit edit = weft_edit_begin(vty, no);

	weft_edit_set(&edit, "spray", "");
	weft_edit_set(&edit, "spray/dscp", dscp_str);
	return weft_edit_commit(&edit);
}

#define CAPTURE_HELP NO_STR BGP_FABRIC_STR "Packets that are delayed too long, in dynamic mode\n"

DEFPY_YANG(fabric_capture, fabric_capture_cmd,
	   "[no] bgp fabric capture <threshold$what ![(1-4000000)$value]|rate$what ![(1-10000)$value]>",
	   CAPTURE_HELP
	   "Capture those that are delayed longer than this\n" "Microseconds\n"
	   "The most to capture\n" "Packets a second (default 100)\n")
{
	return weft_edit_leaf(vty, no, "capture", what, value_str);
}

DEFPY_YANG(fabric_collector, fabric_collector_cmd,
	   "[no] bgp fabric capture collector ![<A.B.C.D|X:X::X:X>$address [port (1-65535)$port]]",
	   CAPTURE_HELP
	   "Send them as sFlow\n" "IPv4 address\n" "IPv6 address\n"
	   "Its UDP port\n" "Port (default 6343)\n")
{
	struct weft_edit edit = weft_edit_begin(vty, no);

	weft_edit_remove(&edit, "collector");
	weft_edit_set(&edit, "collector/address", address_str);
	weft_edit_set(&edit, "collector/port", port_str);
	return weft_edit_commit(&edit);
}
/* clang-format on */

void weft_write_collector(struct vty *vty, const struct lyd_node *node, bool defaults)
{
	vty_out(vty, " bgp fabric capture collector %s", yang_dnode_get_string(node, "address"));
	if (yang_dnode_exists(node, "port"))
		vty_out(vty, " port %s", yang_dnode_get_string(node, "port"));
	vty_out(vty, "\n");
}

void weft_cli_dynamic_init(void)
{
	install_element(BGP_NODE, &fabric_combine_cmd);
	install_element(BGP_NODE, &fabric_link_weight_cmd);
	install_element(BGP_NODE, &fabric_path_bandwidth_cmd);
	install_element(BGP_NODE, &fabric_sensing_cmd);
	install_element(BGP_NODE, &fabric_factor_cmd);
	install_element(BGP_NODE, &fabric_control_cmd);
	install_element(BGP_NODE, &fabric_placement_cmd);
	install_element(BGP_NODE, &fabric_spray_cmd);
	install_element(BGP_NODE, &fabric_capture_cmd);
	install_element(BGP_NODE, &fabric_collector_cmd);
}
