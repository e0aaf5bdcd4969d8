// SPDX-License-Identifier: GPL-2.0-or-later
/* The origins that each neighbour has said, on the channel, that it cannot reach. */
#ifndef WEFT_SHIM_FIB_WITHDRAWALS_H
#define WEFT_SHIM_FIB_WITHDRAWALS_H

#include "core/advert.h"

/* Each returns whether anything has changed. */
bool withdrawals_take(uint32_t ifindex, const struct weft_advert *advert, uint64_t until_ms);
bool withdrawals_expire(uint64_t now_ms);

bool withdrawals_has(uint32_t ifindex, uint64_t origin);

#endif
