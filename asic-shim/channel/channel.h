// SPDX-License-Identifier: GPL-2.0-or-later
/* Sends and takes the channel's datagrams, as the one Channel object says. */
#ifndef WEFT_SHIM_CHANNEL_CHANNEL_H
#define WEFT_SHIM_CHANNEL_CHANNEL_H

#include <event2/event.h>

#include "daemon/report.h"

void channel_open(struct event_base *base);
void channel_close(void);

/* Returns why the change is refused, or NULL. */
const char *channel_apply(const Weft__Channel *message, bool remove);
void channel_mark_stale(void);
void channel_sweep(void);

/* Tells the neighbours at once of whatever has changed. */
void channel_tell_news(void);

/* For a link that has gone down or come up. */
void channel_follow_link(uint32_t ifindex);

/* The report's ports must be filled in already. */
void channel_report(struct report *report);

#endif
