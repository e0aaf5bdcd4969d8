// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/state/stack.h"

DEFINE_MTYPE_STATIC(WEFT, WEFT_STACK, "Weft stacked ports");

struct stacked_port {
	ifindex_t ifindex;
	struct weft_stacking stacking;
};

static struct stacked_port *ports;
static size_t port_count;

static int by_ifindex(const void *a, const void *b)
{
	return numcmp(((const struct stacked_port *)a)->ifindex,
		      ((const struct stacked_port *)b)->ifindex);
}

void weft_stack_take(const Weft__StackReport *report)
{
	port_count = report->n_ports;
	ports = XREALLOC(MTYPE_WEFT_STACK, ports, (port_count + 1) * sizeof(*ports));
	for (size_t i = 0; i < port_count; i++) {
		const Weft__StackedPort *port = report->ports[i];

		ports[i] = (struct stacked_port){
			(ifindex_t)port->ifindex,
			{ port->parent, port->bridge, port->bond, port->has_no_cable },
		};
	}
	qsort(ports, port_count, sizeof(*ports), by_ifindex);
}

void weft_stack_fini(void)
{
	XFREE(MTYPE_WEFT_STACK, ports);
	port_count = 0;
}

struct weft_stacking weft_stacking_of(ifindex_t ifindex)
{
	const struct stacked_port key = { .ifindex = ifindex };
	const struct stacked_port *port =
		port_count ? bsearch(&key, ports, port_count, sizeof(key), by_ifindex) : NULL;

	return port ? port->stacking : key.stacking;
}

ifindex_t weft_bond_member_after(ifindex_t bond, ifindex_t member)
{
	for (size_t i = 0; i < port_count; i++)
		if (ports[i].ifindex > member && ports[i].stacking.bond == (uint32_t)bond)
			return ports[i].ifindex;
	return 0;
}

bool weft_port_routes_for(ifindex_t ifindex, ifindex_t member)
{
	ifindex_t bridge = (ifindex_t)weft_stacking_of(member).bridge;

	for (int depth = 0; ifindex && ifindex != bridge && depth < WEFT_MAX_NESTING; depth++)
		ifindex = (ifindex_t)weft_stacking_of(ifindex).parent;
	return bridge && ifindex == bridge;
}
