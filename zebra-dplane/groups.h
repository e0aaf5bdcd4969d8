// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each path set is a nexthop group in zebra, with the same id and the default class's weights in
 * 8 bits. The kernel forwards by that whatever the shim leaves to it, or if there is no shim.
 */
#ifndef WEFT_GROUPS_H
#define WEFT_GROUPS_H

#include "protocol/protocol.h"

void weft_groups_put(const Weft__PathSet *set);

/* The group goes, here and in the shim, once no route names it. */
void weft_groups_retire(uint32_t id);
void weft_groups_retire_all(void);

bool weft_groups_contain(uint32_t id);

/* status->failed_sets is valid until the next call. */
void weft_groups_report(Weft__ZebraStatus *status);

void weft_groups_init(void);
void weft_groups_fini(void);

#endif
