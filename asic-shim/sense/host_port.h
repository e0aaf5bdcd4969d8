// SPDX-License-Identifier: GPL-2.0-or-later
/* One watched port: its subnets, and which of its neighbours count as hosts. */
#ifndef WEFT_SHIM_SENSE_HOST_PORT_H
#define WEFT_SHIM_SENSE_HOST_PORT_H

#include "daemon/index.h"
#include "daemon/report.h"

enum host_status {
	HOST_LOST,
	HOST_ADMITTED,
	HOST_REFUSED,
	HOST_STATUSES,
};

struct host_port {
	uint32_t ifindex;
	uint32_t limit;
	struct weft_masked_address *subnets;
	size_t subnet_count;
	bool changed;	    /* since it was last reported */
	bool has_unplugged; /* hosts, left out of that report as their bridge member was down */
	struct index hosts; /* in the order of weft_address_compare() */
	size_t counts[HOST_STATUSES];
};

/* Call when the subnets or the limit have changed, before the neighbours are gone through. */
void host_port_prune(struct host_port *port);
void host_port_follow_neighbor(struct host_port *port, const struct weft_address *address,
			       uint16_t state, bool resolved);
/* Probes the hosts that have not been heard from or probed for that long. */
void host_port_probe(struct host_port *port, uint64_t quiet_ms);

/* Gives any room to hosts that were refused, and lists the result. */
Weft__PortHosts *host_port_report(struct host_port *port, struct report *report);

#endif
