// SPDX-License-Identifier: GPL-2.0-or-later
#include "bgpd-plugin/config/tenants.h"

struct weft_place weft_tenant_place(const struct weft_tenant *tenant)
{
	struct vrf *vrf = tenant->vrf ? vrf_lookup_by_name(tenant->vrf) : NULL;

	/* The VRF counts only while its device exists, since the interface hooks tell us of that.
	 */
	if (vrf && vrf_is_enabled(vrf) && vrf->data.l.table_id &&
	    if_lookup_by_index((ifindex_t)vrf->vrf_id, vrf->vrf_id))
		return (struct weft_place){ vrf->vrf_id, vrf->data.l.table_id };
	return (struct weft_place){ VRF_DEFAULT, tenant->own_table };
}

const struct weft_tenant *weft_tenant_of_source(const struct weft_prefix *source)
{
	const struct weft_static_config *statics = weft_static_config();

	for (size_t i = 0; i < statics->tenant_count; i++)
		for (size_t j = 0; j < statics->tenants[i].source_count; j++)
			if (weft_prefix_covers(&statics->tenants[i].sources[j], source))
				return &statics->tenants[i];
	return NULL;
}

const struct weft_tenant *weft_tenant_of_table(uint32_t table)
{
	const struct weft_static_config *statics = weft_static_config();

	for (size_t i = 0; i < statics->tenant_count; i++)
		if (weft_tenant_place(&statics->tenants[i]).table == table)
			return &statics->tenants[i];
	return NULL;
}
