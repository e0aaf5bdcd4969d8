// SPDX-License-Identifier: GPL-2.0-or-later
/* The ports that may bring each tenant's source. */
#include <stdlib.h>

#include "asic-shim/backend/sonic/sonic.h"

struct backend_source_filter *sonic_filters;
size_t sonic_filter_count;

int sonic_source_filters_set(const struct backend_source_filter *filters, size_t count)
{
	while (sonic_filter_count)
		free((uint32_t *)sonic_filters[--sonic_filter_count].ifindexes);
	free(sonic_filters);
	sonic_filters = must_calloc(count + 1, sizeof(*sonic_filters));
	for (size_t i = 0; i < count; i++) {
		uint32_t *ifindexes = must_calloc(filters[i].count + 1, sizeof(*ifindexes));

		for (size_t port = 0; port < filters[i].count; port++)
			ifindexes[port] = filters[i].ifindexes[port];
		sonic_filters[sonic_filter_count++] =
			(struct backend_source_filter){ filters[i].source, ifindexes,
							filters[i].count };
	}
	shadow.classifier_changed = true;
	return 0;
}

bool sonic_filter_admits(const struct backend_source_filter *filter, const struct shadow_port *port)
{
	for (size_t i = 0; i < filter->count; i++)
		if (filter->ifindexes[i] == port->ifindex)
			return true;
	return port->port_class.skip_rules;
}
