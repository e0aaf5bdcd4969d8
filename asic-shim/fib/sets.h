// SPDX-License-Identifier: GPL-2.0-or-later
/* Every path set, by id. One lives while zebra wants it or a route names it. */
#ifndef WEFT_SHIM_FIB_SETS_H
#define WEFT_SHIM_FIB_SETS_H

#include "asic-shim/fib/set.h"
#include "daemon/report.h"

/* The reason given for a set that is kept, and waits for room. */
extern const char sets_no_room[];

const char *sets_apply(const Weft__PathSet *message, bool remove);
bool sets_is_waiting(uint32_t id);
bool sets_are_waiting(void);
size_t sets_count(void);
void sets_mark_stale(void);
void sets_sweep(void);

/* The set that is to forward that one's routes: itself, or its parent while it waits for room. */
uint32_t sets_serving_id(uint32_t id);

/* Each route holds the set that it names, which need not have arrived. */
void sets_hold(uint32_t id);
void sets_release(uint32_t id);

/* Programs the waiting sets, if groups were freed since the last call. */
void sets_retry(void);
/* Does so even if no room has come free, as a write may have failed for another reason. */
void sets_retry_failed(void);
/* Each of these takes the next few groups in turn. */
void sets_audit(void);
void sets_sample(void);
/* Fits the tables to the weights and the traffic, if there is a budget. */
void sets_review(void);

/* Whether small groups are still behind a failure, so that other work should wait. */
bool sets_are_losing_traffic(void);

/* The next two write a first slice of the groups. The listener commits each later one. */
void sets_listen(void (*on_slice)(void));
void sets_follow_link(uint32_t ifindex);
/* Of the neighbour on that port, or with 0 of all. */
void sets_follow_withdrawals(uint32_t ifindex);

/* Leaves out those that borrow a table. */
void sets_each_group(void (*visit)(struct group *group));
/* These know only the sets that are programmed. A stand-in is found in place of its child. */
void sets_each(void (*visit)(const struct set *set));
const struct set *sets_find(uint32_t id);

void sets_report(struct report *report, const Weft__Query *query, Weft__Reply *reply);

#endif
