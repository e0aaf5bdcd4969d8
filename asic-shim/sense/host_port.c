// SPDX-License-Identifier: GPL-2.0-or-later
#include <arpa/inet.h>
#include <linux/neighbour.h>

#include "asic-shim/linux/fdb.h"
#include "asic-shim/linux/links.h"
#include "asic-shim/linux/monitor.h"
#include "asic-shim/sense/host_port.h"
#include "core/flow.h"
#include "daemon/system.h"

/* A host that returns need not ask for its gateway again, so a lost one is sought for a while. */
#define MAX_SEARCHES 60

struct host {
	struct weft_address address;
	enum host_status status;
	uint32_t member; /* of a bridge: the last that it was seen on */
	uint16_t state;
	uint16_t searches;
	uint64_t quiet_since_ms;
};

static void set_status(struct host_port *port, struct host *host, enum host_status status)
{
	port->counts[host->status]--;
	port->counts[status]++;
	host->status = status;
	host->searches = 0;
	port->changed = true;
}

static void forget(struct host_port *port, struct host *host)
{
	port->counts[host->status]--;
	port->changed |= host->status != HOST_LOST;
	index_delete(&port->hosts, host);
}

static bool is_link_local(const struct weft_address *address)
{
	uint32_t first = ntohl(address->words[0]);

	return address->family == WEFT_IPV4 ? first >> 16 == 0xa9fe : first >> 22 == 0xfe80 >> 6;
}

static bool is_watched(const struct host_port *port, const struct weft_address *address)
{
	for (size_t i = 0; i < port->subnet_count; i++)
		if (weft_address_matches(&port->subnets[i], address))
			return !is_link_local(address);
	return false;
}

void host_port_prune(struct host_port *port)
{
	struct host *host;

	index_each (&port->hosts, host)
		if (!is_watched(port, &host->address))
			forget(port, host);
	index_each (&port->hosts, host)
		if (host->status == HOST_ADMITTED && port->counts[HOST_ADMITTED] > port->limit)
			set_status(port, host, HOST_REFUSED);
}

void host_port_follow_neighbor(struct host_port *port, const struct weft_address *address,
			       uint16_t state, bool resolved)
{
	struct host *host = index_find(&port->hosts, address);

	if (!host && resolved && is_watched(port, address)) {
		host = index_find_or_add(&port->hosts, address, struct host);
		host->status = HOST_LOST;
		host->quiet_since_ms = monotonic_ms();
		port->counts[HOST_LOST]++;
	}
	if (!host)
		return;
	host->state = state;
	if (state == NUD_REACHABLE)
		host->quiet_since_ms = monotonic_ms();

	if (resolved && host->status == HOST_LOST)
		set_status(port, host,
			   port->counts[HOST_ADMITTED] < port->limit ? HOST_ADMITTED
								     : HOST_REFUSED);
	else if (!resolved && host->status == HOST_ADMITTED &&
		 port->counts[HOST_LOST] < port->limit)
		set_status(port, host, HOST_LOST);
	else if (!resolved && host->status != HOST_LOST)
		forget(port, host);
}

void host_port_probe(struct host_port *port, uint64_t quiet_ms)
{
	uint64_t now_ms = monotonic_ms();
	struct host *host;

	if (!links_is_up(port->ifindex))
		return;
	index_each (&port->hosts, host) {
		struct weft_nexthop neighbor = { port->ifindex, host->address };

		if (host->status == HOST_REFUSED || now_ms < host->quiet_since_ms + quiet_ms)
			continue;
		host->quiet_since_ms = now_ms;
		/* A static entry is never probed, as that would make it dynamic. */
		if (host->state & (NUD_REACHABLE | NUD_STALE | NUD_DELAY))
			monitor_confirm_neighbor(&neighbor);
		else if (host->status == HOST_LOST && host->searches++ == MAX_SEARCHES)
			forget(port, host);
		else if (host->state == NUD_NONE || host->state == NUD_FAILED)
			monitor_resolve_neighbor(&neighbor);
	}
}

/* A bridge stays up when one of its members does not. */
static bool is_plugged_in(struct host_port *port, struct host *host)
{
	host->member = fdb_member_of(&(struct weft_nexthop){ port->ifindex, host->address })
			       ?: host->member;
	if (!host->member || links_is_up(host->member))
		return true;
	port->has_unplugged = true;
	return false;
}

Weft__PortHosts *host_port_report(struct host_port *port, struct report *report)
{
	Weft__PortHosts *message = report_new(report, Weft__PortHosts, WEFT__PORT_HOSTS__INIT);
	size_t room = port->counts[HOST_ADMITTED] + port->counts[HOST_REFUSED];
	struct host *host;

	message->ifindex = port->ifindex;
	port->has_unplugged = false;
	if (!links_is_up(port->ifindex))
		return message;
	message->addresses = report_alloc(report, room, sizeof(*message->addresses));
	message->members = report_alloc(report, room, sizeof(*message->members));
	index_each (&port->hosts, host) {
		if (host->status == HOST_REFUSED && port->counts[HOST_ADMITTED] < port->limit)
			set_status(port, host, HOST_ADMITTED);
		if (host->status != HOST_ADMITTED || !is_plugged_in(port, host))
			continue;
		message->addresses[message->n_addresses++] = weft_address_message(&host->address);
		message->members[message->n_members++] = host->member;
	}
	message->refused = port->counts[HOST_REFUSED];
	return message;
}
