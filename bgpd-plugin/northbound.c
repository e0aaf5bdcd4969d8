// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/northbound.h"

#include "lib/northbound_cli.h"

#include "bgpd-plugin/cli.h"
#include "bgpd-plugin/config.h"
#include "bgpd-plugin/refresh.h"

#define INSTANCE "/weft:fabric/instance"

static bool append_entry(char xpath[XPATH_MAXLEN], const char *list, const char *key,
			 const char *name)
{
	char quote = strchr(name, '\'') ? '"' : '\'';
	size_t used = strlen(xpath);

	/* Half the room is kept for the paths below the entry. */
	return !strchr(name, quote) &&
	       used + snprintf(xpath + used, XPATH_MAXLEN - used, "%s[%s=%c%s%c]", list, key, quote,
			       name, quote) <
		       XPATH_MAXLEN / 2;
}

bool weft_xpath(char xpath[XPATH_MAXLEN], const struct bgp *bgp, const char *neighbor)
{
	xpath[0] = '\0';
	return append_entry(xpath, INSTANCE, "vrf", weft_vrf_name(bgp)) &&
	       (!neighbor || append_entry(xpath, "/neighbor", "name", neighbor));
}

static struct lyd_node *running_node(const struct bgp *bgp, const char *neighbor)
{
	char xpath[XPATH_MAXLEN];

	if (!weft_xpath(xpath, bgp, neighbor))
		return NULL;
	return yang_dnode_get(running_config->dnode, xpath);
}

void weft_northbound_prune(const struct bgp *bgp, const char *neighbor)
{
	const struct lyd_node *node = bm->terminating ? NULL : running_node(bgp, neighbor);
	struct nb_context context = { .client = NB_CLIENT_CLI };
	char xpath[XPATH_MAXLEN], error[256] = "";

	if (!node)
		return;

	/* From the CLI's own candidate, or its next commit would bring the entry back. */
	yang_dnode_get_path(node, xpath, sizeof(xpath));
	nb_candidate_edit(vty_shared_candidate_config, node->schema->priv, NB_OP_DESTROY, xpath,
			  NULL, NULL);
	if (nb_candidate_commit(context, vty_shared_candidate_config, true, NULL, NULL, error,
				sizeof(error)) != NB_OK)
		zlog_warn("weft: cannot remove %s: %s", xpath, error);
}

int weft_northbound_write(struct bgp *bgp, struct vty *vty)
{
	const struct lyd_node *instance = running_node(bgp, NULL);

	if (instance)
		nb_cli_show_dnode_cmds(vty, instance, false);
	return 0;
}

static struct bgp *bgp_of(const struct lyd_node *instance)
{
	const char *vrf = yang_dnode_get_string(instance, "vrf");

	return strmatch(vrf, VRF_DEFAULT_NAME) ? bgp_get_default() : bgp_lookup_by_name(vrf);
}

static int instance_create(struct nb_cb_create_args *args)
{
	if (args->event != NB_EV_VALIDATE || bgp_of(args->dnode))
		return NB_OK;
	snprintf(args->errmsg, args->errmsg_len, "There is no BGP instance in that VRF");
	return NB_ERR_VALIDATION;
}

static int instance_destroy(struct nb_cb_destroy_args *args)
{
	if (args->event == NB_EV_APPLY) {
		weft_config_forget(bgp_of(args->dnode));
		weft_refresh_all();
	}
	return NB_OK;
}

static void instance_apply(struct nb_cb_apply_finish_args *args)
{
	const struct bgp *bgp = bgp_of(args->dnode);

	if (bgp) {
		weft_config_read(bgp, args->dnode);
		weft_refresh_all();
	}
}

/*
 * An instance is read whole once a commit is through, so that nothing ever runs on half a change.
 * The northbound still insists on callbacks for each node.
 */
static int created(struct nb_cb_create_args *args)
{
	return NB_OK;
}

static int modified(struct nb_cb_modify_args *args)
{
	return NB_OK;
}

static int destroyed(struct nb_cb_destroy_args *args)
{
	return NB_OK;
}

/* clang-format off */
#define NODE(path, ...) { .xpath = INSTANCE path, .cbs = { __VA_ARGS__ } }
#define LEAF(path, ...) NODE(path, .modify = modified, __VA_ARGS__)
#define ENTRY(path, ...) NODE(path, .create = created, .destroy = destroyed, __VA_ARGS__)

const struct frr_yang_module_info weft_yang_info = {
	.name = "weft",
	.nodes = {
		NODE("", .create = instance_create, .destroy = instance_destroy,
		     .apply_finish = instance_apply),
		ENTRY("/steering", .cli_show = weft_write_mode),
		LEAF("/steering/mode"),
		LEAF("/steering/observe"),
		LEAF("/missing-bandwidth", .cli_show = weft_write_leaf),
		LEAF("/downlink-bandwidth", .cli_show = weft_write_flag),
		NODE("/bucket-move", .cli_show = weft_write_leaves),
		LEAF("/bucket-move/gap"),
		LEAF("/bucket-move/force"),
		ENTRY("/neighbor"),
		ENTRY("/neighbor/bandwidth", .cli_show = weft_write_bandwidth),
		LEAF("/neighbor/bandwidth/action"),
		LEAF("/neighbor/bandwidth/divide"),
		LEAF("/neighbor/bandwidth/non-transitive"),
		LEAF("/neighbor/bandwidth/scale"),
		{ .xpath = NULL },
	},
};
/* clang-format on */
