// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands of coloured fabrics. A colour is stored as it was written, by name or by number. */
#include "bgpd-plugin/config/cli.h"
#include "bgpd-plugin/config/read.h"

#include "bgpd-plugin/config/cli_colors_clippy.c"

#define COLOR_HELP "A color's name, or its number (1-4294967295)\n"

/* Returns NULL if the colour has no name. */
static const char *name_of(const struct lyd_node *instance, const char *number)
{
	return lyd_get_value(yang_dnode_getf(instance, "color-name[number='%s']/name", number));
}

static bool had_name(const struct lyd_node *policy, const char *name)
{
	return yang_dnode_exists(policy, "former-name") &&
	       strmatch(yang_dnode_get_string(policy, "former-name"), name);
}

/* frr-reload removes a name first, and then the policies that were written with it. */
static void remember_name(struct lyd_node *instance, const char *number, const char *name)
{
	struct lyd_node *policy;

	for_each_child (policy, instance, "color") {
		if (strmatch(yang_dnode_get_string(policy, "number"), number))
			lyd_new_path(policy, NULL, "former-name", name, LYD_NEW_PATH_UPDATE, NULL);
		else if (had_name(policy, name))
			lyd_free_tree(yang_dnode_get(policy, "former-name"));
	}
}

static uint32_t color_once_named(const struct lyd_node *instance, const char *name)
{
	const struct lyd_node *policy;

	for_each_child (policy, instance, "color")
		if (had_name(policy, name))
			return yang_dnode_get_uint32(policy, "number");
	return 0;
}

/* Lines that use a name which is going keep their colour, by its number. */
static void replace_name(struct lyd_node *instance, const char *number)
{
	const char *name = name_of(instance, number);
	struct lyd_node *node;

	if (!name)
		return;

	remember_name(instance, number, name);
	LYD_TREE_DFS_BEGIN(instance, node)
	{
		const char *leaf = LYD_NAME(node);

		if (node->schema->nodetype == LYS_LEAF && strmatch(lyd_get_value(node), name) &&
		    (strmatch(leaf, "color") || strmatch(leaf, "backup") ||
		     strmatch(leaf, "fallback")))
			lyd_change_term(node, number);
		LYD_TREE_DFS_END(instance, node);
	}
}

static int set_policy(struct weft_edit *edit, const char *color, const char *leaf,
		      const char *value)
{
	uint32_t resolved = weft_color_resolve(weft_edit_node(edit), color);
	char number[16];

	if (!resolved && edit->removing)
		resolved = color_once_named(weft_edit_node(edit), color);
	if (!resolved && edit->removing)
		return weft_edit_commit(edit);
	if (!resolved)
		weft_edit_refuse(edit, WEFT_NOT_A_COLOR, color);

	snprintf(number, sizeof(number), "%u", resolved);
	weft_edit_enter(edit, "color", "number", number);
	weft_edit_set(edit, leaf, value);
	if (!edit->removing)
		weft_edit_set_flag(edit, "by-name", !all_digit(color));
	return weft_edit_commit(edit);
}

/* The parser takes any start of a keyword for that keyword, even if it is a colour's name. */
static const char *name_or_keyword(const struct weft_edit *edit, int argc, struct cmd_token *argv[],
				   const char *parsed)
{
	for (int i = 0; i < argc; i++)
		if (argv[i]->text == parsed &&
		    weft_color_resolve(weft_edit_node(edit), argv[i]->arg))
			return argv[i]->arg;
	return parsed;
}

/* clang-format off */
DEFPY_YANG(fabric_color_name, fabric_color_name_cmd,
	   "[no] bgp fabric color COLOR$color name ![NAME$name]",
	   NO_STR BGP_FABRIC_STR "A logical fabric\n" COLOR_HELP "Give it a name\n" "Name\n")
{
	struct weft_edit edit = weft_edit_begin(vty, no);
	struct lyd_node *instance = weft_edit_node(&edit);
	uint32_t resolved = weft_color_resolve(instance, color);
	char number[16];

	snprintf(number, sizeof(number), "%u", resolved);
	if (!resolved)
		weft_edit_refuse(&edit, "A color's number is from 1 to 4294967295");
	if (!edit.failed && instance && (no || weft_color_resolve(instance, name) != resolved))
		replace_name(instance, number);
	weft_edit_enter(&edit, "color-name", "number", number);
	weft_edit_set(&edit, "name", name);
	return weft_edit_commit(&edit);
}

DEFPY_YANG(fabric_color, fabric_color_cmd,
	   "[no] bgp fabric color COLOR$color <fallback ![<any|drop|COLOR>$fallback]|exclusive$exclusive>",
	   NO_STR BGP_FABRIC_STR "A logical fabric\n" COLOR_HELP
	   "Where its traffic goes when it has no path\n"
	   "To every color that is not exclusive (default)\n" "Nowhere\n" COLOR_HELP
	   "It is never a default, and never part of \"fallback any\"\n")
{
	struct weft_edit edit = weft_edit_begin(vty, no);

	if (exclusive)
		return set_policy(&edit, color, "exclusive", "true");
	return set_policy(&edit, color, "fallback", name_or_keyword(&edit, argc, argv, fallback));
}

DEFPY_YANG(fabric_color_capability, fabric_color_capability_cmd,
	   "[no] bgp fabric color-capability ![(239-254)$code]",
	   NO_STR BGP_FABRIC_STR
	   "The OPEN capability that carries a strict session's color\n" "Code (default 240)\n")
{
	return weft_edit_leaf(vty, no, NULL, "color-capability", code_str);
}

DEFPY_YANG(neighbor_fabric_color, neighbor_fabric_color_cmd,
	   "[no] neighbor <A.B.C.D|X:X::X:X|WORD>$neighbor fabric-color ![COLOR$color [strict$strict]]",
	   NO_STR NEIGHBOR_STR NEIGHBOR_ADDR_STR2
	   "Send and use only the routes of one color, and those of none\n" COLOR_HELP
	   "Refuse the session unless the neighbor's OPEN has the same color\n")
{
	struct weft_edit edit = weft_edit_begin(vty, no);

	weft_edit_enter_neighbor(&edit, neighbor);
	weft_edit_remove(&edit, "session-color");
	weft_edit_set(&edit, "session-color/color", color);
	weft_edit_set_flag(&edit, "session-color/strict", strict);
	return weft_edit_commit(&edit);
}

DEFPY_YANG(fabric_advertise, fabric_advertise_cmd,
	   "[no] bgp fabric advertise <A.B.C.D/M|X:X::X:X/M>$prefix"
	   " ![color <all|COLOR>$color [backup <all|COLOR>$backup]]",
	   NO_STR BGP_FABRIC_STR
	   "Color our own prefixes\n"
	   "IPv4 prefix, with those inside it\n" "IPv6 prefix, with those inside it\n"
	   "The primary color\n" "Each session's own\n" COLOR_HELP
	   "For when the primary has no path\n" "Every other color\n" COLOR_HELP)
{
	struct weft_edit edit = weft_edit_begin(vty, no);

	color = name_or_keyword(&edit, argc, argv, color);
	backup = name_or_keyword(&edit, argc, argv, backup);
	weft_edit_enter_prefix(&edit, "advertise", "prefix", prefix);
	weft_edit_set(&edit, "color", color);
	weft_edit_set(&edit, "backup", backup);
	return weft_edit_commit(&edit);
}

DEFPY_YANG(fabric_class, fabric_class_cmd,
	   "[no] bgp fabric class (1-65535)$sequence ![[{source <A.B.C.D/M|X:X::X:X/M>$source"
	   "|dscp (0-63)$dscp|udp-source-port RANGE$ports|dest-qp RANGE$dest_qp"
	   "|source-qp RANGE$source_qp|vni (0-16777215)$vni}] color <auto|COLOR>$color]",
	   NO_STR BGP_FABRIC_STR
	   "Packets that take a color; the first class that matches counts\n" "Sequence number\n"
	   "By source address\n" "IPv4 prefix\n" "IPv6 prefix\n"
	   "By DSCP\n" "DSCP\n"
	   "By UDP source port\n" "LO-HI, within 0-65535\n"
	   "By RoCEv2 destination queue pair\n" "LO-HI, within 0-16777215\n"
	   "By RoCEv2 source queue pair, which only datagrams (UD) carry\n" "LO-HI, within 0-16777215\n"
	   "By VXLAN network, our own tunnels included\n" "VNI\n"
	   "Their color\n" "The one that weft-agent measures to be best, or weft-controller chooses\n"
	   COLOR_HELP)
{
	struct weft_edit edit = weft_edit_begin(vty, no);

	color = name_or_keyword(&edit, argc, argv, color);
	weft_edit_enter(&edit, "class", "sequence", sequence_str);
	weft_edit_set(&edit, "color", color);
	weft_edit_set(&edit, "source", source_str); /* libyang clears the host bits */
	weft_edit_set(&edit, "dscp", dscp_str);
	weft_edit_set(&edit, "udp-source-port", ports);
	weft_edit_set(&edit, "dest-qp", dest_qp);
	weft_edit_set(&edit, "source-qp", source_qp);
	weft_edit_set(&edit, "vni", vni_str);
	return weft_edit_commit(&edit);
}
/* clang-format on */

void weft_write_color_name(struct vty *vty, const struct lyd_node *node, bool defaults)
{
	vty_out(vty, " bgp fabric color %s name %s\n", yang_dnode_get_string(node, "number"),
		yang_dnode_get_string(node, "name"));
}

void weft_write_color(struct vty *vty, const struct lyd_node *node, bool defaults)
{
	const char *color = yang_dnode_get_string(node, "number");

	if (yang_dnode_get_bool(node, "by-name"))
		color = name_of(lyd_parent(node), color) ?: color;
	if (yang_dnode_exists(node, "fallback"))
		vty_out(vty, " bgp fabric color %s fallback %s\n", color,
			yang_dnode_get_string(node, "fallback"));
	if (yang_dnode_get_bool(node, "exclusive"))
		vty_out(vty, " bgp fabric color %s exclusive\n", color);
}

void weft_write_session_color(struct vty *vty, const struct lyd_node *node, bool defaults)
{
	vty_out(vty, " neighbor %s fabric-color %s%s\n", yang_dnode_get_string(node, "../name"),
		yang_dnode_get_string(node, "color"),
		yang_dnode_get_bool(node, "strict") ? " strict" : "");
}

void weft_cli_colors_init(void)
{
	install_element(BGP_NODE, &fabric_color_name_cmd);
	install_element(BGP_NODE, &fabric_color_cmd);
	install_element(BGP_NODE, &fabric_color_capability_cmd);
	install_element(BGP_NODE, &neighbor_fabric_color_cmd);
	install_element(BGP_NODE, &fabric_advertise_cmd);
	install_element(BGP_NODE, &fabric_class_cmd);
}
