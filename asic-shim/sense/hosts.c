// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "asic-shim/linux/links.h"
#include "asic-shim/linux/monitor.h"
#include "asic-shim/linux/neighbors.h"
#include "asic-shim/sense/host_port.h"
#include "asic-shim/sense/hosts.h"
#include "asic-shim/sense/notify.h"
#include "core/rules.h"
#include "daemon/system.h"
#include "daemon/timer.h"

#define MAX_SUBNETS 65536
#define DEFAULT_LIMIT 256
#define DEFAULT_PROBE_S 30
#define COALESCE_NS (5 * NS_PER_MS)
#define COMPLETE_NS (3 * NS_PER_S)
#define PROBE_CHECK_NS (500 * NS_PER_MS)

static void send_changes(void);
static void send_everything(void);
static void probe_quiet_hosts(void);

static struct index ports = { .compare = index_compare_u32 };
static struct timer change_timer = { .run = send_changes };
static struct timer complete_timer = { .run = send_everything };
static struct timer probe_timer = { .run = probe_quiet_hosts };
static uint32_t probe_s;
static bool complete_due;

static void send_changes(void)
{
	Weft__HostReport hosts = WEFT__HOST_REPORT__INIT;
	Weft__Report message = WEFT__REPORT__INIT;
	struct host_port *port;
	struct report report;

	report_init(&report);
	hosts.complete = complete_due;
	hosts.ports = report_alloc(&report, ports.count, sizeof(*hosts.ports));
	index_each (&ports, port) {
		if (port->changed || complete_due)
			hosts.ports[hosts.n_ports++] = host_port_report(port, &report);
		port->changed = false;
	}
	message.hosts = &hosts;
	/* If a report cannot be sent, the next one is complete. */
	if (hosts.n_ports || complete_due)
		complete_due = !notify_zebra(&message);
	report_free(&report);
}

static void send_everything(void)
{
	complete_due = true;
	send_changes();
}

static void probe_quiet_hosts(void)
{
	struct host_port *port;

	monitor_catch_up();
	index_each (&ports, port)
		host_port_probe(port, probe_s * 1000ULL);
}

void hosts_follow_neighbor(const struct weft_nexthop *address, uint16_t state, bool resolved)
{
	struct host_port *port = index_find(&ports, &address->ifindex);

	if (!port)
		return;
	host_port_follow_neighbor(port, &address->gateway, state, resolved);
	if (port->changed)
		timer_once(&change_timer, COALESCE_NS);
}

void hosts_follow_link(uint32_t ifindex)
{
	const struct link *link = links_find(ifindex);
	bool may_be_member = !link || link->enslaved;
	struct host_port *port;

	index_each (&ports, port) {
		if (!may_be_member && port->ifindex != ifindex)
			continue;
		port->changed = true;
		timer_once(&change_timer, COALESCE_NS);
	}
}

void hosts_follow_fdb(void)
{
	struct host_port *port;

	index_each (&ports, port) {
		if (!port->has_unplugged)
			continue;
		port->changed = true;
		timer_once(&change_timer, COALESCE_NS);
	}
}

const char *hosts_check(const Weft__HostWatch *message)
{
	struct weft_prefix prefix;

	if (message->n_subnets > MAX_SUBNETS)
		return "there are more than 65536 host subnets";
	for (size_t i = 0; i < message->n_subnets; i++)
		if (!message->subnets[i]->ifindex ||
		    !weft_prefix_read(&prefix, message->subnets[i]->prefix))
			return "a host subnet needs an ifindex and a well-formed prefix";
	return NULL;
}

static void add_subnet(const Weft__HostSubnet *message, uint32_t limit)
{
	struct host_port *port = index_find_or_add(&ports, &message->ifindex, struct host_port);
	struct weft_prefix prefix;

	port->hosts.compare = weft_address_compare;
	port->limit = limit ? limit : DEFAULT_LIMIT;
	port->subnets = must_have(
		reallocarray(port->subnets, port->subnet_count + 1, sizeof(*port->subnets)));
	weft_prefix_read(&prefix, message->prefix);
	port->subnets[port->subnet_count++] = weft_masked_from_prefix(&prefix);
}

void hosts_configure(const Weft__HostWatch *message)
{
	struct host_port *port;

	if (!message && !probe_s)
		return;
	index_each (&ports, port)
		port->subnet_count = 0;
	for (size_t i = 0; message && i < message->n_subnets; i++)
		add_subnet(message->subnets[i], message->limit_per_port);
	index_each (&ports, port) {
		host_port_prune(port);
		/* A port without subnets has just lost all its hosts. */
		if (!port->subnet_count) {
			free(port->subnets);
			index_delete(&ports, port);
		}
	}
	neighbors_each(hosts_follow_neighbor);

	probe_s = !message ? 0 : message->probe_s ? message->probe_s : DEFAULT_PROBE_S;
	timer_repeat(&probe_timer, message ? PROBE_CHECK_NS : 0);
	timer_repeat(&complete_timer, message ? COMPLETE_NS : 0);
	complete_due = true;
	timer_once(&change_timer, COALESCE_NS);
}
