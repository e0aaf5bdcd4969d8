// SPDX-License-Identifier: GPL-2.0-or-later
#include <zebra.h>

#include <linux/rtnetlink.h>

#include "zebra/interface.h"
#include "zebra/redistribute.h"

#include "frr/compat.h"
#include "zebra-dplane/bonds.h"

/* LACP takes a member in or out while its carrier stays as it was. */
#define POLL_S 1

static struct event *t_soon, *t_poll;
static bool stopped;

static void read_speeds(struct event *event);

static void read_speed(struct interface *bond)
{
	uint32_t mbits = weft_bond_speed_mbits(bond);

	event_add_timer(zrouter.master, read_speeds, NULL, POLL_S, &t_poll);
	if (!mbits || mbits == bond->speed)
		return;
	if_update_state_speed(bond, mbits);
	zebra_interface_add_update(bond);
}

static void read_speeds(struct event *event)
{
	struct interface *ifp;
	struct vrf *vrf;

	RB_FOREACH (vrf, vrf_id_head, &vrfs_by_id)
		FOR_ALL_INTERFACES (vrf, ifp)
			if (ifp->info && IS_ZEBRA_IF_BOND(ifp) && if_is_operative(ifp))
				read_speed(ifp);
}

int weft_bonds_port_changed(struct interface *ifp, bool exists)
{
	if (!stopped && ifp->info && (IS_ZEBRA_IF_BOND(ifp) || IS_ZEBRA_IF_BOND_SLAVE(ifp)))
		event_add_event(zrouter.master, read_speeds, NULL, 0, &t_soon);
	return 0;
}

void weft_bonds_stop(void)
{
	stopped = true;
	event_cancel(&t_soon);
	event_cancel(&t_poll);
}
