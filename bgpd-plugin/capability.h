// SPDX-License-Identifier: GPL-2.0-or-later
/* The OPEN capability by which two Weft routers know each other. */
#ifndef WEFT_CAPABILITY_H
#define WEFT_CAPABILITY_H

#include "bgpd-plugin/frr.h"

int weft_capability_write(struct peer *peer, struct stream *open);
int weft_capability_read(struct peer *peer, uint8_t code, const uint8_t *value, size_t length);

bool weft_peer_speaks_weft(const struct peer *peer);

#endif
