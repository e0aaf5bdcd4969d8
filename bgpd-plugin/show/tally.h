// SPDX-License-Identifier: GPL-2.0-or-later
/* How many prefixes each pin holds for. */
#ifndef WEFT_BGPD_SHOW_TALLY_H
#define WEFT_BGPD_SHOW_TALLY_H

#include "bgpd-plugin/base/frr.h"

/* Counts the prefixes of one table and family by whether their pin to one uplink holds. */
struct weft_tally {
	size_t prefixes, unpinned, without_path, lossy, held;
	uint64_t last_pinned_ms, first_unpinned_ms;
};

/* This walks the prefixes once, for any number of tallies until weft_tally_end(). */
void weft_tally_begin(void);
struct weft_tally weft_tally_pins(size_t uplink, uint32_t table, afi_t afi);
void weft_tally_end(void);

#endif
