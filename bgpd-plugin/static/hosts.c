// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/static/hosts.h"
#include "bgpd-plugin/config/config.h"
#include "bgpd-plugin/static/ports.h"
#include "bgpd-plugin/static/tenants.h"

#define MAX_FULL_PORTS 256

DEFINE_MTYPE_STATIC(WEFT, WEFT_HOST, "Weft host");

static int host_compare(const struct weft_host *a, const struct weft_host *b)
{
	return numcmp(a->ifindex, b->ifindex) ?: memcmp(&a->prefix, &b->prefix, sizeof(a->prefix));
}

DECLARE_RBTREE_UNIQ(weft_hosts, struct weft_host, item, host_compare);

static struct weft_hosts_head hosts;
static uint32_t reports;

/* A slot with none refused is free. */
static struct {
	ifindex_t ifindex;
	uint32_t refused;
} full_ports[MAX_FULL_PORTS];

static bool belongs(const struct weft_host *host)
{
	const struct interface *ifp = if_lookup_by_index(host->ifindex, VRF_DEFAULT);

	return ifp && if_is_operative(ifp) && weft_port_subnets_cover(host->ifindex, &host->prefix);
}

static void forget(struct weft_host *host)
{
	weft_hosts_del(&hosts, host);
	XFREE(MTYPE_WEFT_HOST, host);
}

static struct weft_host *first_on(ifindex_t ifindex)
{
	struct weft_host *host =
		weft_hosts_find_gteq(&hosts, &(struct weft_host){ .ifindex = ifindex });

	return host && host->ifindex == ifindex ? host : NULL;
}

static void note_refused(ifindex_t ifindex, uint32_t refused)
{
	size_t slot = MAX_FULL_PORTS;

	for (size_t i = MAX_FULL_PORTS; i--;) {
		if (full_ports[i].ifindex == ifindex)
			full_ports[i].refused = 0;
		if (!full_ports[i].refused)
			slot = i;
	}
	if (slot < MAX_FULL_PORTS) {
		full_ports[slot].ifindex = ifindex;
		full_ports[slot].refused = refused;
	}
}

/* Returns whether any host is new. */
static bool take_port(const Weft__PortHosts *port)
{
	size_t count = MIN(port->n_addresses, (size_t)weft_static_config()->hosts_per_port);
	bool changed = false;

	for (size_t i = 0; i < count; i++) {
		struct weft_host seen = { .ifindex = (ifindex_t)port->ifindex }, *host;
		const ProtobufCBinaryData *address = &port->addresses[i];

		if (!weft_prefix_from_bytes(&seen.prefix, address->data, address->len,
					    address->len * 8))
			continue;
		host = weft_hosts_find(&hosts, &seen);
		if (!host && belongs(&seen)) {
			host = XMALLOC(MTYPE_WEFT_HOST, sizeof(*host));
			*host = seen;
			host->learned_ms = weft_now_ms();
			weft_hosts_add(&hosts, host);
			changed = true;
		}
		if (!host)
			continue;
		host->report = reports;
		host->member = i < port->n_members ? (ifindex_t)port->members[i] : 0;
	}
	note_refused((ifindex_t)port->ifindex, port->refused);
	return changed;
}

/* From host on, to the end of its port or of all. Returns whether any was forgotten. */
static bool forget_unlisted(struct weft_host *host, bool on_all_ports)
{
	ifindex_t ifindex = host ? host->ifindex : 0;
	bool changed = false;

	while (host && (on_all_ports || host->ifindex == ifindex)) {
		struct weft_host *next = weft_hosts_next(&hosts, host);

		if (host->report != reports) {
			forget(host);
			changed = true;
		}
		host = next;
	}
	return changed;
}

void weft_hosts_take(const Weft__HostReport *report)
{
	bool changed = false;

	reports++;
	if (report->complete)
		memset(full_ports, 0, sizeof(full_ports));
	for (size_t i = 0; i < report->n_ports; i++) {
		changed |= take_port(report->ports[i]);
		changed |= forget_unlisted(first_on((ifindex_t)report->ports[i]->ifindex), false);
	}
	if (report->complete)
		changed |= forget_unlisted(weft_hosts_first(&hosts), true);
	if (changed)
		weft_tenants_refresh();
}

void weft_hosts_refresh(void)
{
	struct weft_host *host;

	frr_each_safe (weft_hosts, &hosts, host)
		if (!belongs(host))
			forget(host);
}

const struct weft_host *weft_host_after(const struct weft_host *host)
{
	return host ? weft_hosts_const_next(&hosts, host) : weft_hosts_const_first(&hosts);
}

uint32_t weft_port_refused_hosts(ifindex_t ifindex)
{
	uint32_t refused = 0;

	for (size_t i = 0; i < MAX_FULL_PORTS; i++)
		refused += full_ports[i].ifindex == ifindex ? full_ports[i].refused : 0;
	return refused;
}

void weft_hosts_forget_all(void)
{
	while (weft_hosts_count(&hosts))
		forget(weft_hosts_first(&hosts));
}
