// SPDX-License-Identifier: GPL-2.0-or-later
/* One family's entries while they are being worked out. */
#ifndef WEFT_SHIM_BACKEND_SONIC_PLAN_H
#define WEFT_SHIM_BACKEND_SONIC_PLAN_H

#include "asic-shim/backend/sonic/acl.h"

/* The priorities of a band. Its last is for exceptions. */
#define DEPTHS 32
#define MAX_DEPTH (DEPTHS - 2)
#define UNMATCHABLE (WEFT_FIELD_DEST_QP | WEFT_FIELD_SOURCE_QP | WEFT_FIELD_VNI)

struct ingress {
	const struct shadow_port *port;
	const char *name;
	bool faces_hosts;
	bool pending;
};

/* What is planned. If it does not fit, the next is tried. */
enum extent {
	EVERYTHING,
	NO_CLASSES,
	SOME_ROUTES, /* of the tenants: the outermost, as far as there is room */
	FENCE_ONLY,
};

struct plan {
	uint32_t family;
	enum extent extent;
	struct sonic_destinations destinations;
	struct ingress *ports;
	size_t port_count;
	struct index port_lists;
	size_t tenant_rules;	    /* up to the last that chooses a table */
	struct sonic_request model; /* of those that are being added */
	bool for_tenant;
	struct sonic_request *entries;
	size_t count, limit;
	size_t redirects_left; /* for SOME_ROUTES */
	bool steers, too_deep;
};

/* bands.c: lists the entries of that family and extent. It counts those past the limit too. */
void sonic_bands_fill(struct plan *plan);

#endif
