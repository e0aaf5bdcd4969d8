// SPDX-License-Identifier: GPL-2.0-or-later
/* What Weft knows of each port, and noticing when that changes. */
#ifndef WEFT_LINKS_H
#define WEFT_LINKS_H

#include "bgpd-plugin/frr.h"

/* FRR's "bandwidth" if it is set, else the link's own. 0 if unknown, or for NULL. */
uint64_t weft_link_speed_bytes_per_s(const struct interface *ifp);

/* See weft_member.epoch. */
uint32_t weft_link_epoch(const struct interface *ifp);

int weft_link_changed(struct interface *ifp);
int weft_link_deleted(struct interface *ifp);
void weft_links_fini(void);

#endif
