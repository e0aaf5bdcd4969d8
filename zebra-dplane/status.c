// SPDX-License-Identifier: GPL-2.0-or-later
#include <zebra.h>

#include "zebra-dplane/fpm.h"
#include "zebra-dplane/groups.h"
#include "zebra-dplane/provider.h"
#include "zebra-dplane/restart.h"
#include "zebra-dplane/shim.h"
#include "zebra-dplane/status.h"

static bool nexthop_compat_mode(void)
{
	FILE *file = fopen("/proc/sys/net/ipv4/nexthop_compat_mode", "re");
	bool on = file && fgetc(file) == '1';

	if (file)
		fclose(file);
	return on;
}

Weft__ZebraStatus weft_status_gather(void)
{
	Weft__ZebraStatus status = WEFT__ZEBRA_STATUS__INIT;

	status.route_writes = weft_provider_route_writes();
	status.nexthop_compat_mode = nexthop_compat_mode();
	status.routes_carry_weights = weft_routes_carry_weights() && !weft_fpmsyncd_takes_weights();
	status.restarting = weft_restart_is_under_way();
	weft_groups_report(&status);
	weft_shim_report(&status);
	return status;
}
