// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The policy rules that keep tenants apart in the kernel. zebra would remove its own when bgpd
 * goes, and when it starts itself, so these have a protocol number that it leaves alone.
 */
#ifndef WEFT_KERNEL_RULES_H
#define WEFT_KERNEL_RULES_H

#include "protocol/protocol.h"

/* NULL for none. Until the first call, whatever the kernel has stays. */
void weft_kernel_rules_put(const Weft__KernelRuleList *list);

/* Even an earlier zebra's. */
bool weft_kernel_has_rules(void);

/* Returns how many were missing or unwanted. */
size_t weft_kernel_rules_repair(void);

/* Leaves them in the kernel. */
void weft_kernel_rules_fini(void);

#endif
