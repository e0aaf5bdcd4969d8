// SPDX-License-Identifier: GPL-2.0-or-later
/* Groups: a block of the bucket array and a next hop for each member, written in place. */
#include <stdlib.h>
#include <string.h>
#include <bpf/bpf.h>

#include "asic-shim/backend/emu/emu.h"
#include "asic-shim/backend/emu/gap.h"
#include "asic-shim/backend/emu/pool.h"
#include "core/buckets.h"

_Static_assert(EMU_MAX_STANDBYS == BACKEND_MAX_STANDBYS, "the pipeline follows every chain");

struct backend_group {
	struct emu_group_key key;
	struct emu_group entry;
	bool written;
	bool shares;
	size_t count;
	uint32_t nexthops[];
};

static struct pool free_nexthops;
static uint32_t serial, shares;

void emu_groups_open(uint32_t nexthops)
{
	pool_fill(&free_nexthops, nexthops, EMU_NO_NEXTHOP + 1, 1);
}

void emu_groups_close(void)
{
	free(free_nexthops.ring);
}

struct backend_group *emu_group_create(uint32_t path_set, uint32_t class_id,
				       const struct weft_nexthop *members, size_t count,
				       size_t *size)
{
	struct emu_group_key key = { path_set, class_id };
	uint32_t kept_size = emu_predecessor_group(key).size;
	struct emu_group entry = { .serial = ++serial };
	struct backend_group *group;

	/*
	 * A table keeps its size when it loses members, and only one of that size can adopt it.
	 * The last shim's options may have given it a size that ours do not allow.
	 */
	if (!backend_config.group_size && !backend_config.max_entries && kept_size > *size &&
	    kept_size <= WEFT_MAX_BUCKETS && !(kept_size & (kept_size - 1)))
		*size = kept_size;
	if (free_nexthops.count < count || !emu_block_take(&entry, count <= 1, *size))
		return NULL;

	group = must_calloc(1, sizeof(*group) + count * sizeof(*group->nexthops));
	group->key = key;
	group->entry = entry;
	*size = entry.size;
	group->count = count;
	for (size_t i = 0; i < count; i++) {
		group->nexthops[i] = pool_take(&free_nexthops);
		emu.nexthops[group->nexthops[i]] =
			(struct emu_nexthop){ .address = members[i], .member = i };
	}
	return group;
}

static uint32_t nexthop_of(const struct backend_group *group, uint16_t member)
{
	return member < group->count ? group->nexthops[member] : EMU_NO_NEXTHOP;
}

static uint16_t member_of(uint32_t nexthop)
{
	return nexthop == EMU_NO_NEXTHOP ? WEFT_NO_MEMBER : emu.nexthops[nexthop].member;
}

static int publish(const struct backend_group *group)
{
	return group->written
		       ? bpf_map_update_elem(emu.groups_fd, &group->key, &group->entry, BPF_ANY)
		       : 0;
}

struct backend_group *emu_group_share(uint32_t path_set, uint32_t class_id,
				      struct backend_group *owner)
{
	struct backend_group *group = must_calloc(1, sizeof(*group));

	group->key = (struct emu_group_key){ path_set, class_id };
	group->written = group->shares = true;
	group->entry.serial = ++serial;
	if (owner) {
		group->entry.first_bucket = owner->entry.first_bucket;
		group->entry.size = owner->entry.size;
		group->entry.move_gap_ns = owner->entry.move_gap_ns;
	}
	if (shares == EMU_MAX_SHARES || publish(group)) {
		free(group);
		return NULL;
	}
	shares++;
	return group;
}

int emu_group_set_standby(struct backend_group *group, const uint32_t *class_id)
{
	group->entry.has_standby = class_id;
	group->entry.standby_class_id = class_id ? *class_id : 0;
	return publish(group);
}

int emu_group_write(struct backend_group *group, const struct backend_bucket *buckets,
		    uint64_t move_gap_ns)
{
	struct emu_bucket *live = &emu.buckets[group->entry.first_bucket];

	for (size_t i = 0; i < group->entry.size; i++) {
		const struct backend_bucket *bucket = &buckets[i];

		if (!group->written)
			live[i] =
				(struct emu_bucket){ .gaps = { .last_used_ns = bucket->last_used_ns,
							       .young_ns = EMU_YOUNG_NS } };
		/* In this order, so that no packet sees a new target with an old deadline. */
		__atomic_store_n(&live[i].deadline_ns, bucket->deadline_ns, __ATOMIC_RELEASE);
		__atomic_store_n(&live[i].target, nexthop_of(group, bucket->target),
				 __ATOMIC_RELEASE);
		if (bucket->place || !group->written)
			__atomic_store_n(&live[i].nexthop, nexthop_of(group, bucket->member),
					 __ATOMIC_RELEASE);
	}

	if (group->written && group->entry.move_gap_ns == move_gap_ns)
		return 0;
	group->written = true;
	group->entry.move_gap_ns = move_gap_ns;
	return publish(group);
}

static uint32_t nexthop_now(const struct backend_group *group, const struct emu_bucket *bucket,
			    uint64_t now_ns)
{
	uint32_t ifindex = emu.nexthops[bucket->nexthop].address.ifindex;

	if (bucket->nexthop == bucket->target)
		return bucket->target;
	return emu_bucket_nexthop(bucket, emu.state->timing ? emu_port_queue(ifindex) : NULL,
				  group->entry.move_gap_ns, now_ns);
}

void emu_group_read(struct backend_group *group, struct backend_bucket *buckets)
{
	struct emu_bucket *live = &emu.buckets[group->entry.first_bucket];
	uint64_t now_ns = monotonic_ns();

	for (size_t i = 0; i < group->entry.size; i++) {
		uint32_t nexthop = nexthop_now(group, &live[i], now_ns);

		/* The data path makes a move only when a packet comes. */
		if (nexthop == live[i].target && nexthop != live[i].nexthop)
			EMU_SHARED(live[i].nexthop) = nexthop;
		buckets[i] = (struct backend_bucket){
			.member = member_of(nexthop),
			.target = member_of(live[i].target),
			.deadline_ns = live[i].deadline_ns,
			.last_used_ns = live[i].gaps.last_used_ns,
			.packets = live[i].packets,
			.bytes = live[i].bytes,
		};
	}
}

struct backend_counter emu_member_counter(struct backend_group *group, size_t member)
{
	const struct emu_nexthop *nexthop = &emu.nexthops[group->nexthops[member]];

	return (struct backend_counter){ EMU_SHARED(nexthop->packets), EMU_SHARED(nexthop->bytes) };
}

static uint16_t member_at(const struct backend_group *group, const struct weft_nexthop *address)
{
	for (size_t i = 0; i < group->count; i++)
		if (!memcmp(&emu.nexthops[group->nexthops[i]].address, address, sizeof(*address)))
			return i;
	return WEFT_NO_MEMBER;
}

bool emu_group_adopt(struct backend_group *group, uint32_t path_set, struct backend_bucket *buckets)
{
	struct emu_group_key key = { path_set, group->key.class_id };
	struct emu_group old = emu_predecessor_group(key);

	if (group->count <= 1 || old.size != group->entry.size)
		return false;
	for (size_t i = 0; i < group->entry.size; i++) {
		struct weft_nexthop from, to;
		struct emu_bucket bucket;

		emu_predecessor_bucket(old.first_bucket + i, &bucket, &from, &to);
		buckets[i] = (struct backend_bucket){
			.member = member_at(group, &from),
			.target = member_at(group, &to),
			.deadline_ns = bucket.deadline_ns,
			.last_used_ns = bucket.gaps.last_used_ns,
			.bytes = bucket.bytes,
		};
	}
	return true;
}

bool emu_group_repair(struct backend_group *group)
{
	struct emu_group serving;

	if (!group->written || (!bpf_map_lookup_elem(emu.groups_fd, &group->key, &serving) &&
				serving.serial == group->entry.serial &&
				serving.first_bucket == group->entry.first_bucket &&
				serving.size == group->entry.size))
		return false;
	publish(group);
	return true;
}

void emu_group_destroy(struct backend_group *group)
{
	struct emu_group serving;

	if (!bpf_map_lookup_elem(emu.groups_fd, &group->key, &serving) &&
	    serving.serial == group->entry.serial)
		bpf_map_delete_elem(emu.groups_fd, &group->key);
	if (group->shares)
		shares--;
	else
		emu_block_return(&group->entry, group->count <= 1);
	for (size_t i = 0; i < group->count; i++)
		pool_return(&free_nexthops, group->nexthops[i]);
	free(group);
}
