// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/config/northbound.h"

#include "lib/northbound_cli.h"

#include "bgpd-plugin/config/cli.h"
#include "bgpd-plugin/config/read.h"

#define INSTANCE "/weft:fabric/instance"

bool weft_xpath_append(char xpath[XPATH_MAXLEN], const char *list, const char *key,
		       const char *name)
{
	char quote = strchr(name, '\'') ? '"' : '\'';
	size_t used = strlen(xpath);

	/* Half the room is kept for the paths below the entry. */
	return !strchr(name, quote) &&
	       used + snprintf(xpath + used, XPATH_MAXLEN - used, "/%s[%s=%c%s%c]", list, key,
			       quote, name, quote) <
		       XPATH_MAXLEN / 2;
}

bool weft_xpath(char xpath[XPATH_MAXLEN], const struct bgp *bgp, const char *neighbor)
{
	xpath[0] = '\0';
	return weft_xpath_append(xpath, "weft:fabric/instance", "vrf", weft_vrf_name(bgp)) &&
	       (!neighbor || weft_xpath_append(xpath, "neighbor", "name", neighbor));
}

struct lyd_node *weft_running_node(const struct bgp *bgp, const char *neighbor)
{
	char xpath[XPATH_MAXLEN];

	if (!weft_xpath(xpath, bgp, neighbor))
		return NULL;
	return yang_dnode_get(running_config->dnode, xpath);
}

void weft_northbound_prune(const struct bgp *bgp, const char *neighbor)
{
	const struct lyd_node *node = bm->terminating ? NULL : weft_running_node(bgp, neighbor);
	struct nb_context context = { .client = NB_CLIENT_CLI };
	char xpath[XPATH_MAXLEN], error[256] = "";

	if (!node)
		return;

	/* Edit the CLI's own candidate, or its next commit would bring the entry back. */
	yang_dnode_get_path(node, xpath, sizeof(xpath));
	nb_candidate_edit(vty_shared_candidate_config, node->schema->priv, NB_OP_DESTROY, xpath,
			  NULL, NULL);
	if (nb_candidate_commit(context, vty_shared_candidate_config, true, NULL, NULL, error,
				sizeof(error)) != NB_OK)
		zlog_warn("weft: cannot remove %s: %s", xpath, error);
}

int weft_northbound_write(struct bgp *bgp, struct vty *vty)
{
	const struct lyd_node *instance = weft_running_node(bgp, NULL);

	if (instance)
		nb_cli_show_dnode_cmds(vty, instance, false);
	return 0;
}

static struct bgp *bgp_of(const struct lyd_node *instance)
{
	return weft_bgp_named(yang_dnode_get_string(instance, "vrf"));
}

static int instance_create(struct nb_cb_create_args *args)
{
	if (args->event != NB_EV_VALIDATE || bgp_of(args->dnode))
		return NB_OK;
	snprintf(args->errmsg, args->errmsg_len, "There is no BGP instance in that VRF");
	return NB_ERR_VALIDATION;
}

static int instance_validate(struct nb_cb_pre_validate_args *args)
{
	struct weft_config candidate = { 0 };
	bool valid = weft_config_read(&candidate, args->dnode, weft_config_of(bgp_of(args->dnode)),
				      args->errmsg, args->errmsg_len);

	weft_config_free(&candidate);
	return valid ? NB_OK : NB_ERR_VALIDATION;
}

static int instance_destroy(struct nb_cb_destroy_args *args)
{
	if (args->event == NB_EV_APPLY)
		weft_config_forget(bgp_of(args->dnode));
	return NB_OK;
}

static void instance_apply(struct nb_cb_apply_finish_args *args)
{
	struct bgp *bgp = bgp_of(args->dnode);

	if (bgp)
		weft_config_changed(bgp, args->dnode);
}

void weft_northbound_start(void)
{
	UNSET_FLAG(nb_node_find(INSTANCE)->flags, F_NB_NODE_IGNORE_CFG_CBS);
}

/* clang-format off */
#define LINE(path, writer) { .xpath = INSTANCE path, .cbs.cli_show = (writer) }

/*
 * An instance is read whole once a commit is through, so that nothing ever runs on half a change.
 * The nodes below it therefore need no callbacks, except to write their lines. FRR can waive
 * callbacks only for a whole module, so weft_northbound_start() turns the instance's back on.
 */
const struct frr_yang_module_info weft_yang_info = {
	.name = "weft",
	.ignore_cfg_cbs = true,
	.nodes = {
		{ .xpath = INSTANCE,
		  .cbs = { .create = instance_create, .destroy = instance_destroy,
			   .pre_validate = instance_validate, .apply_finish = instance_apply } },
		LINE("/steering", weft_write_mode),
		LINE("/missing-bandwidth", weft_write_leaf),
		LINE("/downlink-bandwidth", weft_write_flag),
		LINE("/port", weft_write_leaves),
		LINE("/bucket-move", weft_write_leaves),
		LINE("/link-health/floor", weft_write_inner_leaf),
		LINE("/drain", weft_write_flag),

		LINE("/combine", weft_write_leaf),
		LINE("/link-weight/uplink", weft_write_inner_leaf),
		LINE("/link-weight/downlink", weft_write_inner_leaf),
		LINE("/path-bandwidth", weft_write_leaves),
		LINE("/sensing/sample", weft_write_inner_leaf),
		LINE("/sensing/half-life", weft_write_inner_leaf),
		LINE("/sensing/announce", weft_write_inner_leaf),
		LINE("/sensing/dead-band", weft_write_inner_leaf),
		LINE("/factor", weft_write_leaves),
		LINE("/control/gain", weft_write_inner_leaf),
		LINE("/control/step", weft_write_inner_leaf),
		LINE("/control/floor", weft_write_inner_leaf),
		LINE("/control/calm", weft_write_inner_leaf),
		LINE("/placement/force", weft_write_inner_leaf),
		LINE("/spray", weft_write_leaves),
		LINE("/capture/threshold", weft_write_inner_leaf),
		LINE("/capture/rate", weft_write_inner_leaf),
		LINE("/collector", weft_write_collector),

		LINE("/uplinks", weft_write_uplinks),
		LINE("/tenant/route-target", weft_write_tenant_leaf),
		LINE("/tenant/vrf", weft_write_tenant_leaf),
		LINE("/tenant/source", weft_write_tenant_leaf),
		LINE("/pin", weft_write_leaves),
		LINE("/pin-fallback", weft_write_leaf),
		LINE("/hosts/limit", weft_write_inner_leaf),
		LINE("/hosts/probe", weft_write_inner_leaf),

		LINE("/color-name", weft_write_color_name),
		LINE("/color", weft_write_color),
		LINE("/color-capability", weft_write_leaf),
		LINE("/advertise", weft_write_leaves),
		LINE("/class", weft_write_leaves),

		LINE("/neighbor/session-color", weft_write_session_color),
		LINE("/neighbor/bandwidth", weft_write_bandwidth),
		LINE("/neighbor/drain", weft_write_session_mark),
		LINE("/neighbor/edge", weft_write_session_mark),
		LINE("/neighbor/trust", weft_write_session_mark),
		{ .xpath = NULL },
	},
};
/* clang-format on */
