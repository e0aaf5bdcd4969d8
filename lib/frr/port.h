// SPDX-License-Identifier: GPL-2.0-or-later
/* bgpd and zebra must agree on how fast a port is. */
#ifndef WEFT_PORT_H
#define WEFT_PORT_H

#include "lib/if.h"

#include "core/bandwidth.h"

/* The link's own, or 0 if that is unknown. */
static inline uint64_t weft_port_reported_bytes_per_s(const struct interface *ifp)
{
	return ifp->speed == UINT32_MAX ? 0 : ifp->speed * WEFT_BYTES_PER_MBIT;
}

/* FRR's "bandwidth" if it is set, else the link's own. 0 if unknown, or for NULL. */
static inline uint64_t weft_port_speed_bytes_per_s(const struct interface *ifp)
{
	if (!ifp)
		return 0;
	if (ifp->bandwidth)
		return ifp->bandwidth * WEFT_BYTES_PER_MBIT;
	return weft_port_reported_bytes_per_s(ifp);
}

#endif
