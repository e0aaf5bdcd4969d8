// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands of static mode. */
#include "bgpd-plugin/config/cli.h"
#include "core/pins.h"

#include "bgpd-plugin/config/cli_static_clippy.c"

#define TENANT_HELP                                                    \
	BGP_FABRIC_STR "Hosts that reach each other and nobody else\n" \
		       "Its name\n"

static void set_uplinks(struct weft_edit *edit, struct cmd_token *words[], int count)
{
	char path[64];

	weft_edit_remove(edit, "uplinks");
	if (count > WEFT_MAX_UPLINKS)
		weft_edit_refuse(edit, "There can be no more than %d uplinks", WEFT_MAX_UPLINKS);

	for (int i = 0; i < count && !edit->removing && !edit->failed; i++) {
		if (strlen(words[i]->arg) >= IFNAMSIZ)
			weft_edit_refuse(edit, "%s is too long for an interface", words[i]->arg);
		for (int j = 0; j < i; j++)
			if (strmatch(words[i]->arg, words[j]->arg))
				weft_edit_refuse(edit, "%s is listed twice", words[i]->arg);
		snprintf(path, sizeof(path), "uplinks/interface[position='%d']/name", i);
		weft_edit_set(edit, path, words[i]->arg);
	}
}

/* clang-format off */
#define UPLINKS_HELP BGP_FABRIC_STR "All the ports to the spines, in the order that downlinks are pinned to them\n"

DEFPY_YANG(fabric_uplinks, fabric_uplinks_cmd,
	   "[no] bgp fabric uplinks IFNAME...",
	   NO_STR UPLINKS_HELP "Interfaces\n")
{
	struct weft_edit edit = weft_edit_begin(vty, no);
	int keywords = no ? 4 : 3;

	set_uplinks(&edit, argv + keywords, argc - keywords);
	return weft_edit_commit(&edit);
}

DEFPY_YANG(no_fabric_uplinks, no_fabric_uplinks_cmd,
	   "no bgp fabric uplinks",
	   NO_STR UPLINKS_HELP)
{
	return weft_edit_leaf(vty, true, NULL, "uplinks", NULL);
}

DEFPY_YANG(fabric_tenant, fabric_tenant_cmd,
	   "[no] bgp fabric tenant NAME$name <route-target$what ![ASN:NN$value]|vrf$what ![NAME$value]>",
	   NO_STR TENANT_HELP
	   "The tag on its host routes, which is the same on every leaf\n" "Route target\n"
	   "Keep its routes in a VRF's table\n" "The VRF's name\n")
{
	struct weft_edit edit = weft_edit_begin(vty, no);

	weft_edit_enter(&edit, "tenant", "name", name);
	weft_edit_set(&edit, what, value);
	return weft_edit_commit(&edit);
}

DEFPY_YANG(fabric_tenant_source, fabric_tenant_source_cmd,
	   "[no] bgp fabric tenant NAME$name source <A.B.C.D/M|X:X::X:X/M>$source",
	   NO_STR TENANT_HELP
	   "Addresses of its hosts; may be repeated\n" "IPv4 prefix\n" "IPv6 prefix\n")
{
	struct weft_edit edit = weft_edit_begin(vty, no), leaf;

	weft_edit_enter(&edit, "tenant", "name", name);
	leaf = edit;
	weft_edit_enter_prefix(&leaf, "source", ".", source);
	weft_edit_set(&leaf, ".", "");
	edit.failed = leaf.failed;
	return weft_edit_commit(&edit);
}

DEFPY_YANG(no_fabric_tenant, no_fabric_tenant_cmd,
	   "no bgp fabric tenant NAME$name",
	   NO_STR TENANT_HELP)
{
	struct weft_edit edit = weft_edit_begin(vty, true);

	weft_edit_enter(&edit, "tenant", "name", name);
	weft_edit_remove(&edit, ".");
	return weft_edit_commit(&edit);
}

DEFPY_YANG(fabric_pin, fabric_pin_cmd,
	   "[no] bgp fabric pin <A.B.C.D/M|X:X::X:X/M>$source ![uplink IFNAME$uplink]",
	   NO_STR BGP_FABRIC_STR
	   "Choose the uplink of some sources, instead of by their port\n"
	   "IPv4 prefix\n" "IPv6 prefix\n"
	   "One of the uplinks\n" "Interface\n")
{
	struct weft_edit edit = weft_edit_begin(vty, no);

	weft_edit_enter_prefix(&edit, "pin", "source", source);
	weft_edit_set(&edit, "uplink", uplink);
	return weft_edit_commit(&edit);
}

DEFPY_YANG(fabric_pin_fallback, fabric_pin_fallback_cmd,
	   "[no] bgp fabric pin-fallback ![<all|affected>$policy]",
	   NO_STR BGP_FABRIC_STR
	   "Which pins let go of a prefix that one live uplink has no path to\n"
	   "All of them (default)\n"
	   "Only those to that uplink\n")
{
	return weft_edit_leaf(vty, no, NULL, "pin-fallback", policy);
}

DEFPY_YANG(fabric_hosts, fabric_hosts_cmd,
	   "[no] bgp fabric hosts <limit$what ![(1-16384)$value]|probe$what ![(1-3600)$value]>",
	   NO_STR BGP_FABRIC_STR
	   "Learning tenants' hosts from ARP and ND\n"
	   "The most host routes for one port\n" "Routes (default 256)\n"
	   "How often a quiet host is probed\n" "Seconds (default 10)\n")
{
	return weft_edit_leaf(vty, no, "hosts", what, value_str);
}
/* clang-format on */

void weft_write_uplinks(struct vty *vty, const struct lyd_node *node, bool defaults)
{
	const struct lyd_node *uplink;

	vty_out(vty, " bgp fabric uplinks");
	LY_LIST_FOR (lyd_child(node), uplink)
		vty_out(vty, " %s", yang_dnode_get_string(uplink, "name"));
	vty_out(vty, "\n");
}

void weft_write_tenant_leaf(struct vty *vty, const struct lyd_node *node, bool defaults)
{
	vty_out(vty, " bgp fabric tenant %s %s %s\n", yang_dnode_get_string(node, "../name"),
		LYD_NAME(node), lyd_get_value(node));
}

void weft_cli_static_init(void)
{
	install_element(BGP_NODE, &fabric_uplinks_cmd);
	install_element(BGP_NODE, &no_fabric_uplinks_cmd);
	install_element(BGP_NODE, &fabric_tenant_cmd);
	install_element(BGP_NODE, &fabric_tenant_source_cmd);
	install_element(BGP_NODE, &no_fabric_tenant_cmd);
	install_element(BGP_NODE, &fabric_pin_cmd);
	install_element(BGP_NODE, &fabric_pin_fallback_cmd);
	install_element(BGP_NODE, &fabric_hosts_cmd);
}
