// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A bgpd module for ./dev compare-frr, which is never installed. It commits capacity mode to each
 * BGP instance as a northbound client would, however and whenever FRR's tests make the instance.
 */
#include "bgpd-plugin/base/frr.h"

#include "lib/libfrr.h"
#include "lib/module.h"
#include "lib/northbound.h"
#include "lib/northbound_cli.h"

#define STEERING "/weft:fabric/instance/steering"
/* bgpd has no hook for a new instance. It waits a second before it starts a session. */
#define POLL_MS 100

static struct event *t_poll;

static void force(const struct bgp *bgp)
{
	struct nb_context context = { .client = NB_CLIENT_NONE };
	struct yang_data mode = { .value = (char *)"capacity" };
	struct nb_config *candidate;
	char error[256] = "";

	snprintf(mode.xpath, sizeof(mode.xpath), "/weft:fabric/instance[vrf='%s']/steering/mode",
		 bgp->name ?: VRF_DEFAULT_NAME);
	if (yang_dnode_exists(running_config->dnode, mode.xpath))
		return;

	/* The CLI's candidate may hold half a file, and without the mode would remove it again. */
	candidate = nb_config_dup(running_config);
	nb_candidate_edit(candidate, NULL, NB_OP_MODIFY, mode.xpath, NULL, &mode);
	if (nb_candidate_commit(context, candidate, false, NULL, NULL, error, sizeof(error)))
		zlog_err("cannot set %s: %s", mode.xpath, error);
	else
		nb_candidate_edit(vty_shared_candidate_config, NULL, NB_OP_MODIFY, mode.xpath, NULL,
				  &mode);
	nb_config_free(candidate);
}

static void on_poll(struct event *event)
{
	struct listnode *node;
	struct bgp *bgp;

	/* An operator could not configure an instance that bgpd made by itself. */
	for (ALL_LIST_ELEMENTS_RO(bm->bgp, node, bgp))
		if (!CHECK_FLAG(bgp->vrf_flags, BGP_VRF_AUTO) && !IS_BGP_INSTANCE_HIDDEN(bgp))
			force(bgp);
	event_add_timer_msec(bm->master, on_poll, NULL, POLL_MS, &t_poll);
}

static int start(struct event_loop *loop)
{
	/* The tests compare running configurations with their own files, and undo what is extra. */
	nb_node_find(STEERING)->cbs.cli_show = NULL;
	event_add_event(loop, on_poll, NULL, 0, &t_poll);
	return 0;
}

static int stop(void)
{
	event_cancel(&t_poll);
	return 0;
}

static int init(void)
{
	hook_register(frr_late_init, start);
	hook_register(frr_early_fini, stop);
	return 0;
}

FRR_MODULE_SETUP(.name = "force_mode", .version = WEFT_VERSION,
		 .description = "Capacity mode in every instance, for tests", .init = init);
