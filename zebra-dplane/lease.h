// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The emulator forwards for as long as its lease lasts, and the shim lends that to us. While the
 * shim is away we renew it, until we have something that the emulator ought to know. So a restart
 * of the shim moves no flow, and yet out-of-date tables never hold on to traffic.
 */
#ifndef WEFT_LEASE_H
#define WEFT_LEASE_H

#include <stdbool.h>

/* Takes the descriptor, in place of the last. -1 if this shim lends none. */
void weft_lease_take(int fd);
void weft_lease_set_outdated(bool outdated);
void weft_lease_shim_left(void);
bool weft_lease_has_ended(void);

#endif
