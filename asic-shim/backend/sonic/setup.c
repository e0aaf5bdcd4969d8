// SPDX-License-Identifier: GPL-2.0-or-later
/* Names the settings of SONiC's that every mode needs, each with the command that makes it. */
#include <netinet/in.h>
#include <string.h>

#include "asic-shim/backend/sonic/sonic.h"

static struct problem generated = { .is_warning = true }, link_local;

static void check_routing_mode(void)
{
	const char *mode;

	sonic_send(SONIC_CONFIG, "HGET DEVICE_METADATA%slocalhost docker_routing_config_mode",
		   sonic_separator(SONIC_CONFIG));
	mode = sonic_text(sonic_receive(SONIC_CONFIG)) ?: "";
	if (sonic_is_connected() && strcmp(mode, "split") != 0 &&
	    strcmp(mode, "split-unified") != 0)
		problem_raise(&generated,
			      "SONiC will overwrite FRR's configuration at its next start: run "
			      "\"sonic-db-cli CONFIG_DB hset 'DEVICE_METADATA|localhost' "
			      "docker_routing_config_mode split-unified\"");
}

static void check_link_local(const struct sonic_port *port)
{
	static const char *const tables[] = { "INTERFACE", "PORTCHANNEL_INTERFACE",
					      "VLAN_INTERFACE" };
	const size_t count = port->physical ? 1 : sizeof(tables) / sizeof(*tables);
	bool enabled = false;

	for (size_t i = 0; i < count; i++) {
		sonic_send(SONIC_CONFIG, "HGET %s%s%s ipv6_use_link_local_only", tables[i],
			   sonic_separator(SONIC_CONFIG), port->name);
		enabled |= !strcmp(sonic_text(sonic_receive(SONIC_CONFIG)) ?: "", "enable");
	}
	if (!enabled && sonic_is_connected())
		problem_raise(&link_local,
			      "orchagent ignores the link-local next hop on %s: run "
			      "\"config interface ipv6 enable use-link-local-only %s\" and "
			      "\"sonic-clear ndp\"",
			      port->name, port->name);
}

void sonic_setup_check(void)
{
	struct index unnumbered = { .compare = index_compare_u32 };
	const struct backend_group *group;
	struct sonic_port *port;

	problem_clear(&generated);
	problem_clear(&link_local);
	check_routing_mode();
	index_each (&shadow.groups, group)
		for (size_t i = 0; i < group->count; i++) {
			const struct weft_nexthop *nexthop = &group->members[i].nexthop;

			port = index_find(&sonic_ports, &nexthop->ifindex);
			if (port && (port->physical || port->bundle) &&
			    nexthop->gateway.family == WEFT_IPV6 &&
			    IN6_IS_ADDR_LINKLOCAL(nexthop->gateway.words) &&
			    !index_find(&unnumbered, port))
				index_add(&unnumbered, port);
		}
	index_each (&unnumbered, port)
		check_link_local(port);
	index_remove_all(&unnumbered);
}
