// SPDX-License-Identifier: GPL-2.0-or-later
/* The hosts that the shim has found on our downlinks. They are kept while there is no shim. */
#ifndef WEFT_STATIC_HOSTS_H
#define WEFT_STATIC_HOSTS_H

#include "bgpd-plugin/base/frr.h"

PREDECL_RBTREE_UNIQ(weft_hosts);

struct weft_host {
	struct weft_hosts_item item;
	ifindex_t ifindex;
	ifindex_t member;	   /* of the bridge that it is on, or 0 */
	struct weft_prefix prefix; /* /32 or /128 */
	uint64_t learned_ms;
	uint32_t report; /* the last that listed it */
};

void weft_hosts_take(const Weft__HostReport *report);

/* Forgets those whose port is down, or whose address is no longer a tenant's there. */
void weft_hosts_refresh(void);

/* By port and address. Start from NULL. */
const struct weft_host *weft_host_after(const struct weft_host *host);

/* The port that its packets come in on. */
static inline ifindex_t weft_host_port(const struct weft_host *host)
{
	return host->member ?: host->ifindex;
}

/* How many neighbours of a port are over the limit. */
uint32_t weft_port_refused_hosts(ifindex_t ifindex);

void weft_hosts_forget_all(void);

#endif
