// SPDX-License-Identifier: GPL-2.0-or-later
/* zebra -M weft: carries path sets from bgpd, and routes and ports from zebra, to weft-shim. */
#include <zebra.h>

#include "lib/libfrr.h"
#include "lib/module.h"
#include "zebra/interface.h"
#include "zebra/zebra_nhg.h"
#include "zebra/zebra_router.h"

#include "frr/guard.h"
#include "zebra-dplane/audit.h"
#include "zebra-dplane/bonds.h"
#include "zebra-dplane/client.h"
#include "zebra-dplane/filter.h"
#include "zebra-dplane/fpm.h"
#include "zebra-dplane/groups.h"
#include "zebra-dplane/kernel_news.h"
#include "zebra-dplane/kernel_rules.h"
#include "zebra-dplane/provider.h"
#include "zebra-dplane/restart.h"
#include "zebra-dplane/route.h"
#include "zebra-dplane/shim.h"
#include "zebra-dplane/stack.h"
#include "zebra-dplane/store.h"

WEFT_PATCHED(_hook_zserv_unknown_command);
WEFT_PATCHED(_hook_zebra_if_updated);
WEFT_PATCHED(_hook_rib_filter);
WEFT_PATCHED(_hook_rib_rmap_changed);
WEFT_PATCHED(_hook_rib_fib_changed);
WEFT_PATCHED(_hook_rib_fpm_uses_groups);
WEFT_PATCHED(zebra_nhg_proto_set_nexthops);

static int weft_start(struct event_loop *loop)
{
	weft_kernel_news_drop_shim_routes();
	weft_shim_start();
	weft_provider_start();
	weft_restart_start();
	weft_audit_start();
	return 0;
}

/* The shim is cut off first, and so goes on forwarding while zebra takes its routes down. */
static int weft_stop(void)
{
	weft_shim_stop();
	weft_provider_stop();
	weft_bonds_stop();
	weft_stack_stop();
	weft_client_stop();
	weft_restart_stop();
	weft_audit_stop();
	weft_groups_fini();
	weft_kernel_rules_fini();
	return 0;
}

static int weft_init(void)
{
	if (!weft_guard_version() || !WEFT_GUARD_PATCHED(_hook_zserv_unknown_command) ||
	    !WEFT_GUARD_PATCHED(_hook_zebra_if_updated) || !WEFT_GUARD_PATCHED(_hook_rib_filter) ||
	    !WEFT_GUARD_PATCHED(zebra_nhg_proto_set_nexthops) ||
	    !WEFT_GUARD_PATCHED(_hook_rib_fpm_uses_groups) || !WEFT_GUARD_QOBJ(interface) ||
	    !weft_guard_layout("struct zebra_router", sizeof(zrouter),
			       weft_guard_size_of(&zrouter)) ||
	    !weft_fpm_configure(THIS_MODULE->load_args))
		return -1;

	weft_store_init();
	weft_groups_init();
	hook_register(frr_late_init, weft_start);
	hook_register(frr_early_fini, weft_stop);
	hook_register(zserv_unknown_command, weft_client_command);
	hook_register(zserv_client_close, weft_client_closed);
	hook_register(zebra_if_updated, weft_port_mirror);
	hook_register(zebra_if_updated, weft_stack_port_changed);
	hook_register(zebra_if_updated, weft_bonds_port_changed);
	hook_register(zebra_if_updated, weft_audit_port_changed);
	hook_register(rib_fib_changed, weft_route_changed);
	hook_register(rib_filter, weft_filter_route);
	hook_register(rib_rmap_changed, weft_filter_changed);
	return 0;
}

FRR_MODULE_SETUP(.name = "zebra_weft", .version = WEFT_VERSION,
		 .description = "Weft: path sets and routes for weft-shim", .init = weft_init);
