// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the kernel's nexthops and then its routes, a few at a time, so that zebra is not held up.
 */
#ifndef WEFT_KERNEL_DUMP_H
#define WEFT_KERNEL_DUMP_H

#include <linux/nexthop.h>

struct weft_dump_events {
	void (*group)(uint32_t id, const struct nexthop_grp *members, size_t count);
	/* For each of BGP's that names a nexthop. */
	void (*route)(uint32_t nexthop_id);
	/* Asked between reads. The dump ends, incomplete, once it is false. */
	bool (*is_wanted)(void);
	void (*ended)(bool complete);
};

/* One at a time. */
void weft_dump_start(const struct weft_dump_events *events);
void weft_dump_stop(void);

#endif
