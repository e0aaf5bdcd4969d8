// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A group in the kernel. A member's weight is its count of buckets, so it gets exactly that many,
 * and the kernel chooses which ones move.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <linux/nexthop.h>
#include <netlink/attr.h>

#include "asic-shim/kernel/kernel.h"
#include "asic-shim/system.h"
#include "core/capacity.h"

/* From Linux 6.9, and so not in every system's headers. */
enum {
	ATTR_OP_FLAGS = 14,
	ATTR_GROUP_STATS = 15
};
enum {
	STATS_ID = 1,
	STATS_PACKETS = 2
};
#define OP_DUMP_STATS 1

/* No member has serial 0. */
#define FILLER_ID KERNEL_NEXTHOP_IDS
#define MAX_TICKS (1U << 24)

struct layout {
	uint32_t buckets[WEFT_MAX_PATHS];
	uint32_t filler_buckets;
	uint64_t idle_ns, force_ns;
};

struct inspection {
	const struct backend_group *group;
	bool agrees;
};

struct reading {
	const struct backend_group *group;
	struct backend_bucket *buckets;
};

static uint32_t ticks(uint64_t ns)
{
	uint64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);

	return ns / tick_ns < MAX_TICKS ? (ns + tick_ns - 1) / tick_ns : MAX_TICKS;
}

static int write_layout(const struct backend_group *group, const struct layout *layout, int flags)
{
	struct nl_msg *message =
		kernel_nexthop_message(RTM_NEWNEXTHOP, flags, kernel_group_id(group));
	const struct kernel_group *ours = group->user;
	struct nexthop_grp entries[SHADOW_MAX_BUCKETS];
	struct nlattr *nest;
	size_t count = 0;

	for (size_t i = 0; i < group->count; i++)
		if (layout->buckets[i])
			entries[count++] = (struct nexthop_grp){ .id = ours->members[i].nexthop->id,
								 .weight = layout->buckets[i] - 1 };
	if (layout->filler_buckets)
		entries[count++] = (struct nexthop_grp){ .id = FILLER_ID,
							 .weight = layout->filler_buckets - 1 };
	nla_put(message, NHA_GROUP, count * sizeof(*entries), entries);

	if (group->size > 1) {
		nla_put_u16(message, NHA_GROUP_TYPE, NEXTHOP_GRP_TYPE_RES);
		nest = nla_nest_start(message, NHA_RES_GROUP | NLA_F_NESTED);
		nla_put_u16(message, NHA_RES_GROUP_BUCKETS, group->size);
		nla_put_u32(message, NHA_RES_GROUP_IDLE_TIMER, ticks(layout->idle_ns));
		nla_put_u32(message, NHA_RES_GROUP_UNBALANCED_TIMER, ticks(layout->force_ns));
		nla_nest_end(message, nest);
	}
	return kernel_tell(message);
}

static int write_group(const struct backend_group *group, int flags)
{
	uint64_t now_ns = monotonic_ns();
	struct layout layout = { 0 };

	for (size_t i = 0; i < group->count; i++)
		layout.buckets[i] = group->members[i].buckets;
	if (group->deadline_ns > now_ns) {
		layout.idle_ns = group->move_gap_ns;
		layout.force_ns = group->deadline_ns - now_ns;
	}
	return write_layout(group, &layout, flags);
}

/*
 * No request sets a bucket, but the kernel takes a member's surplus from its lowest ones. So a
 * filler starts with them all, and gives up one run at a time. No route uses the group yet.
 */
static int paint(const struct backend_group *group)
{
	struct layout layout = { .filler_buckets = group->size };
	int error = kernel_nexthop_install(FILLER_ID, &group->members[group->targets[0]].nexthop);

	if (!error)
		error = write_layout(group, &layout, NLM_F_CREATE | NLM_F_REPLACE);
	for (size_t i = 0; i < group->size && !error; i++) {
		layout.buckets[group->targets[i]]++;
		layout.filler_buckets--;
		if (i + 1 == group->size || group->targets[i + 1] != group->targets[i])
			error = write_layout(group, &layout, NLM_F_REPLACE);
	}
	kernel_nexthop_delete(FILLER_ID);
	return error;
}

int kernel_resilient_create(const struct backend_group *group)
{
	if (group->inherited && group->size > 1 && !paint(group))
		return 0;
	return write_group(group, NLM_F_CREATE | NLM_F_REPLACE);
}

int kernel_resilient_replace(const struct backend_group *group)
{
	return write_group(group, NLM_F_REPLACE);
}

static size_t position_of(const struct backend_group *group, uint32_t id)
{
	const struct kernel_group *ours = group->user;
	size_t i = 0;

	while (i < group->count && ours->members[i].nexthop->id != id)
		i++;
	return i;
}

static void read_counter(const struct backend_group *group, const struct nlattr *entry)
{
	struct nlattr *id = nla_find(nla_data(entry), nla_len(entry), STATS_ID);
	struct nlattr *packets = nla_find(nla_data(entry), nla_len(entry), STATS_PACKETS);
	size_t at = id && packets ? position_of(group, nla_get_u32(id)) : group->count;
	struct kernel_group *ours = group->user;

	if (at < group->count)
		ours->members[at].packets = nla_len(packets) == sizeof(uint32_t)
						    ? nla_get_u32(packets)
						    : nla_get_u64(packets);
}

static void read_group(struct nlmsghdr *reply, void *context)
{
	struct nlattr *list = nlmsg_find_attr(reply, sizeof(struct nhmsg), NHA_GROUP);
	struct nlattr *entry,
		*stats = nlmsg_find_attr(reply, sizeof(struct nhmsg), ATTR_GROUP_STATS);
	const struct nexthop_grp *entries = list ? nla_data(list) : NULL;
	struct inspection *inspection = context;
	const struct backend_group *group = inspection->group;
	size_t agreed = 0;
	int left;

	for (size_t i = 0; list && i < nla_len(list) / sizeof(*entries); i++) {
		size_t at = position_of(group, entries[i].id);

		if (at < group->count && group->members[at].buckets == entries[i].weight + 1U)
			agreed += group->members[at].buckets;
	}
	inspection->agrees = agreed == group->size;
	if (stats)
		nla_for_each_nested(entry, stats, left) read_counter(group, entry);
}

static int inspect(struct inspection *inspection, bool with_counters)
{
	struct nl_msg *message =
		kernel_nexthop_message(RTM_GETNEXTHOP, 0, kernel_group_id(inspection->group));

	if (with_counters)
		nla_put_u32(message, ATTR_OP_FLAGS, OP_DUMP_STATS);
	return kernel_ask(message, read_group, inspection);
}

bool kernel_resilient_inspect(const struct backend_group *group)
{
	struct inspection inspection = { .group = group };
	static bool has_counters = true;

	if (has_counters && inspect(&inspection, true) == -EINVAL)
		has_counters = false;
	if (!has_counters)
		inspect(&inspection, false);
	return inspection.agrees;
}

static void read_bucket(struct nlmsghdr *reply, void *context)
{
	struct nlattr *nest = nlmsg_find_attr(reply, sizeof(struct nhmsg), NHA_RES_BUCKET);
	struct nlattr *parts[NHA_RES_BUCKET_MAX + 1];
	const struct reading *reading = context;
	size_t index, member;

	if (!nest || nla_parse_nested(parts, NHA_RES_BUCKET_MAX, nest, NULL) ||
	    !parts[NHA_RES_BUCKET_INDEX] || !parts[NHA_RES_BUCKET_NH_ID])
		return;
	index = nla_get_u16(parts[NHA_RES_BUCKET_INDEX]);
	member = position_of(reading->group, nla_get_u32(parts[NHA_RES_BUCKET_NH_ID]));
	if (index < reading->group->size && member < reading->group->count)
		reading->buckets[index].member = reading->buckets[index].target = member;
}

/* The kernel does not say which buckets will move, only how many each member should end with. */
static void aim_surplus(const struct backend_group *group, struct backend_bucket *buckets)
{
	uint32_t held[WEFT_MAX_PATHS] = { 0 };
	size_t needy = 0;

	for (size_t i = 0; i < group->size; i++)
		held[buckets[i].member]++;
	for (struct backend_bucket *bucket = buckets; bucket < buckets + group->size; bucket++) {
		if (held[bucket->member] <= group->members[bucket->member].buckets)
			continue;
		while (held[needy] >= group->members[needy].buckets)
			needy++;
		held[bucket->member]--;
		held[needy]++;
		bucket->target = needy;
		bucket->deadline_ns = group->deadline_ns;
	}
}

void kernel_group_read(struct backend_group *group, struct backend_bucket *buckets)
{
	const struct kernel_group *ours = group->user;
	uint64_t now_ns;

	shadow_group_read(group, buckets);
	if (!group->live || group->size == 1)
		return;
	if (ours && ours->installed) {
		kernel_ask(kernel_nexthop_message(RTM_GETNEXTHOPBUCKET, NLM_F_DUMP,
						  kernel_group_id(group)),
			   read_bucket, &(struct reading){ group, buckets });
		aim_surplus(group, buckets);
	}
	/* Each counts as busy, which leaves it to the kernel to find the gaps. */
	now_ns = monotonic_ns();
	for (size_t i = 0; i < group->size; i++)
		buckets[i].last_used_ns = now_ns;
}
