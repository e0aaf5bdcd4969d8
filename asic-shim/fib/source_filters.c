// SPDX-License-Identifier: GPL-2.0-or-later
#include "asic-shim/backend/backend.h"
#include "asic-shim/fib/source_filters.h"

#define MAX_FILTERS 256

static bool wanted;

const char *source_filters_check(Weft__SourceFilter *const *messages, size_t count)
{
	struct weft_prefix source;

	if (count > MAX_FILTERS)
		return "there are more than 256 source filters";
	for (size_t i = 0; i < count; i++) {
		if (!weft_prefix_read(&source, messages[i]->source))
			return "a source filter has a malformed prefix";
		for (size_t port = 0; port < messages[i]->n_ifindexes; port++)
			if (!messages[i]->ifindexes[port])
				return "a source filter's port needs an ifindex";
	}
	return NULL;
}

bool source_filters_replace(Weft__SourceFilter *const *messages, size_t count)
{
	struct backend_source_filter filters[MAX_FILTERS];

	for (size_t i = 0; i < count; i++) {
		weft_prefix_read(&filters[i].source, messages[i]->source);
		filters[i].ifindexes = messages[i]->ifindexes;
		filters[i].count = messages[i]->n_ifindexes;
	}
	if (!count && !wanted)
		return true;
	wanted = true;
	if (backend->source_filters_set && backend->source_filters_set(filters, count))
		return false;
	wanted = count;
	return true;
}

void source_filters_report(struct report *report)
{
	if (wanted && !backend->source_filters_set)
		report_finding(report, WEFT_BACKEND_UNABLE, NULL,
			       "the %s back end cannot drop packets with forged sources",
			       backend->name);
}
