// SPDX-License-Identifier: GPL-2.0-or-later
/* The jobs that a scheduler or an operator has told of, and whose each flow is. */
#ifndef WEFT_CONTROLLER_JOBS_H
#define WEFT_CONTROLLER_JOBS_H

#include "protocol/fabric.h"

#define MAX_JOBS 16384
#define MAX_JOB_ADDRESSES 524288 /* of all jobs together */

struct owner {
	uint64_t job; /* its number, which is higher for a newer one. 0 is none. */
	uint32_t priority;
};

/* Each returns why it failed, or NULL. Doing either twice is as doing it once. */
const char *jobs_add(const Weft__Fabric__Job *job);
const char *jobs_remove(const char *id);

bool jobs_have_priority(void);

/* The newest job that has both of the flow's ends, or else the newest that has its source. */
struct owner jobs_owner(const Weft__Fabric__Flow *flow);

/* Its ID, which lasts until the next call, or "". */
const char *jobs_id(uint64_t number);

#endif
