// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * bgpd's path sets: their ids, their timer, and telling zebra of them. zebra learns of a set only
 * when a route that names it is about to be sent, and from then on of each change.
 */
#ifndef WEFT_BGPD_RIB_SETS_H
#define WEFT_BGPD_RIB_SETS_H

#include "bgpd-plugin/base/frr.h"
#include "core/pathset.h"

/* Past this, prefixes get their weights through FRR's ordinary route. */
#define WEFT_MAX_SETS 16384

extern struct weft_sets weft_sets;

void weft_sets_route(struct weft_route *route, const struct weft_paths *wanted);

/* NULL if there is none. */
const struct weft_set *weft_set_find(uint32_t id);

/* On return zebra has been sent the set, and a route may follow. */
void weft_set_publish(struct weft_set *set, uint32_t table, const struct prefix *first_route);
bool weft_set_is_published(const struct weft_set *set);

/* Queues the set for zebra if its weights, or its neighbours' values, have changed. */
void weft_set_changed(struct weft_set *set);

/* Writes the weights that one class is to forward by, with dynamic mode's corrections. */
void weft_set_weights(const struct weft_set *set, size_t row, uint64_t *weights);

/* Sends every published set again, as the settings that travel with them may have changed. */
void weft_sets_republish(void);

/* For a new zebra, which knows none of them. */
void weft_sets_unpublish(void);

/* Numbers new sets after an earlier bgpd's last id, as its routes may remain. 0 is ignored. */
void weft_sets_number_after(uint32_t id);

/* Sends again what differs from zebra's list, unless it was written after writes_before. */
void weft_sets_repair(const Weft__ZebraStatus *zebra, uint64_t writes_before,
		      void (*note)(uint32_t id, const char *how));

/* Goes up as a change is queued for zebra, and as it is sent. */
uint64_t weft_sets_writes(void);

void weft_sets_start(void (*route_moved)(struct weft_route *route));
void weft_sets_stop(void);

#endif
