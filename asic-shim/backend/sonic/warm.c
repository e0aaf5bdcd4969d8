// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * In a warm or fast reboot the entries outlast the shim, and the next one starts before BGP has
 * converged. So they are left alone for as long as SONiC says that one is under way. Nothing moves
 * them off a dead link meanwhile, so the first link to fail ends that.
 */
#include <string.h>

#include "asic-shim/backend/sonic/sonic.h"
#include "asic-shim/linux/links.h"

/* Twice what SONiC itself waits for its daemons after the reboot. */
#define MAX_HOLD_MS 600000

static bool restarting;
static uint64_t hold_until_ms;
static struct problem holding = { .is_warning = true };

void sonic_warm_refresh(void)
{
	bool was_restarting = restarting;
	const char *enable;

	sonic_send(SONIC_STATE, "HGET WARM_RESTART_ENABLE_TABLE%ssystem enable",
		   sonic_separator(SONIC_STATE));
	enable = sonic_text(sonic_receive(SONIC_STATE));
	if (!sonic_is_connected())
		return;
	restarting = enable && !strcmp(enable, "true");
	if (restarting != was_restarting)
		hold_until_ms = restarting && sonic_acl_count() ? monotonic_ms() + MAX_HOLD_MS : 0;
}

bool sonic_warm_is_under_way(void)
{
	return restarting;
}

bool sonic_warm_holds(void)
{
	struct sonic_port *port;

	problem_clear(&holding);
	if (monotonic_ms() >= hold_until_ms)
		return false;
	index_each (&sonic_ports, port) {
		bool up = port->physical && links_is_up(port->ifindex);

		if (port->up_during_hold == hold_until_ms && !up) {
			hold_until_ms = 0;
			return false;
		}
		if (up)
			port->up_during_hold = hold_until_ms;
	}
	problem_raise(&holding, "the ACL entries stay as they are until a warm restart has ended");
	return true;
}
