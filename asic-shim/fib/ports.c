// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "asic-shim/backend/repairs.h"
#include "asic-shim/fib/carrier.h"
#include "asic-shim/fib/port_classes.h"
#include "asic-shim/fib/ports.h"
#include "asic-shim/fib/stations.h"
#include "asic-shim/linux/links.h"
#include "asic-shim/sense/sensing.h"
#include "daemon/index.h"
#include "daemon/system.h"

struct port {
	uint32_t ifindex;
	uint32_t table;
	uint64_t speed_bytes_per_s;
	struct backend_port programmed;
	struct backend_port_class programmed_class;
	int error;
	bool served;
	bool stale;
};

struct speed {
	uint32_t ifindex;
	uint64_t bytes_per_s;
};

static struct index ports = { .compare = index_compare_u32 };
static struct index overrides = { .compare = index_compare_u32 };
static struct ports_config config;
static bool seeded;

void ports_configure(const struct ports_config *wanted)
{
	config = *wanted;
}

static bool may_serve(const struct link *link)
{
	if (!link || !link->ethernet || link->enslaved)
		return false;
	for (size_t i = 0; i < config.name_count; i++)
		if (!strcmp(config.names[i], link->name))
			return true;
	return !config.name_count;
}

/* This waits for the first port, as the seed comes from an interface's address. */
static void choose_hash_seed(void)
{
	uint32_t seed =
		config.has_hash_seed ? config.hash_seed : links_hash_seed(backend_config.instance);

	backend->set_hash_seed(seed);
	log_line("hash seed %u", seed);
	seeded = true;
}

static void stop_serving(struct port *port)
{
	if (port->served) {
		backend->port_remove(port->ifindex);
		stations_outdate();
	}
	sensing_remove_port(port->ifindex);
	port->served = false;
	port->error = 0;
	port->programmed_class = (struct backend_port_class){ 0 };
}

static bool lacks_its_class(const struct port *port)
{
	struct backend_port_class wanted = port_classes_find(port->ifindex);

	return port->served && (wanted.class_id != port->programmed_class.class_id ||
				wanted.skip_rules != port->programmed_class.skip_rules);
}

static void program_class(struct port *port)
{
	struct backend_port_class wanted = port_classes_find(port->ifindex);

	if (lacks_its_class(port) && backend->port_set_class &&
	    !backend->port_set_class(port->ifindex, wanted))
		port->programmed_class = wanted;
}

static void program(struct port *port)
{
	const struct link *link = links_find(port->ifindex);
	const struct speed *override = index_find(&overrides, &port->ifindex);
	struct backend_port *entry = &port->programmed;
	int error;

	if (!may_serve(link)) {
		stop_serving(port);
		return;
	}
	sensing_set_port(port->ifindex, override ? override->bytes_per_s : port->speed_bytes_per_s);
	if (port->served && entry->table == port->table && entry->mtu == link->mtu &&
	    !memcmp(entry->mac, link->mac, ETH_ALEN))
		return;
	if (!seeded)
		choose_hash_seed();

	*entry = (struct backend_port){ port->ifindex, port->table, link->mtu, { 0 } };
	memcpy(entry->mac, link->mac, ETH_ALEN);
	error = backend->port_set(entry);
	if (error && error != port->error)
		log_line("cannot serve %s: %s", link->name, strerror(-error));
	port->error = error;
	port->served = !error;
	if (error)
		port->programmed_class = (struct backend_port_class){ 0 };
	program_class(port);
	stations_outdate();
	carrier_follow_ports();
}

static void forget(struct port *port)
{
	stop_serving(port);
	index_delete(&ports, port);
}

const char *ports_apply(const Weft__Port *message, bool remove)
{
	struct port *port = index_find(&ports, &message->ifindex);

	if (!message->ifindex)
		return "a port needs an ifindex";
	if (remove) {
		if (port)
			forget(port);
		return NULL;
	}
	if (!message->table)
		return "a port needs a table";

	port = index_find_or_add(&ports, &message->ifindex, struct port);
	port->table = message->table;
	port->speed_bytes_per_s = message->speed_bytes_per_s;
	port->stale = false;
	program(port);
	return port->error ? "the back end cannot serve the port" : NULL;
}

void ports_mark_stale(void)
{
	struct port *port;

	index_each (&ports, port)
		port->stale = true;
}

void ports_sweep(void)
{
	struct port *port;

	index_each (&ports, port)
		if (port->stale)
			forget(port);
}

void ports_override_speeds(Weft__PortSpeed *const *messages, size_t count)
{
	struct port *port;

	if (!count && !overrides.count)
		return;
	index_delete_all(&overrides);
	for (size_t i = 0; i < count; i++) {
		struct speed *speed = index_find_or_add(&overrides, &messages[i]->ifindex, *speed);

		speed->bytes_per_s = messages[i]->bytes_per_s;
	}
	index_each (&ports, port)
		program(port);
}

void ports_follow_link(uint32_t ifindex)
{
	struct port *port = index_find(&ports, &ifindex);

	if (port)
		program(port);
	carrier_follow_ports();
}

void ports_follow_classes(void)
{
	struct port *port;

	index_each (&ports, port)
		program_class(port);
	stations_outdate();
}

void ports_retry(void)
{
	struct port *port;

	index_each (&ports, port) {
		if (port->error)
			program(port);
		program_class(port);
	}
}

/* Only a sound one counts towards the turn, as faults come together. */
static size_t audit_port(void *object)
{
	const struct port *port = object;
	const struct link *link = links_find(port->ifindex);

	if (!port->served || !link)
		return 0;
	if (!backend->port_repair(port->ifindex))
		return 1;
	repairs_note("port %s was not served by the back end", link->name);
	return 0;
}

void ports_audit(size_t limit)
{
	static uint32_t next_ifindex;

	index_take_turn(&ports, &next_ifindex, limit, audit_port);
}

const struct backend_port *ports_find(uint32_t ifindex)
{
	const struct port *port = index_find(&ports, &ifindex);

	return port && port->served ? &port->programmed : NULL;
}

void ports_each_served(void (*visit)(uint32_t ifindex))
{
	const struct port *port;

	index_each (&ports, port)
		if (port->served)
			visit(port->ifindex);
}

void ports_report(struct report *report)
{
	Weft__ShimStatus *status = &report->status;
	const struct port *port;

	status->ports = report_alloc(report, ports.count, sizeof(*status->ports));
	index_each (&ports, port) {
		const struct link *link = links_find(port->ifindex);
		struct backend_port_counters counters;
		Weft__PortState *state;

		if (port->error && link)
			report_finding(report, WEFT_PORT_NOT_SERVED, link->name,
				       "port %s is left to the kernel: %s", link->name,
				       strerror(-port->error));
		if (lacks_its_class(port) && link)
			report_finding(report, WEFT_BACKEND_UNABLE, link->name,
				       "port %s: the %s back end cannot give it a class",
				       link->name, backend->name);
		if (!port->served)
			continue;
		counters = backend->port_counters(port->ifindex);
		state = report_new(report, Weft__PortState, WEFT__PORT_STATE__INIT);
		state->ifindex = port->ifindex;
		state->up = link && link->up;
		state->received_packets = counters.received_packets;
		state->sent_packets = counters.sent_packets;
		state->sent_bytes = counters.sent_bytes;
		state->load = sensing_report(port->ifindex, report);
		status->ports[status->n_ports++] = state;
	}
}
