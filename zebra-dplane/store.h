// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The latest state of everything that the shim should hold. It is also the queue to the shim: an
 * object is queued at most once, so a slow or absent shim costs no more memory than a fast one.
 */
#ifndef WEFT_STORE_H
#define WEFT_STORE_H

#include "protocol/protocol.h"

/* Records a change, and returns whether it was one. */
bool weft_store_put(const Weft__Change *change);

/* Each change gets the next ticket. This is the latest. */
uint64_t weft_store_ticket(void);

/* The latest ticket that has left the queue, along with all before it. */
uint64_t weft_store_ticket_taken(void);

size_t weft_store_queued(void);

/* The caller frees it. NULL if there is none. */
Weft__Change *weft_store_path_set(uint32_t id);

bool weft_change_is_gentle(const Weft__Change *change);

/* Whether there is one of this kind, which has no key. */
bool weft_store_has(Weft__Change__ObjectCase kind);
/* Queues it, though it has not changed. */
void weft_store_repeat(Weft__Change__ObjectCase kind);

/*
 * Takes the next packed change off the queue, for the caller to free as MTYPE_WEFT_MESSAGE.
 * Routes come last, so that the path sets they name are there first and a reweight never waits.
 * Returns its kind, or 0 if there is none.
 */
Weft__Change__ObjectCase weft_store_take(ProtobufCBinaryData *change, bool routes_too);

/* Queues everything for a new shim, and from then on every change. */
void weft_store_start_queue(void);
void weft_store_stop_queue(void);

void weft_store_init(void);
void weft_store_fini(void);

#endif
