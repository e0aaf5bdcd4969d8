// SPDX-License-Identifier: GPL-2.0-or-later
/* A leaf with four uplinks and a few groups, which plays the shim's part around weft_place. */
#ifndef WEFT_TESTS_LEAF_H
#define WEFT_TESTS_LEAF_H

#include "core/placement.h"

#define UPLINKS 4
#define GROUPS 2
#define BUCKETS 256
#define MAX_FLOWS 1024
#define SPEED 50000000000ULL

struct leaf_flow {
	size_t group;
	uint32_t hash;
	double rate; /* of an uplink */
	bool gapless;
};

struct leaf_group {
	struct weft_place_group group;
	uint16_t table[BUCKETS + WEFT_SPLITS];
	struct weft_place_slot slots[BUCKETS + WEFT_SPLITS];
	struct weft_place_member members[UPLINKS];
};

struct leaf {
	struct weft_placer placer;
	struct weft_place_port ports[UPLINKS];
	struct leaf_group groups[GROUPS];
	struct leaf_flow flows[MAX_FLOWS];
	size_t flow_count;
	double other_traffic[UPLINKS];
	unsigned int moves[WEFT_MOVE_UNSPLIT + 1];
	uint64_t now_ms;
};

/* All weights are equal, and bucket n starts on uplink n % UPLINKS. */
void leaf_init(struct leaf *leaf, uint32_t identity, struct weft_random *random);
struct leaf_flow *leaf_add(struct leaf *leaf, size_t group, uint32_t hash, double rate);

/* Runs for ticks of 100 ms, and returns how many changes placement made. */
unsigned int leaf_run(struct leaf *leaf, unsigned int ticks);

size_t leaf_uplink(const struct leaf *leaf, const struct leaf_flow *flow);
double leaf_load(const struct leaf *leaf, size_t uplink);

#endif
