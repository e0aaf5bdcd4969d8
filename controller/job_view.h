// SPDX-License-Identifier: GPL-2.0-or-later
/* One job as the fabric sees it: its hosts, flows and links, and what holds it back. */
#ifndef WEFT_CONTROLLER_JOB_VIEW_H
#define WEFT_CONTROLLER_JOB_VIEW_H

#include "daemon/json.h"
#include "controller/usage.h"

struct job_host {
	char *name;
	uint32_t leaf; /* of one of its addresses, or NONE */
};

struct job_link {
	const struct crossing *at;
	struct link_use use;
};

enum leaf_part {
	LEAF_HAS_JOB = 1,
	LEAF_IS_FULL = 2, /* the job is on a full link of it, and no other has room */
};

struct job_view {
	const struct usage *usage;
	const char *id;
	const struct crossing *crossings, *end;
	struct job_host *hosts;
	struct weft_host_rates *rates; /* beside the hosts */
	struct job_link *links;
	size_t host_count, link_count;
	uint8_t *leaves; /* for each: enum leaf_part */
};

/* diagnosis.c. Puts "cause" and "verdict", and with `all` the list of "causes". */
void job_diagnose(const struct job_view *view, json_object *into, bool all);

/* Puts "jobs", the latest first, and "total_jobs". */
void job_views_list(json_object *into, uint64_t limit);
/* Puts "error" if there is no such job. */
void job_view_describe(json_object *into, const char *id);

#endif
