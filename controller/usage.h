// SPDX-License-Identifier: GPL-2.0-or-later
/* Whose large flows cross each link of each leaf. It points into the reports, as the model does. */
#ifndef WEFT_CONTROLLER_USAGE_H
#define WEFT_CONTROLLER_USAGE_H

#include "controller/model.h"
#include "core/causes.h"

/* A flow on its way up from its leaf, or on its way down to the far one. */
struct crossing {
	uint64_t job;
	uint32_t leaf;
	enum weft_direction direction;
	/* Of the leaf's report. On the way down, the first to a plane stands for all of them. */
	uint32_t link;
	bool is_steady;
	const Weft__Fabric__Flow *flow;
};

struct usage {
	struct model model;
	struct crossing *by_link, *by_job; /* the same ones, in two orders */
	size_t count;
	bool *has_miscabled; /* for each node */
};

void usage_build(struct usage *usage);
void usage_free(struct usage *usage);

/* The job's crossings, in the order of their links. Sets *end. */
const struct crossing *usage_of_job(const struct usage *usage, uint64_t job,
				    const struct crossing **end);

/* By its switch's own check. NULL stands for any port. */
bool is_miscabled(const struct node *node, const char *port);

bool crossings_share_link(const struct crossing *a, const struct crossing *b);

struct link_use {
	struct weft_shared_link figures;
	uint64_t main_rival; /* the other job that sends most there, or 0 */
};

/* That link, as the crossing's job sees it. */
struct link_use usage_of_link(const struct usage *usage, const struct crossing *crossing);

#endif
