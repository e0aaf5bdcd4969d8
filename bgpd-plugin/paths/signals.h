// SPDX-License-Identifier: GPL-2.0-or-later
/* What each path of a snapshot says of its bandwidth, and who says it. */
#ifndef WEFT_BGPD_PATHS_SIGNALS_H
#define WEFT_BGPD_PATHS_SIGNALS_H

#include "bgpd-plugin/paths/snapshot.h"

void weft_signals_read(struct weft_path_snapshot *snapshot, const struct weft_config *config);

static inline uint64_t weft_signal_value(struct weft_bandwidth bandwidth)
{
	return bandwidth.present ? bandwidth.bytes_per_s : WEFT_NO_VALUE;
}

#endif
