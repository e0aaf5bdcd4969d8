// SPDX-License-Identifier: GPL-2.0-or-later
/* The remote leaves of the latest snapshot, and the probes of each colour to each. */
#ifndef WEFT_AGENT_PATHS_H
#define WEFT_AGENT_PATHS_H

#include "agent/hop.h"
#include "core/probes.h"
#include "protocol/agent.pb-c.h"

#define MAX_LEAVES 1024
#define MAX_COLORS 64

struct path {
	uint32_t color; /* 0 only where the leaf has no coloured path */
	struct hop hop; /* if the shim leaves the steering of its probes to us */
	struct weft_probes probes;
};

struct leaf {
	uint64_t origin;
	struct weft_address reflector; /* with no family if there is none */
	bool active;
	size_t path_count;
	struct path *paths[MAX_COLORS];

	/* Private */
	bool stale;
};

/* In order of reflector. */
extern struct leaf *leaves[MAX_LEAVES];
extern size_t leaf_count;

void paths_follow(const Weft__Snapshot *snapshot);

/* These return NULL if they find none. leaf_path() accepts a NULL leaf. */
struct leaf *leaf_of_origin(uint64_t origin);
struct leaf *leaf_of_reflector(const struct weft_address *address);
struct path *leaf_path(const struct leaf *leaf, uint32_t color);

/* A NULL path has had no probes. */
struct weft_path_quality path_quality(struct path *path);
/* Whether it has had its probes, and answered none on any colour. */
bool leaf_is_silent(const struct leaf *leaf);

/* The colour's highest loss to any active leaf, not counting leaves that never answer. */
uint32_t paths_worst_loss_permille(uint32_t color);

#endif
