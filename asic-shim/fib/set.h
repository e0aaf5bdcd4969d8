// SPDX-License-Identifier: GPL-2.0-or-later
/* One path set: what was asked for, and the groups that carry it out. */
#ifndef WEFT_SHIM_FIB_SET_H
#define WEFT_SHIM_FIB_SET_H

#include "asic-shim/fib/group.h"

#define SET_MAX_CLASSES 1024

struct set {
	uint32_t id;
	uint64_t routes;
	bool removed; /* and kept only for the routes that still name it */
	bool stale;
	/* Whether its tables, and its small groups, have yet to follow a link or a withdrawal. */
	bool is_behind[2];

	/* While it waits for room, its routes stay with its parent, but not for long. */
	bool has_stand_in;
	uint64_t stand_in_until_ns;

	/* NULL while routes name a set that has not arrived. */
	Weft__PathSet *wanted;
	struct weft_nexthop *members;

	/* It has all its groups or none, as a class without one would use class 0's paths. */
	struct group **groups;
	size_t group_count;
};

/* Returns why the message is malformed, or NULL. */
const char *set_check(const Weft__PathSet *message);

/* Keeps a copy of a message that passed set_check(), or with NULL lets go of the last. */
void set_define(struct set *set, const Weft__PathSet *message);

/* If the back end cannot hold it all, the set is left with no groups. parent may be NULL. */
bool set_program(struct set *set, const struct set *parent);
void set_unprogram(struct set *set);

/* These two may be given NULL. The group that forwards that class now, or NULL if it has none. */
struct group *set_serving_group(const struct set *set, uint32_t class_id);
/* The same once its standbys have been followed, or NULL if none of them has a live member. */
struct group *set_live_group(const struct set *set, uint32_t class_id);

/* Whether the class has a member that leads to the origin now, before its group has been told. */
bool set_reaches_origin(const struct set *set, uint32_t class_id);

/* Whether it has the other's classes, and lets each take every path that it has there. */
bool set_covers(const struct set *set, const struct set *other);

bool set_is_narrowed(const struct set *set);
uint64_t set_digest(const struct set *set);
bool set_has_port(const struct set *set, uint32_t ifindex);

/* Returns the total live weight of the class's own group, or 0 if it has none. */
double set_class_weight(const struct set *set, uint32_t class_id);

#endif
