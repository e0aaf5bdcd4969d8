// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands that choose a mode, and those of capacity mode, which every mode builds on. */
#include "bgpd-plugin/config/cli.h"
#include "bgpd-plugin/config/config.h"

#include "bgpd-plugin/config/cli_capacity_clippy.c"

/* clang-format off */
DEFPY_YANG(fabric_mode, fabric_mode_cmd,
	   "[no] bgp fabric mode ![<capacity|dynamic|static>$mode [observe$observe]]",
	   NO_STR BGP_FABRIC_STR
	   "How traffic is spread over the paths to a prefix\n"
	   "By the bandwidth of each path\n"
	   "By that, and by how loaded each path is\n"
	   "Each NIC keeps to one uplink\n"
	   "Compute and show, but change nothing except to keep tenants apart\n")
{
	struct weft_edit edit = weft_edit_begin(vty, no);

	if (no)
		weft_config_hold_mode(edit.bgp);
	weft_edit_remove(&edit, "steering");
	weft_edit_set(&edit, "steering/mode", mode);
	weft_edit_set_flag(&edit, "steering/observe", observe);
	return weft_edit_commit(&edit);
}

DEFPY_YANG(fabric_missing_bandwidth, fabric_missing_bandwidth_cmd,
	   "[no] bgp fabric missing-bandwidth ![<equal|average|skip>$policy]",
	   NO_STR BGP_FABRIC_STR
	   "When only some neighbors advertise a bandwidth for a prefix\n"
	   "Ignore all of them, and go by link speed (default)\n"
	   "Give the others the mean of those that do\n"
	   "Send the others no traffic\n")
{
	return weft_edit_leaf(vty, no, NULL, "missing-bandwidth", policy);
}

DEFPY_YANG(fabric_downlink_bandwidth, fabric_downlink_bandwidth_cmd,
	   "[no] bgp fabric downlink-bandwidth",
	   NO_STR BGP_FABRIC_STR
	   "Advertise our own prefixes with the speed of their port, for dual-homed hosts\n")
{
	return weft_edit_leaf(vty, no, NULL, "downlink-bandwidth", "true");
}

DEFPY_YANG(fabric_port, fabric_port_cmd,
	   "[no] bgp fabric port IFNAME$name ![bandwidth (1-100000000)$mbits]",
	   NO_STR BGP_FABRIC_STR
	   "A port that is faster than an interface's bandwidth can be\n" "Interface\n"
	   "Its speed\n" "Megabits per second\n")
{
	struct weft_edit edit = weft_edit_begin(vty, no);

	if (strlen(name) >= IFNAMSIZ)
		weft_edit_refuse(&edit, "%s is too long for an interface", name);
	weft_edit_enter(&edit, "port", "name", name);
	weft_edit_set(&edit, "bandwidth", mbits_str);
	return weft_edit_commit(&edit);
}

DEFPY_YANG(fabric_bucket_move, fabric_bucket_move_cmd,
	   "[no] bgp fabric bucket-move ![gap (0-10000000)$gap force (0-3600000)$force]",
	   NO_STR BGP_FABRIC_STR
	   "When a bucket of flows may move between two live paths\n"
	   "Once it has been idle this long\n"
	   "Microseconds (default 500)\n"
	   "Or once it has waited this long for such a gap\n"
	   "Milliseconds (default 1000)\n")
{
	struct weft_edit edit = weft_edit_begin(vty, no);

	weft_edit_set(&edit, "bucket-move/gap", gap_str);
	weft_edit_set(&edit, "bucket-move/force", force_str);
	return weft_edit_commit(&edit);
}

DEFPY_YANG(fabric_link_health, fabric_link_health_cmd,
	   "[no] bgp fabric link-health floor ![(0-100)$percent]",
	   NO_STR BGP_FABRIC_STR
	   "Draining links that lose packets or keep flapping\n"
	   "The least of a route's or a color's capacity that stays in use\n"
	   "Percent (default 50); with 100, nothing is drained\n")
{
	return weft_edit_leaf(vty, no, "link-health", "floor", percent_str);
}

DEFPY_YANG(neighbor_fabric_bandwidth, neighbor_fabric_bandwidth_cmd,
	   "[no] neighbor <A.B.C.D|X:X::X:X|WORD>$neighbor fabric-bandwidth"
	   " ![<regenerate|keep|remove>$action"
	   " [{divide$divide|non-transitive$non_transitive|scale (1-1000000)$scale}]]",
	   NO_STR NEIGHBOR_STR NEIGHBOR_ADDR_STR2
	   "The Link Bandwidth community sent to this neighbor\n"
	   "What this router can carry to the prefix (default)\n"
	   "The best path's value\n"
	   "None\n"
	   "Split the value among the sessions that have this option, by link speed\n"
	   "Send the non-transitive type\n"
	   "Send a fraction of the value, to a neighbor that misreads large ones\n"
	   "Divisor\n")
{
	struct weft_edit edit = weft_edit_begin(vty, no);

	weft_edit_enter_neighbor(&edit, neighbor);
	weft_edit_remove(&edit, "bandwidth");
	weft_edit_set(&edit, "bandwidth/action", action);
	weft_edit_set_flag(&edit, "bandwidth/divide", divide);
	weft_edit_set_flag(&edit, "bandwidth/non-transitive", non_transitive);
	weft_edit_set(&edit, "bandwidth/scale", scale_str);
	return weft_edit_commit(&edit);
}
/* clang-format on */

void weft_write_mode(struct vty *vty, const struct lyd_node *node, bool defaults)
{
	vty_out(vty, " bgp fabric mode %s%s\n", yang_dnode_get_string(node, "mode"),
		yang_dnode_get_bool(node, "observe") ? " observe" : "");
}

void weft_write_bandwidth(struct vty *vty, const struct lyd_node *node, bool defaults)
{
	uint32_t scale = yang_dnode_get_uint32(node, "scale");

	vty_out(vty, " neighbor %s fabric-bandwidth %s%s%s", yang_dnode_get_string(node, "../name"),
		yang_dnode_get_string(node, "action"),
		yang_dnode_get_bool(node, "divide") ? " divide" : "",
		yang_dnode_get_bool(node, "non-transitive") ? " non-transitive" : "");
	if (scale > 1)
		vty_out(vty, " scale %u", scale);
	vty_out(vty, "\n");
}

void weft_cli_capacity_init(void)
{
	install_element(BGP_NODE, &fabric_mode_cmd);
	install_element(BGP_NODE, &fabric_missing_bandwidth_cmd);
	install_element(BGP_NODE, &fabric_downlink_bandwidth_cmd);
	install_element(BGP_NODE, &fabric_port_cmd);
	install_element(BGP_NODE, &fabric_bucket_move_cmd);
	install_element(BGP_NODE, &fabric_link_health_cmd);
	install_element(BGP_NODE, &neighbor_fabric_bandwidth_cmd);
}
