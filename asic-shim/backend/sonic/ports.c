// SPDX-License-Identifier: GPL-2.0-or-later
/* Which of the kernel's interfaces are SONiC's ports, and which are eth0, docker0 and the like. */
#include <stdio.h>
#include <string.h>

#include "asic-shim/backend/sonic/sonic.h"
#include "asic-shim/linux/links.h"

struct index sonic_ports = { .compare = index_compare_u32 };

static bool follow_shadow(void)
{
	const struct shadow_port *served;
	struct sonic_port *port;
	bool changed = false;

	index_each (&sonic_ports, port) {
		const struct link *link = links_find(port->ifindex);

		if (index_find(&shadow.ports, port) && link && !strcmp(link->name, port->name))
			continue;
		index_delete(&sonic_ports, port);
		changed = true;
	}
	index_each (&shadow.ports, served) {
		const struct link *link = links_find(served->ifindex);

		if (!link)
			continue;
		port = index_find_or_add(&sonic_ports, &served->ifindex, struct sonic_port);
		snprintf(port->name, sizeof(port->name), "%s", link->name);
	}
	return changed;
}

bool sonic_ports_refresh(void)
{
	const char *separator = sonic_separator(SONIC_CONFIG);
	bool changed = follow_shadow();
	struct sonic_port *port;

	index_each (&sonic_ports, port) {
		sonic_send(SONIC_CONFIG, "EXISTS PORT%s%s", separator, port->name);
		sonic_send(SONIC_CONFIG, "EXISTS PORTCHANNEL%s%s VLAN%s%s", separator, port->name,
			   separator, port->name);
	}
	index_each (&sonic_ports, port) {
		bool physical = sonic_receive(SONIC_CONFIG)->integer;
		bool bundle = sonic_receive(SONIC_CONFIG)->integer;

		if (!sonic_is_connected())
			break;
		changed |= physical != port->physical || bundle != port->bundle;
		port->physical = physical;
		port->bundle = bundle;
	}
	return changed;
}

bool sonic_is_next_hop_port(uint32_t ifindex)
{
	const struct backend_group *group;

	index_each (&shadow.groups, group)
		for (size_t i = 0; i < group->count; i++)
			if (group->members[i].nexthop.ifindex == ifindex)
				return true;
	return false;
}
