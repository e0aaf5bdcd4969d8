// SPDX-License-Identifier: GPL-2.0-or-later
/* A path set as a packed Change, for weft_zebra_send_changes(). */
#ifndef WEFT_BGPD_RIB_SET_MESSAGE_H
#define WEFT_BGPD_RIB_SET_MESSAGE_H

#include "core/pathset.h"
#include "protocol/protocol.h"

/* Where a new set's buckets start from: its parent, or else the set that this route has now. */
struct weft_lineage {
	uint32_t parent_id;
	uint32_t table;
	struct weft_prefix prefix;
};

/* only_corrections says that nothing but dynamic mode's corrections has changed. */
ProtobufCBinaryData weft_set_pack(const struct weft_set *set, const struct weft_lineage *lineage,
				  bool only_corrections);
ProtobufCBinaryData weft_set_pack_removal(uint32_t id);

#endif
