// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/acl.h"

static bool prefixes_overlap(const struct weft_prefix *a, const struct weft_prefix *b)
{
	return !a->length || !b->length || weft_prefix_overlap(a, b);
}

static bool numbers_overlap(uint32_t a, uint32_t b)
{
	return !a || !b || a == b;
}

bool weft_acl_overlap(const struct weft_acl_match *a, const struct weft_acl_match *b)
{
	if (a->has_dscp && b->has_dscp && a->dscp != b->dscp)
		return false;
	if (a->has_source_port && b->has_source_port &&
	    (a->source_port.high < b->source_port.low || b->source_port.high < a->source_port.low))
		return false;
	return (a->ports & b->ports) && numbers_overlap(a->protocol, b->protocol) &&
	       numbers_overlap(a->dest_port, b->dest_port) &&
	       prefixes_overlap(&a->source, &b->source) &&
	       prefixes_overlap(&a->destination, &b->destination);
}

static bool goes_first(const struct weft_acl_entry *other, const struct weft_acl_entry *entry)
{
	if (other->wanted)
		return other->state != WEFT_ACL_ACTIVE &&
		       (!entry->wanted || other->priority > entry->priority);
	return !entry->wanted && other->state != WEFT_ACL_ABSENT &&
	       other->priority < entry->priority;
}

static bool must_wait(const struct weft_acl_entry *entry, struct weft_acl_entry *const *entries,
		      size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (goes_first(entries[i], entry) &&
		    weft_acl_overlap(&entries[i]->match, &entry->match))
			return true;
	return false;
}

size_t weft_acl_next(struct weft_acl_entry *const *entries, size_t count, size_t max_adds)
{
	size_t due = 0, adds = 0;

	for (size_t i = 0; i < count; i++) {
		struct weft_acl_entry *entry = entries[i];
		bool is_in = entry->state == WEFT_ACL_ADDING || entry->state == WEFT_ACL_ACTIVE;

		entry->due = (entry->wanted ? entry->state == WEFT_ACL_ABSENT && adds < max_adds
					    : is_in) &&
			     !must_wait(entry, entries, count);
		due += entry->due;
		adds += entry->due && entry->wanted;
	}
	return due;
}
