// SPDX-License-Identifier: GPL-2.0-or-later
/* Looks up configured tenants, and the kernel table that each one's routes go in. */
#ifndef WEFT_CONFIG_TENANTS_H
#define WEFT_CONFIG_TENANTS_H

#include "bgpd-plugin/config/config.h"

struct weft_place {
	vrf_id_t vrf_id;
	uint32_t table;
};

/* Returns the table of the tenant's VRF while that exists, and otherwise the tenant's own. */
struct weft_place weft_tenant_place(const struct weft_tenant *tenant);

/* These return NULL if no tenant has that source or table. */
const struct weft_tenant *weft_tenant_of_source(const struct weft_prefix *source);
const struct weft_tenant *weft_tenant_of_table(uint32_t table);

#endif
