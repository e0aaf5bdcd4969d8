// SPDX-License-Identifier: GPL-2.0-or-later
/* Tenants: which one a route belongs to, and what each one's table should hold. */
#ifndef WEFT_STATIC_TENANTS_H
#define WEFT_STATIC_TENANTS_H

#include "bgpd-plugin/static/tables.h"

/* By its first route target that is a tenant's. */
const struct weft_tenant *weft_tenant_of_path(const struct bgp_path_info *path);

struct weft_tenancy {
	struct weft_place place; /* of the tenant whose tag it has; table is 0 for none */
	/* It is remote and a tenant's, maybe one that we lack. The default table drops it. */
	bool closed;
};

static inline bool weft_tenancy_applies(const struct weft_tenancy *tenancy)
{
	return tenancy->place.table || tenancy->closed;
}

/* It also opens the ports that the prefix's paths lead to: see ingress.h. */
struct weft_tenancy weft_tenancy_of(struct bgp_dest *dest, struct bgp_path_info *best);

/* Brings the tables' local routes, and the hosts' advertisements, up to date. */
void weft_tenants_refresh(void);

#endif
