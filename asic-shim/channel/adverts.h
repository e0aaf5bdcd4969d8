// SPDX-License-Identifier: GPL-2.0-or-later
/* What this switch says of each origin: bgpd's values, or "down" once nothing is left behind them.
 */
#ifndef WEFT_SHIM_CHANNEL_ADVERTS_H
#define WEFT_SHIM_CHANNEL_ADVERTS_H

#include "core/channel.h"
#include "protocol/protocol.h"

/* Returns why they are malformed, or NULL. */
const char *adverts_check(const Weft__Channel *message);
void adverts_configure(const Weft__Channel *message);

/*
 * Looks at the links and the path sets again, and returns whether any advert is news. At a
 * heartbeat, a recent "down" or "up" is news once more, in case it was lost.
 */
bool adverts_review(uint64_t now_ms, bool is_heartbeat);
void adverts_forget_news(void);

/*
 * Each writes up to WEFT_CHANNEL_ADVERTS of the port's adverts, from *cursor on, and returns how
 * many. The first takes only news, and is called until it gives 0. The second goes round them all.
 */
size_t adverts_write_news(const Weft__ChannelPort *port, size_t *cursor, uint8_t *octets);
size_t adverts_write_next(const Weft__ChannelPort *port, size_t *cursor, uint8_t *octets);

/* How many calls of adverts_write_next() it takes to go round. */
size_t adverts_round(const Weft__ChannelPort *port);

#endif
