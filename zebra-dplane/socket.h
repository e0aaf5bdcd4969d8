// SPDX-License-Identifier: GPL-2.0-or-later
/* The socket to the shim: whole messages in and out, without blocking, reconnecting for ever. */
#ifndef WEFT_SOCKET_H
#define WEFT_SOCKET_H

#include "protocol/protocol.h"

struct weft_socket_events {
	void (*opened)(void);
	void (*received)(Weft__Message *message);
	void (*closed)(const char *reason);
};

/* The one that came with the shim's messages, for the caller to close, or -1. */
int weft_socket_take_descriptor(void);

void weft_socket_start(const struct weft_socket_events *events);
void weft_socket_stop(void);

void weft_socket_send(const Weft__Message *message);

/* Whether the shim has stopped reading what was sent before. */
bool weft_socket_is_clogged(void);

/* Closes, and tries again later. */
void weft_socket_fail(const char *reason);

#endif
