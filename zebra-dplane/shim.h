// SPDX-License-Identifier: GPL-2.0-or-later
/* The conversation with the shim: hello, a full sync, and then one batch of changes at a time. */
#ifndef WEFT_SHIM_H
#define WEFT_SHIM_H

#include "protocol/protocol.h"

/* The shim gets the change now, or when it next connects. */
void weft_shim_change(const Weft__Change *change);

/* Sends whatever has become due. */
void weft_shim_resume(void);

/* Sends everything again, to a shim that is connected. */
void weft_shim_sync(void);

/* Of the batch that the shim is working on. */
size_t weft_shim_changes_in_flight(void);

bool weft_shim_is_loaded(void);
bool weft_shim_is_up_to_date(void);

/* Whether nothing up to this ticket of the store is still to be waited for. */
bool weft_shim_is_done_with(uint64_t ticket);

/* False if the shim cannot be asked now. Its reply goes to weft_client_reply(). */
bool weft_shim_query(const Weft__Message *query);

void weft_shim_report(Weft__ZebraStatus *status);

void weft_shim_start(void);
void weft_shim_stop(void);

#endif
