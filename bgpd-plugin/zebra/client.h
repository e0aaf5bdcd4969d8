// SPDX-License-Identifier: GPL-2.0-or-later
/* The conversation with the Weft plugin in zebra, over bgpd's own connection. */
#ifndef WEFT_BGPD_ZEBRA_CLIENT_H
#define WEFT_BGPD_ZEBRA_CLIENT_H

#include "bgpd-plugin/base/frr.h"

/* Why path sets cannot be sent, for an operator, or NULL if they can. */
const char *weft_zebra_unready_reason(void);

static inline bool weft_zebra_is_ready(void)
{
	return !weft_zebra_unready_reason();
}

bool weft_zebra_is_clogged(void);

/* The answer comes to events->reply. */
void weft_zebra_ask(Weft__Query *query);

/* Frees each change. */
void weft_zebra_send_changes(ProtobufCBinaryData *changes, size_t count);

/* Says that whatever we have not sent since Hello is stale. */
void weft_zebra_end_sync(void);

struct weft_zebra_events {
	/* A new zebra is there, and bgpd has registered with it. */
	void (*connected)(void);
	void (*hello)(const Weft__Hello *hello);
	/* Time to send everything again: the plugin has said hello, or seems not to be there. */
	void (*replay)(void);
	void (*report)(const Weft__Report *report);
	void (*reply)(const Weft__Reply *reply);
	void (*address_changed)(void);
};

void weft_zebra_start(const struct weft_zebra_events *events);
void weft_zebra_stop(void);

/* The callbacks for the hooks zclient_connected and zclient_message. */
int weft_zebra_connected(struct zclient *client);
int weft_zebra_message(struct zclient *client, uint16_t command);

#endif
