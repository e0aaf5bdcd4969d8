// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Copies the kernel's neighbours to the back end. The kernel does not see the packets that the
 * back end forwards, so it has to be told which entries to resolve and to keep fresh.
 */
#ifndef WEFT_SHIM_LINUX_NEIGHBORS_H
#define WEFT_SHIM_LINUX_NEIGHBORS_H

#include "asic-shim/backend/backend.h"
#include "daemon/report.h"

/* state is the kernel's NUD_*, and mac is NULL if it has none. NUD_NONE removes the entry. */
void neighbors_update(const struct weft_nexthop *address, uint16_t state, const uint8_t *mac);

typedef void neighbors_visitor(const struct weft_nexthop *address, uint16_t state, bool resolved);
/* Sets the function that hears of each update. It must be set before the first. */
void neighbors_listen(neighbors_visitor *changed);
void neighbors_each(neighbors_visitor *visit);
/* NULL unless it is resolved. */
const uint8_t *neighbors_mac(const struct weft_nexthop *address);

void neighbors_mark_stale(void);
void neighbors_sweep(void);

/* A gateway is kept resolved while it is held, before any packet needs it. */
void neighbors_hold_gateway(const struct weft_nexthop *address);
void neighbors_release_gateway(const struct weft_nexthop *address);

/* A new gateway, or a link that has come up, should not wait for the periodic refresh. */
void neighbors_hasten_refresh(void);
bool neighbors_refresh_is_due(void);

/* Calls probe for each neighbour that the kernel should resolve or confirm. */
void neighbors_refresh(void (*probe)(const struct weft_nexthop *address));
void neighbors_report(struct report *report);

#endif
