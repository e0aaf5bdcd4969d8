// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/config/cli.h"
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/config/northbound.h"

#define BAD_NAME "That name is too long, or has both kinds of quotation mark"

void weft_edit_refuse(struct weft_edit *edit, const char *format, ...)
{
	struct va_format inner = { .fmt = format };
	va_list arguments;

	va_start(arguments, format);
	inner.va = &arguments;
	if (!edit->failed)
		vty_out(edit->vty, "%% %pVA\n", &inner);
	va_end(arguments);
	edit->failed = true;
}

struct weft_edit weft_edit_begin(struct vty *vty, bool removing)
{
	struct weft_edit edit = { .vty = vty, .bgp = VTY_GET_CONTEXT(bgp), .removing = removing };

	/* A file's lines are normally committed in bulk, where one bad line loses the others. */
	nb_cli_pending_commit_check(vty);
	if (!edit.bgp)
		weft_edit_refuse(&edit, "This BGP instance has been deleted");
	else if (!weft_xpath(edit.xpath, edit.bgp, NULL))
		weft_edit_refuse(&edit, BAD_NAME);
	return edit;
}

void weft_edit_enter(struct weft_edit *edit, const char *list, const char *key, const char *name)
{
	if (!weft_xpath_append(edit->xpath, list, key, name))
		weft_edit_refuse(edit, BAD_NAME);
}

void weft_edit_enter_prefix(struct weft_edit *edit, const char *list, const char *key,
			    const struct prefix *prefix)
{
	char text[PREFIX_STRLEN];
	struct prefix network;

	prefix_copy(&network, prefix);
	apply_mask(&network);
	weft_edit_enter(edit, list, key, prefix2str(&network, text, sizeof(text)));
}

void weft_edit_enter_neighbor(struct weft_edit *edit, const char *neighbor)
{
	const struct peer *peer;
	union sockunion address;
	char text[SU_ADDRSTRLEN];

	/* frr-reload may delete the neighbour first, so a removal does not look it up. */
	if (!edit->removing) {
		peer = edit->failed ? NULL : peer_and_group_lookup_vty(edit->vty, neighbor);
		edit->failed |= !peer;
		neighbor = peer ? weft_peer_name(peer) : neighbor;
	} else if (!str2sockunion(neighbor, &address)) {
		neighbor = sockunion2str(&address, text, sizeof(text));
	}
	weft_edit_enter(edit, "neighbor", "name", neighbor);
}

struct lyd_node *weft_edit_node(const struct weft_edit *edit)
{
	return edit->failed ? NULL
			    : yang_dnode_get(edit->vty->candidate_config->dnode, edit->xpath);
}

void weft_edit_remove(struct weft_edit *edit, const char *path)
{
	struct lyd_node *node = weft_edit_node(edit);

	if (node)
		lyd_free_tree(strmatch(path, ".") ? node : yang_dnode_get(node, path));
}

void weft_edit_set(struct weft_edit *edit, const char *path, const char *value)
{
	struct yang_data data = { .value = (char *)value };

	if (edit->removing || !value) {
		weft_edit_remove(edit, path);
		return;
	}
	snprintfrr(data.xpath, sizeof(data.xpath), strmatch(path, ".") ? "%s" : "%s/%s",
		   edit->xpath, path);
	if (!edit->failed && nb_candidate_edit(edit->vty->candidate_config, NULL, NB_OP_MODIFY,
					       data.xpath, NULL, &data) != NB_OK)
		weft_edit_refuse(edit, "That is not a valid value: %pSE", value);
}

void weft_edit_set_flag(struct weft_edit *edit, const char *path, bool on)
{
	weft_edit_set(edit, path, on ? "true" : NULL);
}

/* An entry that has nothing but its key left would still count against the limits. */
static void remove_if_empty(struct lyd_node *entry)
{
	const struct lyd_node *child;

	if (!entry || entry->schema->nodetype != LYS_LIST || strmatch(LYD_NAME(entry), "instance"))
		return;
	LY_LIST_FOR (lyd_child(entry), child)
		if (!lysc_is_key(child->schema) && !yang_dnode_is_default(child, NULL) &&
		    !strmatch(LYD_NAME(child), "by-name") &&
		    !strmatch(LYD_NAME(child), "former-name"))
			return;
	lyd_free_tree(entry);
}

int weft_edit_commit(struct weft_edit *edit)
{
	if (edit->failed) {
		nb_config_replace(edit->vty->candidate_config, running_config, true);
		return CMD_WARNING_CONFIG_FAILED;
	}
	if (edit->removing) {
		remove_if_empty(weft_edit_node(edit));
		weft_config_hold(edit->bgp);
	}
	return nb_cli_apply_changes_clear_pending(edit->vty, NULL);
}

int weft_edit_leaf(struct vty *vty, bool removing, const char *parent, const char *leaf,
		   const char *value)
{
	struct weft_edit edit = weft_edit_begin(vty, removing);
	char path[64];

	snprintf(path, sizeof(path), "%s%s%s", parent ?: "", parent ? "/" : "", leaf);
	weft_edit_set(&edit, path, value);
	return weft_edit_commit(&edit);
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

void weft_write_inner_leaf(struct vty *vty, const struct lyd_node *node, bool defaults)
{
	vty_out(vty, " bgp fabric %s %s %s\n", LYD_NAME(lyd_parent(node)), LYD_NAME(node),
		lyd_get_value(node));
}

void weft_write_leaves(struct vty *vty, const struct lyd_node *node, bool defaults)
{
	const struct lyd_node *leaf;

	vty_out(vty, " bgp fabric %s", LYD_NAME(node));
	LY_LIST_FOR (lyd_child(node), leaf) {
		if (!lysc_is_key(leaf->schema))
			vty_out(vty, " %s", LYD_NAME(leaf));
		vty_out(vty, " %s", lyd_get_value(leaf));
	}
	vty_out(vty, "\n");
}
