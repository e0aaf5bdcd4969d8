// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The order in which to change an ACL that takes one entry at a time, and those that are sent
 * together in any order. Entries are added from the highest priority down, and then removed from
 * the lowest up. So every packet meets either its old action or its new one, and never a third.
 * Entries that share no packet do not wait for each other.
 */
#ifndef WEFT_ACL_H
#define WEFT_ACL_H

#include "core/flow.h"

/* Apart from the ports, what is zero matches every packet. */
struct weft_acl_match {
	uint64_t ports; /* several may share a bit */
	struct weft_prefix source, destination;
	uint8_t protocol;
	bool has_dscp, has_source_port;
	uint8_t dscp;
	struct weft_range source_port;
	uint16_t dest_port;
};

enum weft_acl_state {
	WEFT_ACL_ABSENT,
	WEFT_ACL_ADDING,
	WEFT_ACL_ACTIVE,
	WEFT_ACL_REMOVING,
};

struct weft_acl_entry {
	struct weft_acl_match match;
	uint32_t priority;
	enum weft_acl_state state;
	bool wanted;
	bool due; /* the result: it may now be added if it is wanted, or else removed */
};

bool weft_acl_overlap(const struct weft_acl_match *a, const struct weft_acl_match *b);

/* Marks the entries that are due, of which at most max_adds are additions. Returns how many. */
size_t weft_acl_next(struct weft_acl_entry *const *entries, size_t count, size_t max_adds);

#endif
