// SPDX-License-Identifier: GPL-2.0-or-later
/* Keeps the kernel's groups in step, although it drops members and whole groups by itself. */
#include <errno.h>
#include <string.h>

#include "asic-shim/backend/kernel/handover.h"
#include "asic-shim/backend/shadow/guardian.h"
#include "daemon/system.h"
#include "daemon/timer.h"
#include "protocol/protocol.h"

/* One reading serves all the members of a group. */
#define COUNTERS_FRESH_NS NS_PER_MS
#define GROUPS_PER_AUDIT 128
/* A wide group takes longer to read, so this many members count as one group more. */
#define MEMBERS_PER_GROUP 32
/*
 * A group of one member serves only to count packets. When its port goes down, the kernel walks all
 * IPv4 routes for each, and holds its lock meanwhile. So a next hop has only this many.
 */
#define MAX_LONE_GROUPS 8
#define RETRY_NS (100 * NS_PER_MS)

static void retry_waiting(void);

/* Of struct kernel_group, by id. */
static struct index ids = { .compare = index_compare_u32 };
/* Of struct backend_group: those whose last write failed, and those whose next must wait. */
static struct index unwritten = { .compare = index_compare_u32 };
static struct index waiting = { .compare = index_compare_u32 };
static struct timer retry = { .run = retry_waiting };
/* The lowest serial that may pass those which wait. */
static uint32_t first_to_pass = UINT32_MAX;
static bool notes_are_stale;
static struct problem refused, not_offloaded;

bool kernel_group_exists(uint32_t id)
{
	return index_find(&ids, &id);
}

/* The count goes on from the last shim's, whose groups may still be there. */
static uint32_t next_id(void)
{
	uint32_t *serial = &kernel_notes->last_group_serial;

	do
		*serial = *serial % SHADOW_MAX_SERIAL + 1;
	while (kernel_group_exists(KERNEL_GROUP_IDS | *serial));
	return KERNEL_GROUP_IDS | *serial;
}

static struct kernel_group *ours_of(struct backend_group *group)
{
	struct kernel_group *ours = group->user;

	if (ours)
		return ours;
	ours = group->user = must_calloc(1, sizeof(*ours) + group->count * sizeof(*ours->members));
	ours->id = next_id();
	index_add(&ids, ours);
	for (size_t i = 0; i < group->count; i++) {
		const struct weft_nexthop *address = &group->members[i].nexthop;

		ours->members[i].nexthop =
			weft_is_sourced_id(group->set->id)
				? kernel_nexthop_hold_private(address, group->set->id)
				: kernel_nexthop_hold(address);
	}
	if (group->count == 1) {
		ours->direct = ours->members->nexthop->lone_groups == MAX_LONE_GROUPS;
		ours->members->nexthop->lone_groups += !ours->direct;
	}
	notes_are_stale = true;
	return ours;
}

/* The kernel cannot resize a group, so one that is to be adopted keeps its size. */
struct backend_group *kernel_group_create(uint32_t path_set, uint32_t class_id,
					  const struct weft_nexthop *members, size_t count,
					  size_t *size)
{
	const struct kernel_noted_group *old = kernel_predecessor_group(path_set, class_id);

	/* The last shim's options may have given it a size that ours do not allow. */
	if (old && old->size > *size && !(old->size & (old->size - 1)) &&
	    !backend_config.group_size)
		*size = old->size;
	return shadow_group_create(path_set, class_id, members, count, size);
}

static bool read_buckets(const struct backend_group *group, uint32_t id,
			 struct backend_bucket *buckets)
{
	static struct backend_bucket read[BACKEND_MAX_BUCKETS];
	uint64_t now_ns = monotonic_ns();

	for (size_t i = 0; i < group->size; i++)
		read[i] = (struct backend_bucket){ .member = BACKEND_NO_MEMBER,
						   .target = BACKEND_NO_MEMBER,
						   .last_used_ns = now_ns };
	guardian_note_progress();
	if (!kernel_resilient_read(group, id, read))
		return false;
	memcpy(buckets, read, group->size * sizeof(*read));
	return true;
}

/* The first to ask gets the kernel's group itself, and any other a copy of its buckets. */
bool kernel_group_adopt(struct backend_group *group, uint32_t path_set,
			struct backend_bucket *buckets)
{
	const struct kernel_noted_group *old = kernel_predecessor_group(path_set, group->class_id);
	struct kernel_group *ours;

	if (!old || old->size != group->size)
		return false;
	ours = ours_of(group);
	if (!ours->adopted && !ours->direct && !kernel_group_exists(old->id)) {
		index_remove(&ids, ours);
		ours->id = old->id;
		ours->adopted = ours->installed = true;
		index_add(&ids, ours);
	}
	return group->size > 1 && read_buckets(group, old->id, buckets);
}

/* Returns the new count of notes. */
static uint32_t note_groups(uint32_t count, bool with_table)
{
	const struct backend_group *group;

	index_each (&shadow.groups, group)
		if (group->user && !((const struct kernel_group *)group->user)->direct &&
		    group->in_service && (group->size > 1) == with_table &&
		    count < KERNEL_MAX_NOTED_GROUPS)
			kernel_notes->groups[count++] =
				(struct kernel_noted_group){ group->set->id, group->class_id,
							     kernel_group_id(group), group->size };
	return count;
}

/* Tables come first, as only their flows can move if the next shim must make them anew. */
static void write_notes(void)
{
	kernel_notes->group_count = note_groups(note_groups(0, true), false);
	notes_are_stale = false;
}

static void bank_counters(struct backend_group *group)
{
	struct kernel_group *ours = group->user;

	kernel_resilient_inspect(group);
	for (size_t i = 0; i < group->count; i++) {
		ours->members[i].earlier_packets += ours->members[i].packets;
		ours->members[i].packets = 0;
	}
}

static int try_write(struct backend_group *group, bool trust_nexthops)
{
	struct kernel_group *ours = group->user;
	int error = 0;

	for (size_t i = 0; i < group->count && !error; i++) {
		struct kernel_nexthop *nexthop = ours->members[i].nexthop;

		if (group->members[i].buckets && !(trust_nexthops && nexthop->installed))
			error = kernel_nexthop_install(nexthop, &nexthop->address);
	}
	if (!error && ours->installed)
		error = kernel_resilient_replace(group);
	if (error == -ENOENT || (!error && !ours->installed)) {
		error = kernel_resilient_create(group);
		ours->installed = !error;
		ours->creations++;
		shadow_reroute(group->set);
	}
	return error;
}

static void note_members(const struct backend_group *group)
{
	struct kernel_group *ours = group->user;

	for (size_t i = 0; i < group->count; i++)
		ours->members[i].written = group->members[i].buckets;
}

static int write_group(struct backend_group *group)
{
	const struct kernel_group *ours = group->user;
	bool replaces = ours->installed;
	uint64_t started_ns;
	int error;

	if (replaces &&
	    kernel_walk_must_wait(group, !waiting.count || group->serial >= first_to_pass)) {
		index_add(&waiting, group);
		timer_once(&retry, RETRY_NS);
		return 0;
	}
	if (replaces)
		bank_counters(group);
	note_members(group);
	started_ns = process_cpu_ns();
	error = try_write(group, true) ? try_write(group, false) : 0;
	if (replaces)
		kernel_walk_charge(group, process_cpu_ns() - started_ns);
	return error;
}

static int write_direct(struct backend_group *group)
{
	struct kernel_group *ours = group->user;
	struct kernel_nexthop *nexthop = ours->members->nexthop;
	int error = kernel_nexthop_install(nexthop, &nexthop->address);

	if (ours->installed != !error || ours->creations != nexthop->creations)
		shadow_reroute(group->set);
	ours->installed = !error;
	ours->creations = nexthop->creations;
	return error;
}

/* Each round goes on where the last one ended, so that none waits for ever. */
static void retry_waiting(void)
{
	static uint32_t resume_at;
	struct backend_group *group;

	index_each (&waiting, group)
		shadow_touch_group(group);
	first_to_pass = resume_at;
	kernel_backend.commit();
	resume_at = 0;
	index_each (&waiting, group)
		if (!resume_at && group->serial >= first_to_pass)
			resume_at = group->serial;
	first_to_pass = UINT32_MAX;
}

void kernel_groups_write(void)
{
	struct backend_group *group;

	index_each (&shadow.changed_groups, group) {
		struct kernel_group *ours;
		bool was_adopted;
		int error;

		index_remove(&unwritten, group);
		index_remove(&waiting, group);
		if (!group->in_service || !group->live)
			continue;
		guardian_note_progress();
		ours = ours_of(group);
		was_adopted = ours->adopted;
		ours->adopted = false;
		/* Each write waits for the kernel's readers, and a restart has many groups. */
		if (was_adopted && kernel_resilient_inspect(group)) {
			note_members(group);
			continue;
		}
		error = ours->direct ? write_direct(group) : write_group(group);
		if (error)
			index_add(&unwritten, group);
		/* The news that a port is down is on its way, and brings another write. */
		if (error && error != -ENETDOWN)
			problem_raise(&refused, "the kernel refuses a group of path set %u: %s",
				      group->set->id, netlink_reason());
	}
}

void kernel_groups_retire(void)
{
	struct backend_group *group;

	index_each (&shadow.changed_groups, group) {
		struct kernel_group *ours = group->user;

		if (!ours || (group->live && !group->destroyed))
			continue;
		if (!ours->direct) {
			bank_counters(group);
			kernel_nexthop_delete(kernel_group_id(group));
		}
		ours->installed = false;
		if (!group->destroyed)
			continue;
		if (group->count == 1)
			ours->members->nexthop->lone_groups -= !ours->direct;
		for (size_t i = 0; i < group->count; i++)
			kernel_nexthop_release(ours->members[i].nexthop);
		index_delete(&ids, ours);
		group->user = NULL;
		notes_are_stale = true;
	}
	if (notes_are_stale)
		write_notes();
}

static bool is_sound(const struct backend_group *group)
{
	const struct kernel_group *ours = group->user;
	struct kernel_nexthop *nexthop = ours->members->nexthop;

	if (!ours->direct)
		return index_find(&waiting, group) || kernel_resilient_inspect(group);
	return !kernel_nexthop_install(nexthop, &nexthop->address) &&
	       ours->creations == nexthop->creations;
}

/* Only a sound one counts towards the turn, as faults come together. */
static size_t audit_group(void *object)
{
	struct backend_group *group = object;
	const struct kernel_group *ours = group->user;

	if (!ours || !group->live)
		return 0;
	if (ours->installed && is_sound(group))
		return 1 + group->count / MEMBERS_PER_GROUP;
	shadow_touch_group(group);
	return 0;
}

static void check_offload(void)
{
	const struct backend_group *group;

	problem_clear(&not_offloaded);
	index_each (&shadow.groups, group) {
		const struct kernel_group *ours = group->user;

		if (ours && ours->installed && group->live && ours->only_in_linux)
			problem_raise(
				&not_offloaded,
				"the chip lacks the group of path set %u, so the CPU forwards "
				"its packets",
				group->set->id);
	}
}

void kernel_groups_audit(void)
{
	static uint32_t next_serial;
	struct backend_group *group;

	problem_clear(&refused);
	index_each (&unwritten, group)
		shadow_touch_group(group);
	index_take_turn(&shadow.groups, &next_serial, GROUPS_PER_AUDIT, audit_group);
	if (kernel_chip.forwards)
		check_offload();
}

struct backend_counter kernel_member_counter(struct backend_group *group, size_t member)
{
	struct kernel_group *ours = group->user;

	if (!ours || ours->direct)
		return (struct backend_counter){ 0 };
	if (ours->installed && (!member || monotonic_ns() > ours->counted_ns + COUNTERS_FRESH_NS)) {
		kernel_resilient_inspect(group);
		ours->counted_ns = monotonic_ns();
	}
	return (struct backend_counter){ .packets = ours->members[member].earlier_packets +
						    ours->members[member].packets };
}
