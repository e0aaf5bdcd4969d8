// SPDX-License-Identifier: GPL-2.0-or-later
#include <zebra.h>

#include "zebra/interface.h"
#include "zebra/zebra_router.h"

#include "frr/zapi.h"
#include "zebra-dplane/client.h"
#include "zebra-dplane/route.h"
#include "zebra-dplane/stack.h"

static ProtobufCBinaryData last_sent;
static struct event *t_review;
static bool stopped;

/* Returns whether there is anything to say of it. */
static bool describe(Weft__StackedPort *port, const struct interface *ifp)
{
	const struct zebra_if *zif = ifp->info;

	if (!zif || ifp->ifindex == IFINDEX_INTERNAL)
		return false;
	weft__stacked_port__init(port);
	port->ifindex = ifp->ifindex;
	if ((IS_ZEBRA_IF_VLAN(ifp) || IS_ZEBRA_IF_MACVLAN(ifp)) && zif->link_nsid == NS_DEFAULT)
		port->parent = zif->link_ifindex;
	if (IS_ZEBRA_IF_BRIDGE_SLAVE(ifp))
		port->bridge = zif->brslave_info.bridge_ifindex;
	if (IS_ZEBRA_IF_BOND_SLAVE(ifp))
		port->bond = zif->bondslave_info.bond_ifindex;
	port->has_no_cable = IS_ZEBRA_IF_BRIDGE(ifp) || (port->bridge && IS_ZEBRA_IF_VXLAN(ifp));
	return port->parent || port->bridge || port->bond || port->has_no_cable;
}

static void list_vrf(Weft__StackReport *stack, struct vrf *vrf)
{
	Weft__StackedPort port;
	struct interface *ifp;

	FOR_ALL_INTERFACES (vrf, ifp) {
		if (!describe(&port, ifp))
			continue;
		stack->ports = XREALLOC(MTYPE_TMP, stack->ports,
					(stack->n_ports + 1) * sizeof(Weft__StackedPort *));
		stack->ports[stack->n_ports] = XMALLOC(MTYPE_TMP, sizeof(port));
		*stack->ports[stack->n_ports++] = port;
	}
}

static void send_stack(bool only_if_changed)
{
	Weft__StackReport stack = WEFT__STACK_REPORT__INIT;
	Weft__Message message = WEFT__MESSAGE__INIT;
	Weft__Report report = WEFT__REPORT__INIT;
	ProtobufCBinaryData packed;
	struct vrf *vrf;

	RB_FOREACH (vrf, vrf_id_head, &vrfs_by_id)
		if (weft_is_in_our_namespace(vrf->vrf_id))
			list_vrf(&stack, vrf);
	report.stack = &stack;
	message.body_case = WEFT__MESSAGE__BODY_REPORT;
	message.report = &report;

	packed = weft_message_pack(&message.base);
	if (!only_if_changed || packed.len != last_sent.len ||
	    memcmp(packed.data, last_sent.data, packed.len) != 0)
		weft_client_tell(&message);
	XFREE(MTYPE_WEFT_MESSAGE, last_sent.data);
	last_sent = packed;

	for (size_t i = 0; i < stack.n_ports; i++)
		XFREE(MTYPE_TMP, stack.ports[i]);
	XFREE(MTYPE_TMP, stack.ports);
}

static void review(struct event *event)
{
	send_stack(true);
}

/* zebra notes an interface's master only after it has called the hook. */
int weft_stack_port_changed(struct interface *ifp, bool exists)
{
	if (!stopped)
		event_add_event(zrouter.master, review, NULL, 0, &t_review);
	return 0;
}

void weft_stack_repeat(void)
{
	if (!stopped)
		send_stack(false);
}

void weft_stack_stop(void)
{
	stopped = true;
	event_cancel(&t_review);
	XFREE(MTYPE_WEFT_MESSAGE, last_sent.data);
}
