// SPDX-License-Identifier: GPL-2.0-or-later
/* Tells the shim which ports belong to exclusive colours, and what may leave by them. */
#ifndef WEFT_BGPD_SHIM_EXCLUSIVE_H
#define WEFT_BGPD_SHIM_EXCLUSIVE_H

#include "bgpd-plugin/base/frr.h"
#include "protocol/protocol.h"

void weft_exclusive_put(Weft__RuleList *list);
/* Frees what weft_exclusive_put() added. */
void weft_exclusive_free(Weft__RuleList *list);

/* The port of a session with an exclusive colour if another session keeps it open, else NULL. */
const struct interface *weft_exclusive_unguarded_port(const struct peer *peer);

#endif
