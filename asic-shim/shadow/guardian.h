// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What is written to the kernel or to Redis outlives the shim, and would go stale. So a child
 * process holds the lease, and withdraws it all when the shim is killed or hangs.
 */
#ifndef WEFT_SHIM_SHADOW_GUARDIAN_H
#define WEFT_SHIM_SHADOW_GUARDIAN_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Waits for the last shim's guardian to finish, and logs why it failed. One name is held once in a
 * network namespace. withdraw runs in the child, with none of the shim's descriptors.
 */
int guardian_start(const char *name, void (*withdraw)(bool for_good));
/* As struct backend's renew_lease. */
void guardian_renew(uint64_t until_ns);
/* Returns once the guardian has withdrawn everything. False if it was no longer there to. */
bool guardian_stop(void);

#endif
