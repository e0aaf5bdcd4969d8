// SPDX-License-Identifier: GPL-2.0-or-later
/* The conversation with the Weft module in bgpd. */
#ifndef WEFT_CLIENT_H
#define WEFT_CLIENT_H

#include "zebra/zserv.h"

#include "protocol/protocol.h"

int weft_client_command(struct zserv *client, struct zmsghdr *header, struct stream *body);
int weft_client_closed(struct zserv *client);

/* Adds zebra's status to the reply to a query, and passes it to bgpd. */
void weft_client_reply(const Weft__Reply *reply);

/* Passes it to bgpd, unless that is behind. The next one says it all again. */
void weft_client_report(const Weft__Message *report);

/* Passes it to bgpd, if there is one. */
void weft_client_tell(const Weft__Message *message);

/* The queries that were waiting for the audit can go on. */
void weft_client_audited(bool abandoned);

void weft_client_stop(void);

#endif
