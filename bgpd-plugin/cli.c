// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/cli.h"
#include "bgpd-plugin/northbound.h"

void weft_cli_set(struct vty *vty, const char *path, const char *value)
{
	nb_cli_enqueue_change(vty, path, value ? NB_OP_MODIFY : NB_OP_DESTROY, value);
}

void weft_cli_set_flag(struct vty *vty, const char *path, bool on)
{
	weft_cli_set(vty, path, on ? "true" : NULL);
}

void weft_cli_remove(struct vty *vty, const char *path)
{
	weft_cli_set(vty, path, NULL);
}

static int commit(struct vty *vty, const char *neighbor)
{
	VTY_DECLVAR_CONTEXT(bgp, bgp);
	char xpath[XPATH_MAXLEN];

	if (!weft_xpath(xpath, bgp, neighbor)) {
		vty_out(vty, "%% That name is too long, or has both kinds of quotation mark\n");
		return CMD_WARNING_CONFIG_FAILED;
	}
	/* A file's lines are normally committed in bulk, where one bad line loses the others. */
	nb_cli_pending_commit_check(vty);
	return nb_cli_apply_changes_clear_pending(vty, "%s", xpath);
}

int weft_cli_commit(struct vty *vty)
{
	return commit(vty, NULL);
}

int weft_cli_commit_neighbor(struct vty *vty, const char *neighbor, bool removing)
{
	const struct peer *peer;
	union sockunion address;
	char text[SU_ADDRSTRLEN];

	if (!removing) {
		peer = peer_and_group_lookup_vty(vty, neighbor);
		return peer ? commit(vty, weft_peer_name(peer)) : CMD_WARNING_CONFIG_FAILED;
	}

	/* frr-reload may delete the neighbour first, so it need not exist any more. */
	if (!str2sockunion(neighbor, &address))
		neighbor = sockunion2str(&address, text, sizeof(text));
	return commit(vty, neighbor);
}

void weft_write_leaf(struct vty *vty, const struct lyd_node *node, bool defaults)
{
	vty_out(vty, " bgp fabric %s %s\n", LYD_NAME(node), lyd_get_value(node));
}

void weft_write_flag(struct vty *vty, const struct lyd_node *node, bool defaults)
{
	vty_out(vty, " %sbgp fabric %s\n", yang_dnode_get_bool(node, NULL) ? "" : "no ",
		LYD_NAME(node));
}

void weft_write_leaves(struct vty *vty, const struct lyd_node *node, bool defaults)
{
	const struct lyd_node *leaf;

	vty_out(vty, " bgp fabric %s", LYD_NAME(node));
	LY_LIST_FOR (lyd_child(node), leaf)
		vty_out(vty, " %s %s", LYD_NAME(leaf), lyd_get_value(leaf));
	vty_out(vty, "\n");
}
